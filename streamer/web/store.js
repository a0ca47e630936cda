// The one reducer of events. Sessions lie end to end on one axis, so a new one wipes nothing:
// `from` and `to` are places on that axis, while `start`, `end` and `at` stay the session's own.
const SESSION_SPACING = 10;
const PRIVATE = "This session is private: no words were recognised, and any kept audio is masked.";
const ENDINGS = new Map(Object.entries({
  failed: "The session failed before its end.",
  refused: "The session failed before its end.",
  cut_short: "The session was cut short.",
  disconnected: "The sender's connection broke before the end.",
  shutdown: "The server was stopped during the session.",
}));

class Store {
  utterances = new Map();
  moments = []; // markers, laughs, gaps and alerts
  notices = new Map();
  speakers = [];
  sessions = [];
  summary = { speakers: [] };
  changed = new Set(); // utterances that have not been drawn
  now = 0;
  level = null;
  playback = null;
  running = false;
  isOver = false; // by its own `session.end`
  recording = false;
  paused = false;
  onchange = () => {};

  get session() {
    return this.sessions.at(-1);
  }

  colourOf(speaker) {
    return SPEAKER_COLOURS[this.speakers.indexOf(speaker) % SPEAKER_COLOURS.length] ?? AXIS_COLOUR;
  }

  ownTime(place) {
    return place - (this.sessions.findLast(({ offset }) => offset <= place)?.offset ?? 0);
  }

  take(event) {
    const isOther = event.session && event.session !== this.session?.id;
    if (isOther && this.running) return; // one of a server's other streams
    if (isOther || event.type === "session.start") this.#begin(event);
    this.running ||= Boolean(event.session) && !this.isOver; // it is back, after a halt
    const offset = this.session?.offset ?? 0;
    const placed = { ...event, from: offset + (event.start ?? event.at), to: offset + (event.end ?? event.at) };
    if (placed.to > this.now) this.now = placed.to;
    this.#reducers[event.type]?.(placed);
    this.onchange();
  }

  // For when no more will come, with or without a `session.end`.
  halt() {
    Object.assign(this, { running: false, level: null });
    this.moments.filter((each) => each.active).forEach((alert) => this.#endAlert(alert));
    this.onchange();
  }

  #begin({ session: id, source, time, recording, settings }) {
    if (id === this.session?.id) { // a replay starts again after a jump
      this.now = this.sessions.pop().offset;
      this.moments = this.moments.filter(({ session }) => session !== id);
      for (const [key, each] of this.utterances) if (each.session === id) this.#keep(key, null);
    }
    const offset = Math.ceil(this.now / SESSION_SPACING) * SESSION_SPACING;
    this.sessions.push({ id, source, time, offset });
    Object.assign(this, { now: offset, isOver: false, recording, paused: false, summary: { speakers: [] } });
    this.notices.clear();
    if (settings?.private) this.notices.set("private", { kind: "info", message: PRIVATE });
  }

  #keep(key, utterance) {
    if (utterance) this.utterances.set(key, utterance);
    else this.utterances.delete(key);
    this.changed.add(key);
  }

  #scored(event) {
    const [key, isFinal] = [`${event.session} ${event.id}`, event.type !== "estimate"];
    const speaker = event.speaker ?? (isFinal ? `S${event.channel + 1}` : "");
    if (isFinal && !this.speakers.includes(speaker)) this.speakers.push(speaker);
    this.#keep(key, { ...event, key, speaker, isFinal });
    this.notices.delete("device_back");
  }

  #alert(event) {
    const isSame = ({ active, rule, speaker }) => active && rule === event.rule && speaker === event.speaker;
    if (event.active) this.moments.push({ ...event, from: this.session.offset + event.since });
    else this.#endAlert(this.moments.findLast(isSame) ?? {}, event.to);
  }

  #endAlert(alert, to = this.now) {
    Object.assign(alert, { active: false, to });
  }

  #end({ reason, duration, utterances }) {
    this.now = Math.max(this.now, this.session.offset + duration);
    if (ENDINGS.has(reason)) this.notices.set("ending", { kind: "error", message: ENDINGS.get(reason) });
    if (!utterances) this.notices.set("empty", { kind: "info", message: "No speech was heard." });
    this.isOver = true;
    this.halt();
  }

  #reducers = {
    "level": (event) => (this.level = event),
    "estimate": (event) => this.#scored(event),
    "utterance": (event) => this.#scored(event),
    "utterance.update": (event) => this.#scored(event),
    "sound": (event) => this.moments.push(event),
    "gap": (event) => this.moments.push(event),
    "marker": (event) => this.moments.push({ ...event, number: 1 + this.moments.filter((m) => m.number).length }),
    "alert": (event) => this.#alert(event),
    "summary": (event) => (this.summary = event),
    "summary.estimate": (event) => (this.summary = event),
    "warning": ({ code, message }) => this.notices.set(code, { kind: "warning", message }),
    "warning.end": ({ code }) => this.notices.delete(code),
    "error": ({ code, message }) => this.notices.set(code, { kind: "error", message }),
    "status": ({ paused, recording }) => Object.assign(this, { paused, recording, level: null }),
    "playback": (event) => Object.assign(this, { playback: event, now: event.to, recording: false }),
    "session.end": (event) => this.#end(event),
  };
}
