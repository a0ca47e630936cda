// Plays stretches of a session's audio. `onmove` gets the time and the utterance, or null at rest.
class Player {
  #utterance;
  #frame = 0;
  onmove = () => {};
  onmissing = () => {};

  // The first of the `sources` that opens is used.
  constructor(audio, sources) {
    this.audio = audio;
    audio.append(...sources.map((src) => Object.assign(element("source"), { src })));
    audio.lastElementChild.onerror = () => this.onmissing();
    audio.hidden = false;
    // A hidden tab gets no animation frames, and time updates alone would overshoot the end.
    audio.onplay = audio.onpause = audio.ontimeupdate = () => this.#follow();
    addEventListener("keydown", (event) => {
      if (event.key !== " " || audio.paused || event.target.matches("input, audio")) return;
      event.preventDefault();
      audio.pause();
    });
  }

  // Without an utterance, it plays on from `time`.
  play(utterance, time) {
    this.#utterance = utterance ?? undefined;
    this.audio.currentTime = utterance?.start ?? time;
    this.audio.play().catch(() => {}); // overtaken by another click, or missing
  }

  stop() {
    this.audio.pause();
  }

  #follow() {
    const { audio } = this;
    const [start, end] = [this.#utterance?.start, this.#utterance?.end];
    if (audio.currentTime >= end && audio.currentTime < end + 0.5) audio.pause();
    if (audio.paused || audio.currentTime > end || audio.currentTime < start - 0.1) this.#utterance = undefined;
    this.onmove(audio.paused ? null : audio.currentTime, this.#utterance);
    cancelAnimationFrame(this.#frame);
    if (!audio.paused) this.#frame = requestAnimationFrame(() => this.#follow());
  }
}
