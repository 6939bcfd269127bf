// Making elements. Strings become text nodes, so nothing here can turn into markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export function shape(tag, attributes = {}, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** A sentence whose `names` are set as code. */
export const withCode = (text) =>
  text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? element("code", {}, part) : part));

/** A name that may break after each underscore. */
export const breakable = (name) => name.split(/(?<=_)/).flatMap((part) => [part, element("wbr")]);

const drawnFrom = new WeakMap();

/** Refills `parent` only if `data` has changed, which keeps focus and selection. */
export function fill(parent, data, draw) {
  const key = JSON.stringify(data);
  if (drawnFrom.get(parent) === key) return false;
  drawnFrom.set(parent, key);
  parent.replaceChildren(...draw(data));
  return true;
}
