// The dialog that opens a test case, or a journal's conversation.

import { matching, offer } from "./chooser.js";
import { byId } from "./dom.js";
import { notifyOf } from "./notice.js";
import { get } from "./server.js";

const dialog = byId("library");

export function setUpLibrary(open) {
  const choose = (wanted) => {
    dialog.close();
    open(wanted);
  };
  byId("open").onclick = () => get("library").then((found) => show(found, choose), notifyOf);
  byId("journal").onsubmit = (event) => {
    event.preventDefault();
    choose({ journal: byId("journal-id").value });
  };
}

function show({ tests, store }, choose) {
  byId("journal").hidden = !store;
  byId("no-store").hidden = store;
  const cases = tests.map((test) => ({
    name: test.case ?? test.file,
    detail: test.case === null ? "This file has errors." : test.file,
    choose: () => choose(test),
  }));
  const choices = (text) => {
    const found = matching(cases, text);
    const file = { name: text, detail: "Open this file.", choose: () => choose({ file: text }) };
    return !found.length && /\.ya?ml$/i.test(text) ? [file] : found;
  };
  offer(dialog, choices, "No test case is found. A file's path in the project opens it too.");
}
