// Plays a span of the signal, or a take. A signal that is not sound moves only the cursor.

import { state, update } from "./link.js";
import { moveTo, view } from "./viewport.js";

const STRETCH_SECONDS = 60; // fetched at once
const TICK_MS = 50;
const audio = new Audio();
let turn = 0;

export function stop() {
  turn++;
  audio.pause();
  update({ playing: false });
}

/** Gives whether it has started, which it does not if something else was asked for meanwhile. */
export async function playFile(path, query) {
  stop();
  const mine = turn;
  const reply = await fetch(`${path}?${new URLSearchParams(query)}`);
  if (!reply.ok) throw new Error("That cannot be played.");
  const sound = await reply.blob();
  if (mine !== turn) return false;
  URL.revokeObjectURL(audio.src);
  audio.src = URL.createObjectURL(sound);
  await audio.play().catch((error) => {
    if (mine === turn) throw error;
  });
  return mine === turn;
}

export async function play(start, end) {
  const isSound = state.source.signal.is_sound;
  const until = isSound ? Math.min(end, start + STRETCH_SECONDS) : end;
  if (!isSound) stop();
  else if (!(await playFile("sound.wav", { start, end: until }))) return;
  const [mine, began] = [turn, performance.now()];
  update({ playing: true });
  while (mine === turn) {
    const cursor = start + (isSound ? audio.currentTime : (performance.now() - began) / 1000);
    if (cursor >= until || (isSound && audio.ended)) {
      update({ cursor: until });
      return until < end ? play(until, end) : stop();
    }
    if (cursor > view.start + view.seconds) moveTo(cursor);
    update({ cursor });
    await new Promise((later) => setTimeout(later, TICK_MS));
  }
}
