// The one message at the bottom right, which stays until it is dismissed or replaced.

import { byId, element } from "./dom.js";

export function notify(text, { failed = false } = {}) {
  byId("notice").classList.toggle("error", failed);
  byId("notice").replaceChildren(
    element("p", {}, text),
    element("button", { onclick: dismiss }, "Dismiss"),
  );
}

export function dismiss() {
  byId("notice").replaceChildren();
}
