// The span of time in view: it follows a live signal, or scrolls and zooms.

import { $, latest } from "./dom.js";
import { call, state, update, watch } from "./link.js";
import * as plot from "./plot.js";

const USUAL_SECONDS = 10;
const FRAME_MS = matchMedia("(prefers-reduced-motion: reduce)").matches ? 1000 : 70;
const READING_MS = 500;
const LEAST_PIXELS = 200;

export const view = { start: null, seconds: USUAL_SECONDS, follows: true };

export const isLive = () => state.source?.phase === "live";

/** The start is null while the view follows the signal. */
export function moveTo(start, seconds = view.seconds) {
  const { first = 0, last = 0 } = state.picture ?? {};
  const shortest = 16 / (state.source?.signal?.rate ?? 1);
  view.seconds = Math.min(Math.max(seconds, shortest), Math.max(last - first, usualSeconds()));
  view.follows = start === null;
  if (!view.follows) {
    view.start = Math.max(Math.min(start, last - view.seconds), first);
    plot.showSpan(view.start, view.start + view.seconds);
  }
  update({ view });
  redraw();
}

/** About the cursor, if that is in view. */
export function zoom(factor) {
  const share = (state.cursor - view.start) / view.seconds;
  const fixed = share > 0 && share < 1 ? share : 0.5;
  const start = view.start + fixed * view.seconds * (1 - factor);
  moveTo(view.follows ? null : start, view.seconds * factor);
}

export const zoomAll = () => moveTo(0, Infinity);
export const scroll = (share) => moveTo(view.start + share * view.seconds);
export const pause = () => moveTo(view.follows ? view.start : null);

const usualSeconds = () => Math.max(USUAL_SECONDS, 200 / (state.source?.signal?.rate ?? Infinity));
let timer;

const redraw = latest(async () => {
  clearTimeout(timer);
  if (!state.source || !state.source.signal) return update({ picture: null });
  const began = performance.now();
  const picture = await call("picture", {
    start: view.follows ? null : view.start,
    seconds: view.seconds,
    pixels: Math.max($("#plot").clientWidth, LEAST_PIXELS),
  });
  plot.showMarks(picture.marks);
  if (view.follows) plot.showSpan((view.start = picture.start), picture.start + view.seconds);
  update({ picture, view });
  await new Promise(requestAnimationFrame); // which a hidden tab never gets
  // Drawing takes at most half the time, so that sound and events never wait for it.
  const spent = performance.now() - began;
  if (isLive() && view.follows) timer = setTimeout(redraw, Math.max(FRAME_MS - spent, spent));
  else if (state.source.phase === "reading") timer = setTimeout(redraw, READING_MS);
});

export async function start() {
  await plot.embed(state.layout.figure, (start, end) => moveTo(start, end - start));
  let shown;
  watch(["sources", "source"], () => {
    const now = `${state.sources.shown} ${isLive()}`;
    if (now === shown) return redraw();
    shown = now;
    state.picture = null;
    update({ cursor: null });
    moveTo(state.sources.shown === "recording" ? 0 : null, usualSeconds());
  });
  watch(["thresholds", "entries"], () => (isLive() && view.follows) || redraw());
  new ResizeObserver(() => redraw()).observe($("#plot"));
}
