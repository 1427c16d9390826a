// Starts each part of the page, and hands out the keys.

import { $ } from "./dom.js";
import * as events from "./events.js";
import * as lanes from "./lanes.js";
import { connected, state } from "./link.js";
import * as series from "./series.js";
import * as status from "./status.js";
import * as takes from "./takes.js";
import * as thresholds from "./thresholds.js";
import * as transport from "./transport.js";
import * as viewport from "./viewport.js";

const KEYS = { ...transport.KEYS, ...events.KEYS };

function onKey(event) {
  const { key, target, ctrlKey, metaKey, altKey, defaultPrevented } = event;
  const isOwned = target.matches(key === " " ? "input, select, button, summary" : "input, select");
  if (!KEYS[key] || !state.picture || isOwned || ctrlKey || metaKey || altKey || defaultPrevented) return;
  event.preventDefault();
  KEYS[key]();
}

await connected;
if (state.layout) {
  $("main").hidden = false;
  await viewport.start();
  for (const part of [transport, lanes, thresholds, events, series, takes]) part.start();
  addEventListener("keydown", onKey);
}
status.start();
