// The takes in the folder, class by class: to play, relabel and delete.

import { $, action, counted, latest, make, toast } from "./dom.js";
import { call, state, watch } from "./link.js";
import { playFile } from "./player.js";

const MOST_ROWS = 100; // added at once
const NEW_CLASS = "/"; // which no class can be called
const sections = new Map();

const titleOf = (name) => (name === state.layout.ambient ? "Ambient" : name);

const relabel = action(async (take, to) => {
  if (to === NEW_CLASS) to = prompt(`The new class of ${take.file}:`)?.trim();
  if (to) toast(`Moved it to ${await call("relabel", { ...take, to })}`);
});

const remove = action(async ({ name, file }) => {
  const deleted = await call("delete", { name, file });
  const onclick = action(async () => toast(`Restored ${await call("restore", { name, file: deleted })}`));
  const button = make("button", { onclick }, "Undo");
  toast(`Deleted ${titleOf(name)}/${file}.`, { button });
  button.focus();
});

function rowOf(take, stamp) {
  const { name, file } = take;
  const others = new Set([...Object.keys(state.takes.classes), state.layout.ambient]);
  others.delete(name);
  const move = make(
    "select",
    { ariaLabel: `Relabel ${file}` },
    new Option("Relabel", ""),
    ...[...others].map((other) => new Option(titleOf(other), other)),
    new Option("A new class…", NEW_CLASS),
  );
  move.onchange = () => relabel(take, [move.value, (move.value = "")][0]);
  const play = action(() => playFile("take.wav", take));
  return make(
    "li",
    { className: "take" },
    make("small", { title: file }, file.replace(/\.\w+$/, "")),
    make("img", { loading: "lazy", alt: "", src: `take.svg?${new URLSearchParams({ ...take, stamp })}` }),
    make("button", { onclick: play, ariaLabel: `Play ${file}`, hidden: /\.csv$/i.test(file) }, "▶"),
    move,
    make("button", { onclick: () => remove(take), ariaLabel: `Delete ${file}` }, "✕"),
  );
}

/** Its takes are listed only while it is open, the latest first. */
function sectionOf(name) {
  const [count, list] = [make("small"), make("ul")];
  const element = make("details", {}, make("summary", {}, titleOf(name), count), list);
  let rows = MOST_ROWS;
  const show = latest(async () => {
    count.textContent = counted(state.takes.classes[name] ?? 0, "take");
    const takes = element.open ? Object.entries(await call("takes", { name })).reverse() : [];
    list.replaceChildren(...takes.slice(0, rows).map(([file, stamp]) => rowOf({ name, file }, stamp)));
    const onclick = () => show((rows += MOST_ROWS));
    if (takes.length > rows) list.append(make("li", {}, make("button", { onclick }, "More")));
  });
  element.ontoggle = show;
  return { element, show };
}

function showClasses() {
  const { classes, recorded, last, is_short } = state.takes;
  if (is_short) toast(`${last} was cut short, and is saved as far as it got. Delete it if it lacks its event.`);
  const names = Object.keys(classes);
  for (const [name, { element }] of sections) {
    if (!names.includes(name)) sections.delete(name) && element.remove();
  }
  for (const name of names) {
    if (!sections.has(name)) $("#classes").append(sections.set(name, sectionOf(name)).get(name).element);
    const { element, show } = sections.get(name);
    element.open ||= name === recorded;
    show();
  }
  const { folder, ambient, lanes } = state.layout;
  const known = [...names, ...lanes.filter(({ kind }) => kind === "score").map(({ title }) => title)];
  $("#class-names").replaceChildren(...[...new Set(known)].filter((n) => n !== ambient).map((n) => new Option(n)));
  const [hasAmbient, hasClass] = [names.includes(ambient), names.some((name) => name !== ambient)];
  $("#train").hidden = !(hasAmbient && hasClass);
  $("#train").textContent = state.layout.train;
  $("#takes-hint").textContent =
    hasAmbient && hasClass ? "When each class has twenty takes or more, train with:"
    : hasClass ? "Now tick Ambient, and record whatever the model should ignore."
    : state.sources.names.every((name) => name === "recording") ? "To record takes, run the command with a board's --port."
    : `Takes go into a folder for each class, in “${folder}”.`;
}

export const start = () => watch(["takes"], showClasses);
