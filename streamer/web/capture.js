// Gathers the microphone's samples into messages of about 20 ms.
class Capture extends AudioWorkletProcessor {
  block = new Float32Array(1024);
  filled = 0;

  process([[samples]]) {
    for (const sample of samples ?? []) {
      this.block[this.filled++] = sample;
      if (this.filled === this.block.length) {
        this.port.postMessage(this.block);
        this.filled = 0;
      }
    }
    return true;
  }
}

registerProcessor("capture", Capture);
