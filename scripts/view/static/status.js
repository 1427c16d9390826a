// The choice of source, and the words for each state that it can be in.

import { $, action, make } from "./dom.js";
import { call, state, watch } from "./link.js";
import { hush, listen } from "./microphone.js";

const TITLES = { recording: "Recording", board: "Board", microphone: "Microphone" };
const RETRYING = " The page keeps trying.";

const isRetrying = () => state.sources.shown === "board" && state.source.phase === "failed";

/** Pressing the microphone again stops it. */
const choose = action(async (name) => {
  if (state.microphone?.on) hush();
  else if (name === "microphone") listen();
  await call("show", { name });
});

function showSources() {
  const { names, shown } = state.sources;
  for (const [at, name] of names.entries()) {
    const button = $("#sources").children[at];
    button.ariaPressed = name === shown && (name !== "microphone" || state.source.phase === "live");
    button.textContent = name === "microphone" && state.microphone?.on ? "Stop the microphone" : TITLES[name];
  }
}

function phase() {
  const { source, picture } = state;
  if (state.closed) return "Not connected";
  const seconds = picture ? picture.last - picture.first : 0;
  const length = seconds < 120 ? `${seconds.toFixed(1)} s` : `${(seconds / 60).toFixed(1)} minutes`;
  return {
    waiting: "Waiting",
    reading: `Reading ${source?.title}: ${length} so far`,
    read: `${source?.title}, ${length}`,
    live: `Listening to the ${source?.title}`,
    stopped: "Not listening",
    failed: "No signal",
  }[source?.phase] ?? "No signal";
}

/** A heading and a sentence, while there is nothing to plot. */
function cover() {
  const { source, sources, microphone = {}, layout } = state;
  if (!source) {
    return ["Nothing to listen to", "This model was not trained on sound. Run the command again with a recording after the model, or with a board's --port."];
  }
  if (sources.shown === "board" && !source.signal) {
    return isRetrying()
      ? ["The board gives no signal", source.message + RETRYING]
      : ["Waiting for the board", source.message || `Asking ${source.title} what it holds.`];
  }
  if (sources.shown !== "microphone") return null;
  if (microphone.asking || source.phase === "waiting") {
    return ["Waiting for the microphone", "If the browser asks, allow this page to use it."];
  }
  if (source.signal) return null;
  if (microphone.fault) return ["The microphone did not start", microphone.fault];
  const word = layout.lanes.find((lane) => lane.kind === "score")?.title;
  const invitation = word ? `Say “${word}”, and watch its pin rise.` : "Name a class, and record twenty takes of it.";
  return [layout.model ? "Hear the model think" : "Record your first takes", `${invitation} The sound stays on this computer.`];
}

function notices() {
  if (state.closed) return [["fault", "The command that served this page has ended. Run it again, and open the new address."]];
  const { source, sources, microphone = {} } = state;
  if (!source || cover()) return [];
  const own = sources.shown === "microphone" ? microphone : {};
  return [
    [source.phase === "waiting" ? "" : "fault", source.message + (isRetrying() ? RETRYING : "")],
    ["fault", own.fault],
    ["finding", own.processed && "This browser keeps its gain or noise control on, so the model hears altered sound."],
    ...source.findings.filter((each) => each.is_fault).map(({ text }) => ["finding", text]),
    ["", source.note],
  ].filter(([, text]) => text);
}

function show() {
  const covered = state.layout && !state.closed && cover();
  $("#cover").hidden = !covered;
  for (const id of ["#stage", "#gauges"]) $(id).inert = Boolean(covered);
  if (covered) [$("#cover h2").textContent, $("#cover p").textContent] = covered;
  $("#listen").hidden = state.source?.phase === "waiting" || state.sources?.shown !== "microphone" || Boolean(state.microphone?.asking);
  $("main").inert = $("#sources").inert = Boolean(state.closed);
  fill($("#notices"), notices());
  // These come and go as a threshold is dragged, so they must not move the plot.
  fill($("#hints"), (state.source?.findings ?? []).filter((each) => !each.is_fault).map(({ text }) => ["", text]));
}

/** Only with news, since a screen reader reads each change aloud. */
function fill(box, said) {
  if (box.textContent === said.map(([, text]) => text).join("")) return;
  box.replaceChildren(...said.map(([kind, text]) => make("p", { className: `notice ${kind}` }, text)));
}

export function start() {
  watch(["source", "microphone", "closed"], show);
  watch(["source", "picture", "closed"], () => $("#phase").textContent === phase() || ($("#phase").textContent = phase()));
  if (!state.layout) return;
  $("#model").textContent = state.layout.model ?? "";
  if (state.layout.model) document.title = `${state.layout.model} · eigenliquid`;
  $("#sources").append(...state.sources.names.map((name) => make("button", { onclick: () => choose(name) })));
  $("#listen").onclick = listen;
  watch(["sources", "source", "microphone"], showSources);
  watch(["closed"], () => state.closed && hush());
  watch(["source"], () => state.microphone?.on && state.source.phase === "failed" && hush(state.source.message));
}
