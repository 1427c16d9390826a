// Each class's threshold: a line to drag and a number to type. The server raises the events again.

import { $, action, latest, make, toast } from "./dom.js";
import { beside } from "./lanes.js";
import { call, state, watch } from "./link.js";

const STEPS = { ArrowUp: 0.02, ArrowRight: 0.02, ArrowDown: -0.02, ArrowLeft: -0.02, PageUp: 0.1, PageDown: -0.1 };

function addThreshold(lane) {
  const { zero, highest } = state.layout.scale;
  const [floor, reach] = [lane.top + (1 - zero) * lane.height, (highest - zero) * lane.height];
  const ariaLabel = `Threshold of ${lane.title}`;
  const line = make("div", { className: "threshold", role: "slider", tabIndex: 0, ariaLabel });
  const field = make("input", { type: "number", min: 0, ariaLabel });
  Object.assign(line, { ariaOrientation: "vertical", ariaValueMin: 0, style: `--colour: ${lane.colour}` });
  $("#stage").append(make("div", { className: "zero", style: `top: ${floor}px` }), line);
  beside("#gauges", lane, make("small", {}, "Threshold"), field);

  let value, held; // the scale is held during a drag
  const most = () => held ?? Math.floor(state.picture?.highest[lane.key] ?? Math.max(2 * value, 1));
  const place = () => {
    line.style.top = `${floor - reach * Math.min(value / most(), 1)}px`;
    Object.assign(line, { ariaValueNow: value, ariaValueMax: most() });
  };
  let isSending = false;
  const take = () => {
    if (isSending || value === state.thresholds[lane.key]) return;
    field.value = value = state.thresholds[lane.key];
    place();
  };
  const send = latest(async (sent) => {
    try {
      await call("set_threshold", { lane: lane.key, value: sent });
    } finally {
      isSending = sent !== value;
      take();
    }
  });
  const set = (wanted) => {
    field.value = value = Math.max(Math.round(wanted), 0);
    isSending = true;
    place();
    send(value);
  };

  field.onchange = () => set(Number.isFinite(field.valueAsNumber) ? field.valueAsNumber : value);
  line.onpointerdown = (event) => {
    held = most();
    line.setPointerCapture(event.pointerId);
  };
  line.onlostpointercapture = () => place((held = null));
  line.onpointermove = ({ pointerId, clientY }) => {
    if (!line.hasPointerCapture(pointerId)) return;
    const share = (floor - clientY + $("#stage").getBoundingClientRect().top) / reach;
    set(Math.min(share, 1) * most());
  };
  line.onkeydown = (event) => {
    const step = STEPS[event.key];
    if (!step) return;
    event.preventDefault();
    set(value + Math.sign(step) * Math.ceil(Math.abs(step) * most()));
  };
  watch(["thresholds"], take);
  watch(["picture"], place);
}

export function start() {
  const lanes = state.layout.lanes.filter((lane) => lane.kind === "score");
  lanes.forEach(addThreshold);
  $("#tuning").hidden = !lanes.length;
  $("#reset").onclick = action(() => call("reset"));
  $("#save").onclick = action(async () => toast(`Saved the model as ${await call("save_model")}`));
  $("#load").onclick = action(async () => {
    await call("load_board");
    toast("The board now runs this model, until it loses power.");
  });
  const differ = (others) => lanes.some(({ key }) => state.thresholds[key] !== others[key]);
  watch(["thresholds", "saved", "source"], () => {
    $("#reset").disabled = !differ(state.layout.thresholds);
    $("#save").disabled = !differ(state.saved);
    $("#load").hidden = !state.source?.can_load;
    $("#tuning-hint").textContent =
      state.source?.has_other_thresholds ? "The board's pins keep its own thresholds until you load these."
      : differ(state.saved) ? "The thresholds have changed. Saving makes a new file."
      : "Drag a dashed line to move its threshold.";
  });
}
