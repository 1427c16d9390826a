// The microphone, as raw as the browser gives it. The server brings it to the model's rate.

import { call, sendSound, state, update } from "./link.js";

const PROCESSING = ["autoGainControl", "echoCancellation", "noiseSuppression", "voiceIsolation"];
const FAULTS = {
  NotAllowedError: "The browser may not use the microphone. Allow it beside the address, and try again.",
  NotFoundError: "This computer has no microphone. Plug one in, and try again.",
  NotReadableError: "Another program holds the microphone. Close that, and try again.",
};
let stream, context;

/** Gives whether it is on. The state's `microphone` is {asking}, {on, processed} or {fault}. */
export async function listen() {
  if (state.microphone?.on || state.microphone?.asking) return state.microphone.on;
  update({ microphone: { asking: true } });
  try {
    const audio = Object.fromEntries(PROCESSING.map((name) => [name, false]));
    stream = await navigator.mediaDevices.getUserMedia({ audio });
    const [track] = stream.getAudioTracks();
    track.onended = () => hush("The microphone was unplugged, or taken away.");
    context = new AudioContext();
    context.resume(); // some browsers start it suspended
    await context.audioWorklet.addModule(new URL("capture.js", import.meta.url));
    const mono = { channelCount: 1, channelCountMode: "explicit", numberOfOutputs: 0 };
    const capture = new AudioWorkletNode(context, "capture", mono);
    await call("listen", { rate: context.sampleRate });
    capture.port.onmessage = ({ data }) => sendSound(data);
    context.createMediaStreamSource(stream).connect(capture);
    update({ microphone: { on: true, processed: PROCESSING.some((name) => track.getSettings()[name]) } });
  } catch (error) {
    hush(FAULTS[error.name] ?? error.message);
  }
  return state.microphone.on;
}

export function hush(fault) {
  for (const track of stream?.getTracks() ?? []) track.stop();
  context?.close();
  stream = context = null;
  update({ microphone: { fault } });
  call("hush");
}
