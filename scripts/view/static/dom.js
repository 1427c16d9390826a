// Making elements. Text is only ever added as text, so no name can become markup.

export const $ = (selector) => document.querySelector(selector);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

const TOAST_MS = 8000;
let toastTimer;

/** A passing message. One with a button stays until the next. */
export function toast(text, { fault = false, button } = {}) {
  const clear = () => $("#toast").replaceChildren();
  $("#toast").className = fault ? "fault" : "";
  $("#toast").replaceChildren(text);
  clearTimeout(toastTimer);
  if (button) $("#toast").append(button, make("button", { onclick: clear, ariaLabel: "Close" }, "✕"));
  else toastTimer = setTimeout(clear, TOAST_MS);
}

/** A handler whose failure is shown. */
export const action = (run) => async (...given) => {
  try {
    await run(...given);
  } catch (error) {
    toast(error.message, { fault: true });
  }
};

/** Calls that come while `run` is at work become one more run, with the latest arguments. */
export function latest(run) {
  let waiting, busy;
  return action(async (...given) => {
    waiting = given;
    if (busy) return;
    busy = true;
    try {
      while (waiting) {
        [given, waiting] = [waiting, null];
        await run(...given);
      }
    } finally {
      busy = false;
    }
  });
}
