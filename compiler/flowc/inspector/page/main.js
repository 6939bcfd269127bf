// Keeps the page in step with the server, and sends what the user asks for.

import { setUpComposer, suggestCommands } from "./composer.js";
import { byId } from "./dom.js";
import { choose, closeSource, setUpFlow, showFlow } from "./flow.js";
import { dismiss, notify } from "./notice.js";
import { showBuild, showDisconnected } from "./problems.js";
import { Refusal, get, post } from "./server.js";
import { showState } from "./state.js";
import { showTranscript } from "./transcript.js";

const POLL_MILLISECONDS = 300;
let version = "";
let refreshing = Promise.resolve(); // one at a time, so an old answer never wins

function show(state) {
  version = state.version;
  document.title = `${state.project} · flowc inspector`;
  byId("project").textContent = state.project;
  byId("save").disabled = !state.turns.length;
  showBuild(state);
  showTranscript(state, { send, start });
  suggestCommands(state);
  showState(state, choose);
  showFlow(state);
}

function refresh() {
  const ask = () =>
    get("state", { after: version }).then(
      (state) => state && show(state),
      () => {
        version = "";
        showDisconnected();
      },
    );
  refreshing = refreshing.then(ask, ask);
  return refreshing;
}

/** The server's answer; or nothing, once the user has been told why. */
async function act(path, body) {
  dismiss();
  try {
    return (await post(path, body)) ?? true;
  } catch (error) {
    notify(error instanceof Refusal ? error.message : "The inspector has stopped.", { failed: true });
  } finally {
    refresh();
  }
}

function send(message) {
  byId("text").focus({ preventScroll: true });
  return act("send", message);
}

function start(flow) {
  byId("follow").checked = true;
  return send({ text: `/StartFlow(${flow})` });
}

byId("restart").onclick = () => {
  byId("text").focus();
  act("restart");
};

byId("save").onclick = async () => {
  const saved = await act("save");
  if (!saved) return;
  if (saved.failure) notify(`Saved ${saved.file}, but it fails:\n\n${saved.failure}`, { failed: true });
  else notify(`Saved ${saved.file}. It passes.`);
};

document.onkeydown = (event) => {
  if (event.key === "Escape") {
    if (byId("notice").hasChildNodes()) dismiss();
    else closeSource();
  } else if (event.key === "/" && event.target !== byId("text")) {
    event.preventDefault();
    byId("text").focus();
  }
};

setUpComposer(send);
setUpFlow(start);
for (;;) {
  await refresh().catch(reportError);
  await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
}
