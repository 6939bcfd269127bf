// The state of the build, and its diagnostics.

import { byId, element, fill, withCode } from "./dom.js";

const button = byId("build");
const panel = byId("problems");
let previous = null;

button.onclick = () => open(panel.hidden);

export function showBuild({ build, flows }) {
  button.className = build.diagnostics[0]?.severity ?? "";
  button.textContent = build.summary.replace(/^Found |( found)?\.$/g, "");
  const outcome = !build.failed
    ? "Compiled. Saving a file compiles the project again."
    : flows.length
      ? "Not compiled. The chart and the conversation use the last build that had no errors."
      : "Not compiled. Mend the errors and save the file.";
  fill(panel, [outcome, build.diagnostics], () => [
    element("p", {}, outcome),
    ...build.diagnostics.map(diagnostic),
  ]);

  // It opens for what is new, and not for the warnings that the project came with.
  if (previous?.id === build.id) return;
  const more = previous && build.diagnostics.length > previous.diagnostics.length;
  if (build.failed || more) open(true);
  else if (previous?.failed || !build.diagnostics.length) open(false);
  previous = build;
}

function diagnostic({ severity, code, help, places }) {
  return element(
    "article",
    { className: severity },
    element("p", { className: "code" }, `${severity} · ${code}`),
    ...places.flatMap(({ message, where, excerpt: [before, marked, after] }) => [
      element("p", {}, ...withCode(message)),
      element(
        "pre",
        {},
        element("span", {}, where),
        before,
        marked && element("mark", {}, marked),
        after,
      ),
    ]),
    help && element("p", {}, "Help: ", ...withCode(help)),
  );
}

export function showDisconnected() {
  button.className = "error";
  button.textContent = "Disconnected: run flowc inspect again";
  previous = null;
}

function open(wanted) {
  panel.hidden = !wanted;
  button.ariaExpanded = wanted;
}
