// What stands beside each lane of the plot: its title, the level, the tori. And the pins.

import { $, latest, make } from "./dom.js";
import { call, state, watch } from "./link.js";
import { Torus } from "./torus.js";
import { isLive, view } from "./viewport.js";

const QUIETEST_DB = -80;
const ABOUT = {
  signal: "What the chip hears. Red marks where it clips.",
  bands: "The energy in each band of the filter bank. This is the liquid's input.",
  spikes: "A row for each neuron, bright where it spikes. Beside it, the same neurons on their torus.",
  embedding: "What the basis makes of the spikes. The scores are weighed from this.",
  score: "How far this class leads all others. Its pin rises when that stays above the threshold.",
  number: "The number that the model gives.",
};

/** A box as high as the lane, in one of the columns beside the plot. */
export function beside(column, lane, ...children) {
  const box = make("div", { title: ABOUT[lane.kind] }, ...children);
  Object.assign(box.style, { top: `${lane.top}px`, height: `${lane.height}px` });
  $(column).append(box);
}

function addTitle(lane) {
  const [title, caption] = [make("strong", {}, lane.title), make("small", {}, lane.caption)];
  if (lane.kind === "score") title.style.color = lane.colour;
  beside("#titles", lane, title, caption);
  if (lane.kind === "signal") watch(["source"], () => caption.replaceChildren(...legend()));
}

function legend() {
  const { rate, channels, is_sound } = state.source?.signal ?? {};
  if (!rate) return [];
  const names = is_sound ? [] : channels.slice(0, state.layout.colours.length);
  const coloured = (name, at) => make("span", { style: `color: ${state.layout.colours[at]}` }, `${name} `);
  return [...names.map(coloured), make("div", {}, `${rate.toLocaleString("en")} a second`)];
}

function addPin(lane) {
  const pin = make("li", { style: `--colour: ${lane.colour}` }, lane.title);
  $("#pins").append(pin);
  return (lit) => {
    pin.classList.toggle("on", lit.includes(lane.key));
    pin.ariaLabel = `${lane.title}: ${lit.includes(lane.key) ? "on" : "off"}`;
  };
}

function addMeter(lane) {
  const meter = make("meter", { min: QUIETEST_DB, max: 0, high: -6, optimum: -30, ariaLabel: "Level" });
  const figure = make("small");
  beside("#gauges", lane, meter, figure);
  return ({ level = null, clips }) => {
    meter.value = level ?? QUIETEST_DB;
    figure.className = clips ? "clips" : "";
    figure.textContent = clips ? "Clipping" : level === null ? "No level" : `${level} dB`;
  };
}

function addTorus(lane) {
  const torus = new Torus(...lane.lattice, lane.height);
  beside("#gauges", lane, torus.canvas);
  return ({ glow }) => torus.draw(glow?.[lane.key]);
}

export function start() {
  const { lanes } = state.layout;
  lanes.forEach(addTitle);
  const pins = lanes.filter((lane) => lane.kind === "score").map(addPin);
  const gauges = [addMeter(lanes[0]), ...lanes.filter((lane) => lane.lattice).map(addTorus)];
  const showPins = (lit) => pins.forEach((show) => show(lit));
  watch(["pins", "source", "closed"], () => showPins(state.closed ? [] : state.pins));

  const showMoment = latest(async () => {
    const looked = state.playing ? state.cursor : (state.hover ?? state.cursor);
    const time = isLive() && view.follows ? state.picture?.last : (looked ?? view.start + view.seconds / 2);
    const moment = (state.picture && (await call("moment", { time }))) ?? {};
    for (const show of gauges) show(moment);
    if (!isLive()) showPins(moment.pins ?? []);
  });
  watch(["picture", "cursor", "hover"], showMoment);

  const detail = lanes.filter((lane) => ["bands", "spikes", "embedding"].includes(lane.kind));
  const middle = detail[Math.floor(detail.length / 2)];
  if (middle) $("#coarse").style.top = `${middle.top + middle.height / 2 - 10}px`;
  watch(["picture"], () => ($("#coarse").hidden = state.picture?.detailed ?? true));
}
