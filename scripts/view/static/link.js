// The connection to the server, and the state that it keeps up to date.

export const state = {};

const socket = new WebSocket(new URL("socket", document.baseURI.replace(/^http/, "ws")));
const replies = new Map();
const watchers = [];
let calls = 0;

/** Run `show` now, and whenever one of these parts of the state changes. */
export function watch(topics, show) {
  watchers.push({ topics, show });
  show();
}

/** Change the state. The page's own parts are `closed`, `microphone` and `picture`. */
export function update(news) {
  Object.assign(state, news);
  for (const { topics, show } of watchers) if (topics.some((topic) => topic in news)) show();
}

export function call(name, given = {}) {
  return new Promise((resolve, reject) => {
    if (state.closed) return;
    replies.set(++calls, { resolve, reject });
    socket.send(JSON.stringify({ number: calls, call: name, given }));
  });
}

export function sendSound(floats) {
  if (!state.closed) socket.send(floats);
}

/** Settles with the first state, or when there will be none. */
export const connected = new Promise((ready) => {
  socket.onmessage = ({ data }) => {
    const { news, number, result, error } = JSON.parse(data);
    if (news) return ready(update(news));
    const { resolve, reject } = replies.get(number);
    replies.delete(number);
    if (error) reject(new Error(error));
    else resolve(result);
  };
  socket.onclose = () => ready(update({ closed: true }));
});
