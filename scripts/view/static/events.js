// The list of events, with the misses and false events to step through.

import { $, action, counted, make, toast } from "./dom.js";
import { call, state, update, watch } from "./link.js";
import * as player from "./player.js";
import { isLive, moveTo, view } from "./viewport.js";

const MOST_ROWS = 200;
const MARGIN_SECONDS = 0.3; // played on either side
let chosen = null;

const isChosen = (entry) => chosen?.time === entry.time && chosen.lane === entry.lane;
const mistakes = () => state.entries.filter(({ kind }) => kind === "false" || kind === "missed");

const choose = action(async (entry) => {
  chosen = entry;
  const length = entry.end - entry.start || 1;
  const seconds = Math.min(Math.max(view.seconds, 2 * length), 10 * length);
  moveTo((entry.start + entry.end - seconds) / 2, seconds);
  update({ cursor: entry.end });
  showEntries();
  if (!state.source.signal.is_sound) return;
  await player.play(Math.max(entry.start - MARGIN_SECONDS, state.picture.first), entry.end + MARGIN_SECONDS);
});

/** To the next mistake or, if there are none, the next event. It goes round at the ends. */
function step(direction) {
  const among = mistakes().length ? mistakes() : [...state.entries];
  if (direction < 0) among.reverse();
  const at = among.findIndex(isChosen);
  const next = at < 0 ? among.find(({ time }) => chosen && direction * (time - chosen.time) > 0) : among[at + 1];
  if (among.length) choose(next ?? among[0]);
}

export const KEYS = { n: () => step(1), p: () => step(-1) };

function rowOf(entry) {
  const { time, lane, name, kind } = entry;
  const { colour } = state.layout.lanes.find(({ key }) => key === lane);
  const go = make(
    "button",
    { className: "go", onclick: () => choose(entry) },
    make("time", { dateTime: `${time}s` }, time.toFixed(2)),
    make("b", { style: `color: ${colour}` }, name),
    make("span", { className: kind }, kind === "event" ? "" : kind),
  );
  const row = make("li", { ariaCurrent: String(isChosen(entry)) }, go);
  if (kind === "false" || kind === "event") {
    const kept = state.kept.includes(time);
    const onclick = action(async () => toast(`Kept as ambient data: ${await call("keep", { lane, time })}`));
    const title = "This event is false. Save what raised it, for training to ignore.";
    row.append(make("button", { onclick, title, disabled: kept }, kept ? "Kept" : "Keep as ambient"));
  }
  for (const [at, button] of row.childNodes.entries()) button.id = `${lane}-${time}-${at}`;
  return row;
}

function tally() {
  const { entries, source } = state;
  const number = (wanted) => entries.filter(({ kind }) => kind === wanted).length;
  if (source?.labelled && source.phase === "read") {
    return `${number("found")} found, ${number("missed")} missed, ${number("false")} false`;
  }
  if (entries.length) return counted(entries.length, "event") + (isLive() ? " in the last minutes" : "");
  return source?.phase === "read" ? "No events. Try a lower threshold." : "No events yet.";
}

function showEntries() {
  const list = $("#entries");
  const entries = state.sources.shown === "recording" ? state.entries : [...state.entries].reverse();
  const first = Math.max(entries.findIndex(isChosen) - MOST_ROWS / 2, 0);
  const focused = list.contains(document.activeElement) && document.activeElement.id;
  list.replaceChildren(...entries.slice(first, first + MOST_ROWS).map(rowOf));
  if (entries.length > first + MOST_ROWS) {
    const onclick = () => choose(entries[first + MOST_ROWS]);
    list.append(make("li", {}, make("button", { onclick }, `${entries.length - first - MOST_ROWS} more`)));
  }
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  const row = list.querySelector('[aria-current="true"]');
  const outside = row && Math.abs(row.offsetTop - list.scrollTop - list.clientHeight / 2 + 15) > list.clientHeight / 2;
  if (outside && !view.follows) list.scrollTop = row.offsetTop - list.clientHeight / 2;
  $("#tally").textContent = tally();
  $("#next").textContent = mistakes().length ? "Next mistake" : "Next";
  $("#next").disabled = $("#previous").disabled = !entries.length;
}

export function start() {
  $("#events").hidden = !state.layout.lanes.some((lane) => lane.kind === "score");
  $("#next").onclick = KEYS.n;
  $("#previous").onclick = KEYS.p;
  watch(["entries", "kept", "source"], showEntries);
}
