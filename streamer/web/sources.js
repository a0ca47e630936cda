// What the live page can send. Each source has a `query`, and can `run` into a link and `stop`.
const FILE_PIECE = 1 << 18;
const FILE_EVENTS = "session.start,utterance,utterance.update,sound,summary,summary.estimate,alert,gap,warning,status";
const MICROPHONE_PROBLEMS = {
  NotAllowedError: "The microphone was refused. Allow it for this site, at the left of the address bar, and press Start again.",
  NotFoundError: "No microphone was found. Plug one in and press Start again, or open a file.",
  NotReadableError: "The microphone cannot be read. Close any program that holds it, and press Start again.",
};
const INSECURE = "Browsers allow the microphone only on https or localhost. Serve with --tls-cert, or open a file.";
const MICROPHONE_LOST = "The microphone was lost. Plug it in again, and press Start.";

class Microphone {
  status = "Listening.";

  static async open() {
    if (!isSecureContext) throw new Problem("microphone", INSECURE);
    const source = new Microphone();
    try {
      // The browser's own processing would flatten the very things that are measured.
      const audio = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
      source.stream = await navigator.mediaDevices.getUserMedia({ audio });
      source.context = new AudioContext();
      await source.context.audioWorklet.addModule("capture.js");
    } catch ({ name, message }) {
      source.stop();
      await askAccess(); // the server may be the cause
      throw new Problem("microphone", MICROPHONE_PROBLEMS[name] ?? `The microphone failed: ${message}`);
    }
    source.query = { rate: source.context.sampleRate, format: "f32le" };
    return source;
  }

  run(link) {
    const mono = { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" };
    this.capture = new AudioWorkletNode(this.context, "capture", mono);
    this.capture.port.onmessage = ({ data }) => link.send(data);
    this.context.createMediaStreamSource(this.stream).connect(this.capture);
    return new Promise((resolve) => {
      this.onstop = resolve;
      this.stream.getAudioTracks()[0].onended = () => {
        this.problem = new Problem("microphone", MICROPHONE_LOST);
        this.stop();
      };
    });
  }

  stop() {
    if (this.capture) this.capture.port.onmessage = null;
    this.stream?.getTracks().forEach((track) => track.stop());
    this.context?.close();
    this.context = null;
    this.onstop?.();
  }
}

class DroppedFile {
  #isStopped = false;

  constructor(file) {
    this.file = file;
    this.status = `Analysing ${file.name}…`;
    this.query = { format: "auto", name: [...file.name].slice(-64).join(""), types: FILE_EVENTS };
  }

  async run(link) {
    for (let sent = 0; sent < this.file.size && link.isOpen && !this.#isStopped; ) {
      if (link.socket.bufferedAmount > FILE_PIECE) {
        await new Promise((resolve) => setTimeout(resolve, 10));
        continue;
      }
      try {
        link.send(await this.file.slice(sent, (sent += FILE_PIECE)).arrayBuffer());
      } catch {
        this.problem = new Problem("file", `${this.file.name} cannot be read. Drop one audio or video file.`);
        return;
      }
    }
  }

  stop() {
    this.#isStopped = true;
  }
}
