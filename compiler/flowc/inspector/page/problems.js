// The state of the build, and its diagnostics.

import { byId, element, fill, withCode } from "./dom.js";

const button = byId("build");
const panel = byId("problems");
let previous = null;

const chips = [button, byId("verdicts")];
for (const chip of chips) chip.onclick = () => openProblems(panel.hidden);

export function showBuild({ build, flows }) {
  button.className = `chip ${build.diagnostics[0]?.severity ?? ""}`;
  button.textContent = build.summary.replace(/^Found |( found)?\.$/g, "");
  const outcome = !build.failed
    ? "Compiled. Saving a file compiles the project again."
    : flows.length
      ? "Not compiled. The chart and the conversation use the last build that had no errors."
      : "Not compiled. Mend the errors and save the file.";
  fill(byId("diagnostics"), [outcome, build.diagnostics], () => [
    element("p", {}, outcome),
    ...build.diagnostics.map(diagnostic),
  ]);

  // It opens for what is new, and not for the warnings that the project came with.
  if (previous?.id === build.id) return;
  const fresh = previous ? firstNew(previous.diagnostics, build.diagnostics) : -1;
  if (build.failed || fresh >= 0) {
    openProblems(true);
    const article = byId("diagnostics").querySelectorAll("article")[Math.max(fresh, 0)];
    panel.scrollTop += article.getBoundingClientRect().top - panel.getBoundingClientRect().top - 40;
  } else if (previous?.failed || (previous?.diagnostics.length && !build.diagnostics.length)) {
    openProblems(false);
  }
  previous = build;
}

/** One that an edit has only moved to another line is not new. */
function firstNew(before, after) {
  const identity = ({ code, file, places }) => `${code} ${file} ${places[0].message}`;
  const left = before.map(identity);
  return after.findIndex((each) => {
    const at = left.indexOf(identity(each));
    if (at >= 0) left.splice(at, 1);
    return at < 0;
  });
}

function diagnostic({ severity, code, help, places }) {
  return element(
    "article",
    { className: severity },
    element("p", { className: "code" }, `${severity} · ${code}`),
    ...places.flatMap((place) => [element("p", {}, ...withCode(place.message)), excerpt(place)]),
    help && element("p", {}, "Help: ", ...withCode(help)),
  );
}

export function excerpt({ where, excerpt: [before, marked, after] }) {
  const line = [before, marked && element("mark", {}, marked), after];
  return element("pre", {}, element("span", {}, where), ...line);
}

export function showDisconnected() {
  button.className = "chip error";
  byId("verdicts").hidden = byId("guarantees").hidden = true;
  button.textContent = "Disconnected: run flowc inspect again";
  previous = null;
}

export function openProblems(wanted) {
  panel.hidden = !wanted;
  panel.scrollTop = 0;
  for (const chip of chips) chip.ariaExpanded = wanted;
}
