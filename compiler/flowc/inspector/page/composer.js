// The box that messages and commands are typed in.

import { byId, element, fill } from "./dom.js";

const OTHER_COMMANDS = ["cancel flow", "skip question", "repeat message", "continue agent"];
const box = byId("text");
const asCommands = byId("as-commands");

export function setUpComposer(send) {
  byId("composer").onsubmit = async (event) => {
    event.preventDefault();
    const text = box.value;
    if (!text.trim()) return;
    box.value = "";
    const accepted = await send({ text, as_commands: asCommands.checked });
    if (!accepted) box.value ||= text;
  };
  asCommands.onchange = () => {
    showMode();
    box.focus();
  };
  showMode();
}

export function suggestCommands({ flows, slots }) {
  const commands = [
    ...flows.filter((flow) => flow.startable).map((flow) => `start flow ${flow.id}`),
    ...slots.map((slot) => `set slot ${slot.name} `).sort(),
    ...OTHER_COMMANDS,
  ];
  fill(byId("commands"), commands, () => commands.map((value) => element("option", { value })));
}

function showMode() {
  box.placeholder = asCommands.checked ? "set slot NAME VALUE; …" : "Write a message";
  if (asCommands.checked) box.setAttribute("list", "commands");
  else box.removeAttribute("list");
}
