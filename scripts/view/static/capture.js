// Runs on the browser's audio thread, and hands the microphone to the page in blocks.

const BLOCK = 1024; // about 20 ms

registerProcessor("capture", class extends AudioWorkletProcessor {
  block = new Float32Array(BLOCK);
  filled = 0;

  process([[sound = []]]) {
    for (const reading of sound) {
      this.block[this.filled++] = reading;
      if (this.filled < BLOCK) continue;
      this.port.postMessage(this.block);
      this.filled = 0;
    }
    return true;
  }
});
