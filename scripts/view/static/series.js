// The form that records a series of takes, and its countdown. The server keeps the time.

import { $, action } from "./dom.js";
import { call, state, watch } from "./link.js";
import { listen } from "./microphone.js";

const USUAL = { class: { takes: 20, seconds: 2 }, ambient: { takes: 10, seconds: 60 } };

async function record(fields) {
  const { names, shown } = state.sources;
  if (shown !== "microphone" && names.includes("board")) await call("show", { name: "board" });
  else if (!(await listen())) throw new Error(state.microphone.fault ?? "Allow the microphone first.");
  const numbers = ["takes", "seconds", "countdown"].map((key) => [key, fields[key].valueAsNumber]);
  const name = fields.ambient.checked ? state.layout.ambient : fields.name.value.trim();
  await call("record", { name, ...Object.fromEntries(numbers) });
  $("#stop").focus();
}

function showCue() {
  const { recorder } = state;
  const hadFocus = document.activeElement === $("#stop");
  $("#series").hidden = Boolean(recorder) || !state.sources.names.some((name) => name !== "recording");
  $("#cue").hidden = !recorder;
  if (!recorder) return hadFocus && $("#record").focus();
  const { name, take, takes, countdown, share } = recorder;
  const cue = String(countdown || "Now");
  if ($("#cue strong").textContent !== cue) $("#cue strong").textContent = cue;
  $("#cue").className = countdown ? "" : "now";
  $("#cue p").textContent = `${name === state.layout.ambient ? "Ambient" : `“${name}”`}, take ${take} of ${takes}`;
  $("#cue progress").value = share;
}

export function start() {
  const fields = $("#series").elements;
  fields.ambient.onchange = ({ target: { checked } }) => {
    fields.name.disabled = checked;
    for (const [key, value] of Object.entries(USUAL[checked ? "ambient" : "class"])) fields[key].value = value;
  };
  $("#series").onsubmit = action((event) => {
    event.preventDefault();
    return record(fields);
  });
  $("#stop").onclick = action(() => call("stop_recording"));
  watch(["recorder"], showCue);
}
