// The view of a store: which stretch is shown, and drawing all its parts.
const SHORTEST_SPAN = 2;

class View {
  #span;
  #end = null; // null follows the newest
  #isDue = false;
  #playing = null;
  #drawn = { summary: null, moments: "" };
  onpick = () => {};

  // Without a `span` it shows everything. A live view is never shorter than `leastLength`.
  constructor(store, { span = Infinity, leastLength = SHORTEST_SPAN } = {}) {
    Object.assign(this, { store, leastLength });
    this.#span = span;
    this.timeline = new Timeline($("timeline"), store);
    this.plane = new Plane($("plane"), store);
    this.transcript = new Transcript(store);
    store.onchange = () => this.invalidate();
    this.#listenForPicks();
    this.#listenForMoves();
    for (const id of ["search", "speaker", "emotion"]) {
      $(id).oninput = () => (this.transcript.applyFilter(), this.invalidate());
    }
    addEventListener("keydown", (event) => {
      if (event.key === "/" && !event.target.matches("input")) event.preventDefault(), $("search").focus();
    });
    addEventListener("resize", () => this.invalidate());
  }

  get #length() {
    return Math.max(this.leastLength, this.store.now);
  }

  get range() {
    const span = Math.min(this.#span, this.#length);
    const to = clamp(this.#end ?? this.store.now, span, this.#length);
    return [to - span, to];
  }

  follow(span) {
    [this.#span, this.#end] = [span, null];
  }

  show(from, span) {
    this.#span = span >= this.#length ? Infinity : Math.max(SHORTEST_SPAN, span);
    this.#end = from + this.#span < this.store.now ? from + this.#span : null;
    this.invalidate();
  }

  invalidate() {
    if (!this.#isDue) requestAnimationFrame(() => this.draw());
    this.#isDue = true;
  }

  utteranceAt(time) {
    return [...this.store.utterances.values()].findLast(({ from, to }) => from <= time && time < to);
  }

  showPlaying(time, utterance = time === null ? null : this.utteranceAt(time)) {
    this.timeline.showPlayhead(time);
    if (utterance === this.#playing) return;
    this.#playing = utterance;
    this.transcript.showPlaying(utterance);
    this.invalidate();
  }

  draw() {
    this.#isDue = false;
    const { store, range: [from, to] } = this;
    const all = [...store.utterances.values()];
    const passing = all.filter(this.transcript.filter);
    const shown = passing.filter((each) => each.to > from && each.from < to);
    this.timeline.draw(passing, from, to);
    this.plane.draw(shown, { trail: store.running, current: this.#playing ?? undefined });
    this.transcript.update();
    setText($("range"), `${clock(store.ownTime(from))} to ${clock(store.ownTime(to))}`);
    setText($("matches"), passing.length < all.length ? `${passing.length} of ${all.length}` : "");
    setChildren($("notices"), noticeItems(store));
    setChildren($("emotions"), emotionShares(shown, from, to));
    setChildren($("key"), store.speakers.map((name) => named("b", name, store.colourOf(name))));
    this.#drawLists();
    this.ondraw?.(all);
  }

  #drawLists() {
    const { store, store: { summary } } = this;
    const drawn = { summary, moments: `${store.sessions.length} ${store.moments.length}` };
    if (drawn.summary !== this.#drawn.summary) {
      const cards = summary.speakers.map((each) => speakerCard(each, store.colourOf(each.speaker)));
      setChildren($("speakers"), cards.length ? cards : [element("p", "faint", "No one has spoken.")]);
      setChildren($("synchrony"), synchronyLines(summary));
    }
    if (drawn.moments !== this.#drawn.moments) {
      setChildren($("moments"), momentItems(store));
      $("moments-heading").hidden = !$("moments").children.length;
    }
    this.#drawn = drawn;
  }

  #listenForPicks() {
    const pick = (utterance, time) => {
      if (utterance) this.transcript.reveal(utterance);
      if (utterance || time !== undefined) this.onpick(utterance, time);
    };
    this.transcript.onpick = pick;
    this.timeline.onpick = (time) => pick(this.utteranceAt(time), time);
    $("plane").onclick = (event) => pick(this.plane.utteranceAt(event));
    $("moments").onclick = ({ target }) => {
      if (!target.matches("button")) return;
      const [time, [from, to]] = [Number(target.value), this.range];
      if (time < from || time > to) this.show(time - (to - from) / 2, to - from);
      const next = [...this.store.utterances.values()].find((each) => each.to > time);
      if (next) this.transcript.reveal(next);
      this.onpick(null, time);
    };
  }

  #zoom(factor, around) {
    const [from, to] = this.range;
    const isFollowing = this.store.running && this.#end === null;
    const centre = around ?? (isFollowing ? to : (from + to) / 2);
    const span = Math.max(SHORTEST_SPAN, (to - from) * factor);
    this.show(centre - ((centre - from) * span) / (to - from), span);
  }

  #move(share) {
    const [from, to] = this.range;
    this.show(from + share * (to - from), to - from);
  }

  #listenForMoves() {
    const moves = [
      ["earlier", ["ArrowLeft"], () => this.#move(-0.4)],
      ["later", ["ArrowRight"], () => this.#move(0.4)],
      ["zoom-in", ["+", "="], () => this.#zoom(0.4)],
      ["zoom-out", ["-"], () => this.#zoom(2.5)],
      ["whole", ["0"], () => this.show(0, Infinity)],
    ];
    for (const [id, , move] of moves) $(id).onclick = move;
    $("timeline").onkeydown = (event) => {
      const [, , move] = moves.find(([, keys]) => keys.includes(event.key)) ?? [];
      if (move && !event.ctrlKey && !event.metaKey) event.preventDefault(), move();
    };
    $("timeline").onwheel = (event) => {
      if (event.ctrlKey || event.metaKey) {
        this.#zoom(Math.exp(clamp(event.deltaY, -40, 40) / 120), this.timeline.timeAt(event));
      } else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
        this.#move(event.deltaX / $("timeline").clientWidth);
      } else {
        return; // the page scrolls
      }
      event.preventDefault();
    };
    this.timeline.onselect = (from, to) => this.show(from, to - from);
  }
}

function factsOf({ now, session }, utterances, started = session?.time) {
  return [
    started && `${started.slice(0, 19).replace("T", " ")} UTC`,
    `${clock(now - (session?.offset ?? 0))} long`,
    counted(utterances.length, "utterance"),
    `${clock(sum(utterances.map(({ start, end }) => end - start)))} of speech`,
  ].filter(Boolean).join(" · ");
}
