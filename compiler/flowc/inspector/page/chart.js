// Draws a flow that the server has laid out, and marks the conversation's way through it.

import { element, shape } from "./dom.js";

const KEYS = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 };

export class Chart {
  #boxes = new Map(); // by node
  #arrows = [];

  constructor(parent, flow, onSelect) {
    const nodes = new Map(flow.nodes.map((node) => [node.id, node]));
    for (const node of flow.nodes) this.#boxes.set(node, box(node, onSelect));
    for (const arrow of flow.arrows) {
      const [from, to] = arrow.ends.map((id) => nodes.get(id));
      this.#arrows.push({ from, to, branch: arrow.branch, line: line(arrow), label: label(arrow) });
    }
    Object.assign(parent.style, { width: `${flow.width}px`, height: `${flow.height}px` });
    parent.replaceChildren(
      shape("svg", { "aria-hidden": true }, ...this.#arrows.map((arrow) => arrow.line)),
      ...this.#arrows.flatMap((arrow) => arrow.label ?? []),
      ...this.#boxes.values(),
    );
    parent.onkeydown = (event) => this.#move(event);
  }

  /** `path` is absent if the flow has not run. What the turn `at` added to it stands out. */
  mark(path, { at, active, selected }) {
    const turns = new Map(path?.moves.map((move) => [this.#arrowOf(move), move.turn]));
    const opening = this.#arrows.find(({ from, to }) => !from.step && to.step === path?.first);
    if (opening) turns.set(opening, path.turn);
    const passed = new Set();
    for (const arrow of this.#arrows) {
      for (const part of [arrow.line, arrow.label]) {
        part?.classList.toggle("taken", turns.has(arrow));
        part?.classList.toggle("now", turns.get(arrow) === at);
      }
      if (turns.has(arrow)) passed.add(arrow.from).add(arrow.to);
    }
    for (const [node, box] of this.#boxes) {
      box.classList.toggle("taken", passed.has(node));
      if (!node.step) continue;
      box.classList.toggle("cancelled", node.name === path?.cancelled);
      box.ariaCurrent = node.step === active ? "step" : null;
      box.ariaPressed = node.step === selected;
    }
    // The chart is one stop for Tab, and the arrow keys move within it.
    const stop = this.box(selected) ?? this.box(active) ?? this.#buttons[0];
    for (const button of this.#buttons) button.tabIndex = button === stop ? 0 : -1;
  }

  box(step) {
    return step ? this.#buttons.find((button) => button.value === step) : undefined;
  }

  get tabStop() {
    return this.#buttons.find((button) => button.tabIndex === 0);
  }

  /** Branches with the same ends are told apart by their conditions, which outlive an edit. */
  #arrowOf(move) {
    const fitting = this.#arrows.filter(
      ({ from, to }) => from.step === move.from && (to.step ?? "END") === move.to,
    );
    return fitting.length === 1 ? fitting[0] : fitting.find(({ branch }) => branch === move.branch);
  }

  get #buttons() {
    return [...this.#boxes].filter(([node]) => node.step).map(([, box]) => box);
  }

  #move(event) {
    if (!(event.key in KEYS)) return;
    event.preventDefault();
    const next = this.#buttons[this.#buttons.indexOf(event.target) + KEYS[event.key]];
    if (!next) return;
    [event.target.tabIndex, next.tabIndex] = [-1, 0];
    next.focus();
  }
}

function box(node, onSelect) {
  const texts = ["caption", "title", "notes"].map((part) =>
    element("span", { className: part }, node[part].join("\n")),
  );
  const made = node.step
    ? element("button", { value: node.step, onclick: () => onSelect(node.step) }, ...texts)
    : element("div", {}, ...texts);
  made.className = `node ${node.kind}`;
  Object.assign(made.style, { width: `${node.width}px`, height: `${node.height}px` });
  return placed(made, node.centre);
}

function line({ curve, tip }) {
  const [x, y] = curve.at(-1);
  const angle = (Math.atan2(tip[1] - y, tip[0] - x) * 180) / Math.PI;
  return shape(
    "g",
    { class: "arrow" },
    shape("path", { d: `M${curve[0]}C${curve.slice(1).join(" ")}` }),
    shape("polygon", { points: "1,0 -8,-4 -8,4", transform: `translate(${tip}) rotate(${angle})` }),
  );
}

function label({ label }) {
  if (!label) return null;
  return placed(element("div", { className: "branch" }, label.lines.join("\n")), label.centre);
}

function placed(made, [x, y]) {
  Object.assign(made.style, { left: `${x}px`, top: `${y}px` });
  return made;
}
