// Each guarantee's verdict, above the diagnostics.

import { byId, element, fill, withCode } from "./dom.js";
import { excerpt, openProblems } from "./problems.js";

const WORST_FIRST = ["broken", "unknown", "vacuous", "unchecked", "checking", "proved"];
const TONES = { broken: "error", unknown: "warning", vacuous: "warning", proved: "" };
const button = byId("verdicts");
let broken; // the names, as of the last verdicts

export function showGuarantees({ guarantees }, open) {
  const groups = WORST_FIRST.map((verdict) => guarantees.filter((it) => it.verdict === verdict));
  const counts = groups.filter((it) => it.length).map((it) => `${it.length} ${it[0].verdict}`);
  const rows = groups.flat();
  const worst = rows[0]?.verdict;
  button.hidden = byId("guarantees").hidden = !worst;
  button.className = `chip ${TONES[worst] ?? "pending"}`;
  button.textContent = `Guarantees: ${worst === "checking" ? "checking…" : counts.join(", ")}`;
  fill(byId("guarantees"), rows, () => [...rows.map((it) => row(it, open)), ...assumptions(rows)]);

  if (worst && !(worst in TONES)) return;
  const now = groups[0].map((it) => it.name);
  if (broken && now.some((name) => !broken.includes(name))) openProblems(true);
  broken = now;
}

function row({ name, verdict, reason, help, where, step }, open) {
  return element(
    "article",
    { className: "guarantee" },
    element(
      "header",
      {},
      element("span", { className: `verdict ${verdict}` }, verdict),
      element("strong", {}, name),
      element("span", { className: "where gap" }, where),
      verdict === "broken" &&
        element("button", { onclick: () => open({ guarantee: name }) }, "Step through"),
    ),
    reason && element("p", {}, ...withCode(reason)),
    step && excerpt(step),
    help && element("p", {}, "Help: ", ...withCode(help)),
  );
}

function assumptions(rows) {
  const all = new Set(rows.flatMap((it) => (it.verdict === "proved" ? it.assumed : [])));
  const lines = [...all].map((line) => element("li", {}, ...withCode(line)));
  const summary = element("summary", {}, "What the proofs assume");
  return lines.length ? [element("details", {}, summary, element("ul", {}, ...lines))] : [];
}
