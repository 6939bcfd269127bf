// The turns so far: messages, with the trace of what happened between them.

import { byId, element, fill, withCode } from "./dom.js";

const transcript = byId("transcript");
let seen; // the turn that was last scrolled to
let height; // of the transcript then

export function showTranscript(state, actions) {
  const { turns, waiting, at, flows, answering, offline, opened } = state;
  const { start, goTo } = actions;
  byId("offline").hidden = !offline || Boolean(opened);
  byId("why-offline").textContent = offline && `Why: ${offline.replaceAll("`", "")}.`;
  byId("welcome").hidden = turns.length > 0 || answering || !flows.length || Boolean(opened);
  byId("working").hidden = !answering;
  fill(byId("starters"), flows, () =>
    flows.filter((flow) => flow.startable).map((flow) => starter(flow, start)),
  );

  const list = byId("turns");
  while (list.children.length > turns.length) list.lastChild.remove();
  let grown = fill(byId("waiting"), waiting, () => waiting.map(queued));
  turns.forEach((turn, index) => {
    const item = list.children[index] ?? list.appendChild(element("div", { className: "turn" }));
    const draw = () => drawTurn(turn, index, Boolean(opened), actions);
    if (fill(item, [turn, Boolean(opened)], draw)) grown = true;
    item.classList.toggle("shown", index === at && (Boolean(opened) || at < turns.length - 1));
    item.classList.toggle("later", index > at);
    item.onclick = ({ target }) => {
      if (opened ? !target.closest("button, details") : target.matches(".user")) goTo(index);
    };
  });
  const shown = list.querySelector(".shown");
  const moved = grown || at !== seen || transcript.clientHeight !== height;
  if (moved && shown) reveal(shown);
  else if (moved) transcript.scrollTop = transcript.scrollHeight;
  seen = at;
  height = transcript.clientHeight;
}

/** All of a turn if it fits; else its beginning, unless that would hide what went wrong. */
function reveal(turn) {
  const frame = transcript.getBoundingClientRect();
  const down = (part) => part.getBoundingClientRect().bottom - frame.bottom + 24;
  const wanted = Math.min(Math.max(0, down(turn)), turn.getBoundingClientRect().top - frame.top - 8);
  const failure = turn.querySelector(".failure");
  transcript.scrollTop += failure ? Math.max(wanted, down(failure)) : wanted;
}

function queued(text) {
  return element("p", { className: "bubble user", title: "Waits for the turn before it" }, text);
}

function starter({ id, description }, start) {
  const label = [element("code", {}, id), element("span", {}, description)];
  return element("li", {}, element("button", { onclick: () => start(id) }, ...label));
}

function drawTurn({ text, caption, entries }, index, recorded, { send, showStep }) {
  const heading = [`Turn ${index + 1}`, caption].filter(Boolean).join(" · ");
  const drawn = [element("p", { className: "caption", hidden: !recorded }, heading)];
  if (text !== null) drawn.push(element("p", { className: "bubble user" }, text));
  for (const entry of entries) {
    if (entry.kind === "bot") {
      drawn.push(...message(entry, recorded ? null : send));
    } else if (entry.kind === "error" || entry.kind === "unmet") {
      drawn.push(failure(entry));
    } else if (entry.kind === "hint") {
      drawn.push(element("p", { className: "hint" }, ...withCode(entry.text)));
    } else {
      if (drawn.at(-1).className !== "trace") drawn.push(element("div", { className: "trace" }));
      const show = () => showStep(index, entry.flow, entry.step);
      drawn.at(-1).append(entry.kind === "branch" ? branch(entry, show) : traced(entry));
    }
  }
  return drawn;
}

function failure({ kind, text, where, got = [] }) {
  return element(
    "div",
    { className: `failure ${kind}` },
    kind === "unmet" && element("strong", {}, "The test fails: "),
    ...withCode(text),
    ...got.map((line) => element("pre", {}, `got ${line}`)),
    where && element("pre", { className: "where" }, where),
  );
}

/** A pattern's is seldom the question, so it is folded away. */
function branch({ text, tried, values, folded }, show) {
  const conditions = tried.map(({ condition, held }) =>
    element(
      "li",
      { className: held ? "held" : "" },
      element("span", { role: "img", ariaLabel: held ? "taken" : "not taken" }, held ? "✓" : "✗"),
      element("span", { className: "condition" }, condition),
    ),
  );
  const why = element(
    "div",
    { className: "why" },
    element("ul", {}, ...conditions),
    values.length && element("p", { className: "values" }, values.join(", ")),
  );
  const name = folded
    ? element("span", {}, text, element("span", { className: "note" }))
    : element("button", { title: "Show this step", onclick: show }, text);
  const kind = element("span", { className: "kind" }, "branch");
  const line = element(folded ? "summary" : "div", { className: "entry" }, kind, name);
  return element(folded ? "details" : "div", { className: "decision" }, line, why);
}

function* message({ text, response, buttons, parts }, send) {
  yield element("div", { className: "bubble bot", title: response ?? "" }, text, ...labelled(parts));
  const choices = buttons.map(({ title, payload }) =>
    element(
      "button",
      { title: payload, disabled: !send, onclick: () => send({ text: payload, title }) },
      title,
    ),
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
