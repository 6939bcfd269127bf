// A step's YAML beside its generated Python.

import { byId, element, fill } from "./dom.js";

const SHARED = String.raw`(?<string>"(?:\\.|[^"\\\n])*"|(?<!\w)'[^'\n]*')|(?<comment>(?<!\S)#.*)`;
const KEYWORDS = "async|def|await|return|if|elif|else|and|or|not|in|is|None|True|False";
const TOKENS = {
  YAML: new RegExp(String.raw`${SHARED}|(?<key>\b\w+(?=:(?:\s|$)))`, "g"),
  Python: new RegExp(String.raw`${SHARED}|(?<key>@[\w.]+)|(?<keyword>\b(?:${KEYWORDS})\b)`, "g"),
};

/** `node` is a step of the chart, or nothing to close the panel. */
export function showSource(node, choose) {
  byId("source").hidden = !node;
  if (!node) return;
  byId("step-name").textContent = node.step;
  Object.assign(byId("open-flow"), {
    hidden: !node.opens,
    textContent: `Open ${node.opens}`,
    onclick: () => choose(node.opens),
  });
  fill(byId("listings"), node, () => [listing("YAML", node.yaml), listing("Python", node.python)]);
}

function listing(language, { file, line, lines }) {
  const indents = lines.filter((text) => text.trim()).map((text) => text.search(/\S/));
  const margin = Math.min(...indents);
  const rows = lines.map((text) => {
    const row = element("code", {}, ...highlighted(text.slice(margin), TOKENS[language]));
    row.style.setProperty("--indent", Math.max(0, text.search(/\S/) - margin));
    return row;
  });
  return element(
    "figure",
    { className: "listing", tabIndex: 0 },
    element("figcaption", {}, element("strong", {}, language), `${file}:${line}`),
    element("pre", {}, ...rows),
  );
}

function* highlighted(code, tokens) {
  let position = 0;
  for (const { 0: text, index, groups } of code.matchAll(tokens)) {
    const kind = Object.keys(groups).find((name) => groups[name]);
    yield code.slice(position, index);
    yield element("span", { className: `token-${kind}` }, text);
    position = index + text.length;
  }
  yield code.slice(position);
}
