// The middle column: which flow is drawn, at what size, and which step is open.

import { Chart } from "./chart.js";
import { byId, element, fill } from "./dom.js";
import { get } from "./server.js";
import { showSource } from "./source.js";

const picker = byId("flows");
const follow = byId("follow");
let state; // the latest from the server
let wanted; // the flow and the build that were last asked for
let drawn; // { flow, chart }
let selected; // a step
let zoom; // unset: fit the width

export function setUpFlow(start) {
  picker.onchange = () => choose(picker.value);
  follow.onchange = () => showFlow(state);
  byId("start").onclick = () => start(picker.value);
  byId("close-source").onclick = closeSource;
  byId("zoom-in").onclick = () => resize(scale() * 1.2);
  byId("zoom-out").onclick = () => resize(scale() / 1.2);
  byId("zoom-fit").onclick = () => resize(Math.min(1, room("width"), room("height")));
  new ResizeObserver(() => resize(zoom)).observe(byId("canvas"));
}

/** Draws a flow of the user's choice, which stays until "Follow" is ticked again. */
export function choose(id) {
  picker.value = id;
  follow.checked = id === currentFlow();
  showFlow(state);
}

export function closeSource() {
  drawn?.chart.box(selected)?.focus();
  select(undefined);
}

export async function showFlow(latest) {
  state = latest;
  const id = [follow.checked && currentFlow(), picker.value, state.flows[0]?.id].find((each) =>
    state.flows.some((flow) => flow.id === each),
  );
  if (!id) return;
  fill(picker, state.flows, options);
  picker.value = id;
  byId("start").disabled = !state.flows.some((flow) => flow.id === id && flow.startable);
  const key = `${state.build.id} ${id}`;
  if (key !== wanted) {
    wanted = key;
    const flow = await get("flow", { id }).catch((error) => error);
    if (key !== wanted) return;
    draw(flow);
  }
  mark();
  reveal(selected ?? activeStep());
}

function options(flows) {
  const group = (label, pattern) => {
    const ids = flows.filter((flow) => flow.pattern === pattern).map((flow) => flow.id);
    return element("optgroup", { label }, ...ids.map((id) => element("option", { value: id }, id)));
  };
  return [group("Flows", false), group("Patterns", true)];
}

/** The top of the stack; when it is empty, the project's flow that moved last. */
function currentFlow() {
  const running = state.stack.find(({ flow }) => flow !== "pattern_collect_information");
  return (running ?? state.paths.findLast(({ flow }) => !flow.startsWith("pattern_")))?.flow;
}

function activeStep() {
  return state.stack.find(({ flow }) => flow === drawn?.flow.id)?.step;
}

function draw(flow) {
  const failed = flow instanceof Error;
  const another = flow.id !== drawn?.flow.id;
  if (another) selected = zoom = undefined;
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
  const path = state.paths.find(({ flow }) => flow === drawn?.flow.id);
  drawn?.chart.mark({ ...path, active: activeStep(), selected });
  showSource(selected && drawn?.flow.nodes.find(({ step }) => step === selected), choose);
}

function toggle(step) {
  select(step === selected ? undefined : step);
}

function select(step) {
  selected = step;
  mark();
  reveal(step);
}

/** Scrolls the chart alone: `scrollIntoView` would move a narrow page too. */
function reveal(step) {
  const box = drawn?.chart.box(step)?.getBoundingClientRect();
  if (!box) return;
  const view = byId("canvas").getBoundingClientRect();
  const beyond = (low, high, margin) =>
    Math.min(0, box[low] - view[low] - margin) || Math.max(0, box[high] - view[high] + margin);
  byId("canvas").scrollBy(beyond("left", "right", 20), beyond("top", "bottom", view.height / 6));
}

/** The scale at which the chart would fill the canvas in one direction. */
function room(direction) {
  const canvas = byId("canvas");
  const space = direction === "width" ? canvas.offsetWidth - 56 : canvas.offsetHeight - 80;
  return space / (drawn?.flow[direction] ?? 1);
}

function scale() {
  return zoom ?? Math.max(0.7, Math.min(1, room("width")));
}

function resize(to) {
  zoom = to && Math.max(0.1, Math.min(2, to));
  byId("chart").style.zoom = scale();
}
