// A dialog's list of choices, narrowed by its search box.

import { element } from "./dom.js";

const MOST_SHOWN = 200;
const KEYS = { ArrowDown: 1, ArrowUp: -1 };

/** `choices` gives, for the text in the box, objects with `name`, `detail` and `choose`. */
export function offer(dialog, choices, ifNone) {
  const box = dialog.querySelector("[type=search]");
  const list = dialog.querySelector("ul");
  const draw = () => {
    const all = choices(box.value.trim());
    const more = all.length > MOST_SHOWN && `${all.length - MOST_SHOWN} more: search for them.`;
    const note = all.length ? more : ifNone;
    list.replaceChildren(...all.slice(0, MOST_SHOWN).map(row));
    if (note) list.append(element("li", { className: "empty" }, note));
  };
  box.value = "";
  box.oninput = draw;
  dialog.onclick = (event) => {
    if (event.target === dialog) dialog.close(); // its backdrop
  };
  dialog.onkeydown = (event) => {
    const stops = [box, ...list.querySelectorAll("button")];
    const at = stops.indexOf(event.target);
    if (event.key === "Escape") dialog.close(); // a search box would only empty itself
    else if (event.key === "Enter" && at === 0) stops[1]?.click();
    else if (event.key in KEYS && at >= 0) stops[at + KEYS[event.key]]?.focus();
    else return;
    event.preventDefault();
    event.stopPropagation();
  };
  draw();
  dialog.showModal();
}

/** Those that have each word of `text`, the ones with it in their names first. */
export function matching(choices, text) {
  const words = text.toLowerCase().split(/\s+/);
  const has = (said) => words.every((word) => said.toLowerCase().includes(word));
  return choices
    .filter(({ name, detail }) => has(`${name} ${detail}`))
    .sort((a, b) => has(b.name) - has(a.name));
}

function row({ name, detail, choose }) {
  const label = [element("code", {}, name), element("span", {}, detail)];
  return element("li", {}, element("button", { onclick: choose }, ...label));
}
