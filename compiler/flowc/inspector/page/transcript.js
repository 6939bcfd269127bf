// The turns so far: messages, with the trace of what happened between them.

import { byId, element, fill, withCode } from "./dom.js";

export function showTranscript({ turns, flows, answering, offline }, { send, start }) {
  byId("offline").hidden = !offline;
  byId("why-offline").textContent = offline && `Why: ${offline.replaceAll("`", "")}.`;
  byId("welcome").hidden = turns.length > 0 || !flows.length;
  byId("working").hidden = !answering;
  fill(byId("starters"), flows, () =>
    flows.filter((flow) => flow.startable).map((flow) => starter(flow, start)),
  );

  const list = byId("turns");
  while (list.children.length > turns.length) list.lastChild.remove();
  let grown = false;
  turns.forEach((turn, index) => {
    const item = list.children[index] ?? list.appendChild(element("div", { className: "turn" }));
    if (fill(item, turn, () => drawTurn(turn, send))) grown = true;
  });
  if (grown) byId("transcript").scrollTop = byId("transcript").scrollHeight;
}

function starter({ id, description }, start) {
  const label = [element("code", {}, id), element("span", {}, description)];
  return element("li", {}, element("button", { onclick: () => start(id) }, ...label));
}

function drawTurn({ text, entries }, send) {
  const drawn = [element("p", { className: "bubble user" }, text)];
  for (const entry of entries) {
    if (entry.kind === "bot") {
      drawn.push(...message(entry, send));
    } else if (entry.kind === "error") {
      drawn.push(element("p", { className: "failure" }, ...withCode(entry.text)));
    } else {
      if (drawn.at(-1).className !== "trace") drawn.push(element("div", { className: "trace" }));
      drawn.at(-1).append(traced(entry));
    }
  }
  return drawn;
}

function* message({ text, response, buttons, parts }, send) {
  yield element("div", { className: "bubble bot", title: response ?? "" }, text, ...labelled(parts));
  const choices = buttons.map(({ title, payload }) =>
    element("button", { title: payload, onclick: () => send({ text: payload, title }) }, title),
  );
  if (choices.length) yield element("div", { className: "choices" }, ...choices);
}

function traced({ kind, text, note, failed, parts }) {
  const line = element(
    parts ? "summary" : "div",
    { className: `entry ${kind} ${failed ? "failed" : ""}` },
    element("span", { className: "kind" }, kind),
    element("span", {}, text, note && element("span", { className: "note" }, ` · ${note}`)),
  );
  return parts ? element("details", {}, line, ...labelled(parts)) : line;
}

function labelled(parts) {
  return Object.entries(parts).map(([name, text]) =>
    element("div", { className: "part" }, element("span", {}, name), element("pre", {}, text)),
  );
}
