// The heading of a conversation that has been opened, and the controls that step through any.

import { byId, element, fill, withCode } from "./dom.js";

const KINDS = { test: "Test", counterexample: "Counterexample", journal: "Journal" };
const STATUSES = { passed: "passes", failed: "fails", skipped: "not judged" };
const STALE = "The project has changed since this was played.";

export function showOpened({ opened, opening, turns, at }, goTo) {
  byId("stepper").hidden = !turns.length;
  byId("position").textContent = `Turn ${at + 1} of ${turns.length}`;
  // Not `disabled`, which would drop the focus at either end.
  byId("previous").ariaDisabled = at <= 0;
  byId("next").ariaDisabled = at >= turns.length - 1;
  byId("chat-title").textContent = KINDS[opened?.kind] ?? "Conversation";
  byId("composer").hidden = Boolean(opened);
  byId("opened").hidden = byId("opened-actions").hidden = !opened;
  byId("opening").hidden = !opening;
  byId("again").textContent = opened?.kind === "journal" ? "Read again" : "Play again";
  if (opened) fill(byId("opened"), opened, () => heading(opened, goTo));
}

function heading({ kind, name, where, status, notes, trouble, stale }, goTo) {
  const words = kind === "journal" ? "differs" : STATUSES[status];
  const className = `verdict ${status || "skipped"}`;
  const badge =
    trouble === null
      ? status && element("span", { className }, words)
      : element("button", { className, onclick: () => goTo(trouble) }, `${words} at turn ${trouble + 1}`);
  return [
    element("div", {}, element("strong", {}, name), badge),
    element("p", { className: "where" }, where),
    ...[...notes, ...(stale ? [STALE] : [])].map((note) => element("p", { className: "note" }, ...withCode(note))),
  ];
}
