// The controls of time: the buttons above the plot, the cursor, and their keys.

import { $, action } from "./dom.js";
import { state, update, watch } from "./link.js";
import * as player from "./player.js";
import { isLive, moveTo, pause, scroll, view, zoom, zoomAll } from "./viewport.js";

const CLICK_PIXELS = 4; // a pointer that moves further is panning

const togglePlay = action(async () => {
  if (isLive()) return pause();
  if (state.playing) return player.stop();
  const inView = state.cursor >= view.start && state.cursor < view.start + view.seconds;
  const atEnd = state.cursor >= state.picture.last - 0.05;
  await player.play(inView && !atEnd ? (state.cursor ?? view.start) : view.start, state.picture.last);
});

export const KEYS = {
  " ": togglePlay,
  "+": () => zoom(0.5),
  "=": () => zoom(0.5),
  "-": () => zoom(2),
  0: zoomAll,
  ArrowLeft: () => scroll(-0.25),
  ArrowRight: () => scroll(0.25),
};

function showControls() {
  const { picture, source } = state;
  for (const control of $("#transport").querySelectorAll("button, input")) control.disabled = !picture;
  const [on, off] = isLive() ? ["Pause", "Follow"] : ["Pause", "Play"];
  $("#play").textContent = (isLive() ? view.follows : state.playing) ? on : off;
  $("#hear").hidden = !(isLive() && !view.follows && source.signal.is_sound);
  if (!picture) return;
  const scrub = $("#scrub");
  [scrub.min, scrub.max] = [picture.first, Math.max(picture.last - view.seconds, picture.first)];
  scrub.value = view.start;
}

function showCursor() {
  const share = (state.cursor - view.start) / view.seconds;
  const follows = isLive() && view.follows;
  $("#cursor").hidden = follows || state.cursor == null || !(share >= 0 && share <= 1);
  $("#cursor").style.left = `${100 * share}%`;
  const time = follows ? state.picture?.last : (state.cursor ?? view.start);
  $("#clock").value = state.picture ? `${time.toFixed(follows ? 0 : 2)} s` : "";
}

function followPointer() {
  const plot = $("#plot");
  let pressedAt;
  const timeOf = ({ clientX }) => {
    const { left, width } = plot.getBoundingClientRect();
    return view.start + ((clientX - left) / width) * view.seconds;
  };
  plot.onpointermove = (event) => update({ hover: timeOf(event) });
  plot.onpointerleave = () => update({ hover: null });
  plot.addEventListener("pointerdown", ({ clientX }) => (pressedAt = clientX), true);
  plot.addEventListener("pointerup", (event) => {
    if (Math.abs(event.clientX - pressedAt) > CLICK_PIXELS) return;
    player.stop();
    update({ cursor: timeOf(event) });
  }, true);
}

export function start() {
  $("#play").onclick = togglePlay;
  $("#hear").onclick = action(() => player.play(view.start, view.start + view.seconds));
  $("#zoom-in").onclick = KEYS["+"];
  $("#zoom-out").onclick = KEYS["-"];
  $("#zoom-all").onclick = zoomAll;
  $("#scrub").oninput = ({ target }) => moveTo(target.valueAsNumber);
  followPointer();
  watch(["view", "picture", "source", "playing"], showControls);
  watch(["view", "picture", "cursor"], showCursor);
  watch(["sources", "closed"], player.stop);
}
