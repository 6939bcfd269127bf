// The one message at the bottom right, which stays until it is dismissed or replaced.

import { byId, element } from "./dom.js";
import { Refusal } from "./server.js";

/** What follows an empty line is set as code. */
export function notify(text, { failed = false } = {}) {
  const [sentence, ...details] = text.split("\n\n");
  byId("notice").classList.toggle("error", failed);
  byId("notice").replaceChildren(
    element("p", {}, sentence),
    element("button", { onclick: dismiss }, "Dismiss"),
    ...(details.length ? [element("pre", {}, details.join("\n\n"))] : []),
  );
}

export function notifyOf(error) {
  notify(error instanceof Refusal ? error.message : "The inspector has stopped.", { failed: true });
}

export function dismiss() {
  byId("notice").replaceChildren();
}
