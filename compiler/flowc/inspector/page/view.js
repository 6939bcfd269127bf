// What this tab is looking at. A reload keeps it.

const KEY = "view";

/** `conversation`, the turn `at` (unset: the latest), `flow`, `follow`, and the open `step`. */
export const view = { follow: true, ...JSON.parse(sessionStorage.getItem(KEY)) };

addEventListener("pagehide", () => sessionStorage.setItem(KEY, JSON.stringify(view)));
