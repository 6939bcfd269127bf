// The dialogue stack, top first, and the slots.

import { breakable, byId, element, fill } from "./dom.js";

export function showState({ stack, slots }, choose) {
  fill(byId("stack"), stack, () =>
    stack?.length
      ? stack.map((each) => frame(each, choose))
      : [element("li", { className: "empty" }, stack ? "No flow is running." : "Not known for this turn.")],
  );
  const filled = slots.filter(({ value }) => value !== null);
  const unset = slots.filter(({ value }) => value === null);
  fill(byId("slots"), filled, () => filled.map(slot));
  fill(byId("unset").querySelector("dl"), unset, () => unset.map(slot));
  byId("unset").querySelector("summary").textContent = `${unset.length} not set`;
  byId("unset").hidden = !unset.length;
}

function frame({ flow, step, status }, choose) {
  const label = [
    element("code", {}, ...breakable(flow)),
    element("span", {}, ...breakable(step ? `${status} at ${step}` : status)),
  ];
  return element("li", {}, element("button", { onclick: () => choose(flow) }, ...label));
}

function slot({ name, type, value, changed }) {
  return element(
    "div",
    { className: changed && value !== null ? "slot changed" : "slot" },
    element("dt", { title: type }, ...breakable(name)),
    element("dd", {}, value ?? type),
  );
}
