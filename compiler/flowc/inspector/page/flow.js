// The middle column: which flow is drawn, at what size, and which step is open.

import { Chart } from "./chart.js";
import { matching, offer } from "./chooser.js";
import { byId } from "./dom.js";
import { get } from "./server.js";
import { showSource } from "./source.js";
import { view } from "./view.js";

const SMALLEST_SCALE = 0.92; // unless the user asks: the smallest text is then 10 px
const follow = byId("follow");
let state; // the latest from the server
let wanted; // the flow and the build that were last asked for
let drawing; // resolves once that is drawn
let drawn; // { flow, chart }
let followed; // where the conversation was when the chart last scrolled to it
let zoom; // unset: fit the width

export function setUpFlow(start) {
  byId("flows").onclick = pick;
  follow.onchange = () => {
    view.follow = follow.checked;
    followed = undefined;
    showFlow(state);
  };
  byId("start").onclick = () => start(view.flow);
  byId("close-source").onclick = closeSource;
  byId("zoom-in").onclick = () => resize(scale() * 1.2);
  byId("zoom-out").onclick = () => resize(scale() / 1.2);
  byId("zoom-fit").onclick = () => resize(Math.min(1, room("width"), room("height")));
  new ResizeObserver(() => {
    resize(zoom);
    reveal(view.step ?? (view.follow ? currentStep() : undefined));
  }).observe(byId("canvas"));
}

/** Draws a flow of the user's choice, which stays until "Follow" is ticked again. */
export async function choose(id, step) {
  if (step || id !== view.flow) view.step = step;
  Object.assign(view, { flow: id, follow: id === currentFlow() });
  await showFlow(state);
  reveal(step);
}

export function closeSource() {
  drawn?.chart.box(view.step)?.focus();
  select(undefined);
}

export async function showFlow(latest) {
  state = latest;
  const flow = [view.follow && currentFlow(), view.flow, state.flows[0]?.id]
    .map((id) => state.flows.find((each) => each.id === id))
    .find(Boolean);
  follow.checked = view.follow;
  byId("flows").disabled = !flow;
  byId("start").disabled = !flow?.startable;
  if (!flow) return;
  if (flow.id !== view.flow) Object.assign(view, { flow: flow.id, step: undefined });
  byId("flows").textContent = flow.id;
  const key = `${state.build.id} ${flow.id}`;
  if (key !== wanted) {
    wanted = key;
    drawing = get("flow", { id: flow.id })
      .catch((error) => error)
      .then((answer) => key === wanted && draw(answer));
  }
  await drawing;
  if (key !== wanted) return;
  mark();
  const place = `${state.at} ${flow.id} ${currentStep()}`;
  if (view.follow && place !== followed) reveal(currentStep());
  followed = place;
}

function pick() {
  const dialog = byId("picker");
  const choices = state.flows
    .toSorted((a, b) => a.pattern - b.pattern)
    .map(({ id, description }) => ({
      name: id,
      detail: description,
      choose() {
        dialog.close();
        choose(id);
      },
    }));
  offer(dialog, (text) => matching(choices, text), "No flow is found.");
}

/** The top of the stack; when it is empty, the project's flow that moved last. */
function currentFlow() {
  const running = state.stack?.find(({ flow }) => flow !== "pattern_collect_information");
  return (running ?? state.paths.findLast(({ flow }) => !flow.startsWith("pattern_")))?.flow;
}

const path = () => state?.paths.find(({ flow }) => flow === drawn?.flow.id);
const activeStep = () => state?.stack?.find(({ flow }) => flow === drawn?.flow.id)?.step;

/** Where the drawn flow waits, or else where it got to. */
function currentStep() {
  const last = path()?.moves.at(-1);
  return activeStep() ?? (last?.to === "END" ? last.from : last?.to) ?? path()?.first;
}

function draw(flow) {
  const failed = flow instanceof Error;
  const another = flow.id !== drawn?.flow.id;
  if (another) zoom = undefined;
  byId("description").textContent = failed ? flow.message : flow.description;
  byId("chart").hidden = failed;
  drawn = failed ? undefined : { flow, chart: new Chart(byId("chart"), flow, toggle) };
  resize(zoom);
  if (another && !failed) {
    const canvas = byId("canvas");
    canvas.scrollTo(flow.nodes[0].centre[0] * scale() - canvas.clientWidth / 2, 0);
  }
}

function mark() {
  drawn?.chart.mark(path(), { at: state.at, active: activeStep(), selected: view.step });
  showSource(view.step && drawn?.flow.nodes.find(({ step }) => step === view.step), enter);
}

/** The button that asked for this goes away with its step, so the chart takes the focus. */
async function enter(id) {
  await choose(id);
  (drawn?.chart.tabStop ?? byId("flows")).focus();
}

function toggle(step) {
  select(step === view.step ? undefined : step);
}

function select(step) {
  view.step = step;
  mark();
  reveal(step);
}

/** Scrolls the chart alone: `scrollIntoView` would move a narrow page too. */
function reveal(step) {
  const box = drawn?.chart.box(step)?.getBoundingClientRect();
  if (!box) return;
  const seen = byId("canvas").getBoundingClientRect();
  const beyond = (low, high, margin) =>
    Math.min(0, box[low] - seen[low] - margin) || Math.max(0, box[high] - seen[high] + margin);
  byId("canvas").scrollBy(beyond("left", "right", 20), beyond("top", "bottom", seen.height / 6));
}

/** The scale at which the chart would fill the canvas in one direction. */
function room(direction) {
  const canvas = byId("canvas");
  const space = direction === "width" ? canvas.offsetWidth - 56 : canvas.offsetHeight - 80;
  return space / (drawn?.flow[direction] ?? 1);
}

function scale() {
  return zoom ?? Math.max(SMALLEST_SCALE, Math.min(1, room("width")));
}

function resize(to) {
  zoom = to && Math.max(0.1, Math.min(2, to));
  byId("chart").style.zoom = scale();
}
