// Keeps the page in step with the server, and sends what the user asks for.

import { setUpComposer, suggestCommands } from "./composer.js";
import { byId } from "./dom.js";
import { choose, closeSource, setUpFlow, showFlow } from "./flow.js";
import { showGuarantees } from "./guarantees.js";
import { setUpLibrary } from "./library.js";
import { dismiss, notify, notifyOf } from "./notice.js";
import { showOpened } from "./opened.js";
import { openProblems, showBuild, showDisconnected } from "./problems.js";
import { get, post } from "./server.js";
import { showState } from "./state.js";
import { showTranscript } from "./transcript.js";
import { view } from "./view.js";

const POLL_MILLISECONDS = 300;
const STEPS = { "[": -1, "]": 1, ArrowLeft: -1, ArrowRight: 1 };
let shown; // the state, with the `view.at` that it was asked for
let refreshing = Promise.resolve(); // one at a time, so an old answer never wins
let sending = Promise.resolve(); // likewise, so that messages keep their order
let saving = false;

function show(state) {
  document.title = `${state.project} · flowc inspector`;
  byId("project").textContent = state.project;
  byId("save").disabled = !state.turns.length || state.opened?.kind === "test";
  showBuild(state);
  showGuarantees(state, open);
  showOpened(state, goTo);
  showTranscript(state, { send, start, goTo, showStep });
  suggestCommands(state);
  showState(state, choose);
  showFlow(state);
}

async function ask() {
  const { at } = view;
  const after = shown && shown.asked === at ? shown.version : "";
  const state = await get("state", { after, at: at ?? "" }).catch(() => {
    shown = undefined;
    showDisconnected();
  });
  if (!state) return;
  const conversation = state.opened ? `${state.opened.kind} ${state.opened.name}` : "chat";
  if (conversation !== view.conversation) {
    Object.assign(view, { conversation, at: state.opened ? 0 : undefined, follow: true });
    if (view.at !== at) return ask();
  }
  show((shown = { ...state, asked: at }));
}

function refresh() {
  refreshing = refreshing.then(ask, ask);
  return refreshing;
}

/** The server's answer; or nothing, once the user has been told why. */
async function act(path, body) {
  dismiss();
  try {
    return (await post(path, body)) ?? true;
  } catch (error) {
    notifyOf(error);
  } finally {
    await refresh();
  }
}

/** In the chat, to be at the last turn is to stay with the latest. */
function goTo(turn) {
  const last = (shown?.turns.length ?? 0) - 1;
  view.at = turn >= last && !shown?.opened ? undefined : Math.max(0, Math.min(turn, last));
  return refresh();
}

function step(by) {
  if (shown) goTo(Math.min(view.at ?? Infinity, shown.turns.length - 1) + by);
}

async function showStep(turn, flow, name) {
  await goTo(turn);
  choose(flow, name);
}

function send(message) {
  byId("text").focus({ preventScroll: true });
  view.at = undefined;
  const go = () => act("send", message);
  sending = sending.then(go, go);
  return sending;
}

function start(flow) {
  view.follow = true;
  return send({ text: `/StartFlow(${flow})` });
}

async function open(wanted) {
  if (!(await act("open", wanted))) return;
  openProblems(false);
  view.follow = true;
  await goTo(0);
  byId("next").focus();
}

async function backToChat(path) {
  Object.assign(view, { at: undefined, follow: true });
  byId("text").focus();
  await act(path);
  byId("text").focus();
}

async function save() {
  if (saving) return;
  byId("save").ariaDisabled = saving = true;
  const { file, ran, failure, notes } = (await act("save")) ?? {};
  byId("save").ariaDisabled = saving = false;
  if (!file) return;
  if (!ran) notify(`Saved ${file}, but it cannot run while the project has errors.`, { failed: true });
  else if (failure) notify(`Saved ${file}, but it fails:\n\n${failure}`, { failed: true });
  else notify([`Saved ${file}. It passes.`, ...notes].join("\n"));
}

byId("restart").onclick = () => backToChat("restart");
byId("close").onclick = () => backToChat("close");
byId("again").onclick = () => act("open");
byId("save").onclick = save;
byId("previous").onclick = () => step(-1);
byId("next").onclick = () => step(1);

document.onkeydown = (event) => {
  const { key, target } = event;
  if (event.defaultPrevented || target.closest("dialog")) return;
  if (key === "Escape") {
    if (byId("notice").hasChildNodes()) dismiss();
    else closeSource();
  } else if (target !== byId("text") && (key === "/" || key in STEPS)) {
    if (event.metaKey || (event.altKey && key.startsWith("Arrow"))) return; // back and forward
    event.preventDefault();
    if (key === "/") byId("text").focus();
    else step(STEPS[key]);
  }
};

setUpComposer(send);
setUpFlow(start);
setUpLibrary(open);
for (;;) {
  await refresh().catch(reportError);
  await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
}
