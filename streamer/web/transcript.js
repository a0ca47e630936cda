// A row for every utterance, which can be searched, filtered and walked by keyboard.
const STRONG_WORD = 0.4;
const LONG_LIST = 300;
const NOTABLE_SHIFT = 0.1;
const CSV_COLUMNS = `source session id speaker start end time valence arousal emotion
  voice_valence voice_arousal text quality`.split(/\s+/);

const searchable = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").replaceAll("’", "'").toLowerCase();

function markedWords({ text, words }) {
  const strong = (words ?? []).filter(({ valence }) => Math.abs(valence) >= STRONG_WORD);
  if (!strong.length) return text ? [text] : [];
  const valences = new Map(strong.map(({ word, valence }) => [searchable(word), valence]));
  return text.split(/([\p{L}\p{M}\p{N}'’-]+)/u).map((piece) => {
    const valence = valences.get(searchable(piece));
    if (!valence) return piece;
    return Object.assign(element("mark", valence > 0 ? "up" : "down", piece), { title: signed(valence) });
  });
}

function remarks({ isFinal, quality, words_status, valence, voice }) {
  const shift = valence - (voice?.valence ?? valence);
  const all = [
    Math.abs(shift) >= NOTABLE_SHIFT && `voice alone ${signed(voice.valence)}`,
    words_status === "failed" && "words failed",
    ...quality,
  ].filter(Boolean);
  return isFinal && all.length ? [" ", element("small", "", `(${all.join(", ")})`)] : [];
}

class Transcript {
  #rows = new Map();
  #choices = { speaker: new Set(), emotion: new Set() };
  #focused = null;
  #playing = null;
  onpick = () => {};

  constructor(store) {
    this.store = store;
    $("transcript").onclick = ({ target }) => getSelection().isCollapsed && this.#pick(target.closest(".row"));
    $("transcript").onkeydown = (event) => this.#press(event);
    $("transcript").addEventListener("focusin", ({ target }) => this.#makeTabStop(target));
    $("save").onclick = () => this.#save();
  }

  // A test of utterances, from the search box and the two lists.
  get filter() {
    const [speaker, emotion] = [$("speaker").value, $("emotion").value];
    const terms = searchable($("search").value).split(/\s+/).filter(Boolean);
    return (each) =>
      (!speaker || each.speaker === speaker) &&
      (!emotion || each.emotion === emotion) &&
      terms.every((term) => (each.searchable ??= searchable(each.text ?? "")).includes(term));
  }

  update() {
    const [{ changed, utterances, running }, scroller, passes] = [this.store, $("scroller"), this.filter];
    if (!changed.size) return;
    const isAtEnd = running && scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 60;
    for (const key of changed) {
      if (utterances.has(key)) this.#fill(utterances.get(key)).hidden = !passes(utterances.get(key));
      else this.#rows.get(key)?.remove(), this.#rows.delete(key);
    }
    changed.clear();
    scroller.classList.toggle("long", this.#rows.size > LONG_LIST);
    this.#keepTabStop();
    if (isAtEnd && getSelection().isCollapsed) scroller.scrollTop = scroller.scrollHeight;
  }

  applyFilter() {
    const passes = this.filter;
    for (const [key, row] of this.#rows) row.hidden = !passes(this.store.utterances.get(key));
    this.#keepTabStop();
  }

  // Scrolls the list, and leaves the page where it is.
  reveal({ key }) {
    const [row, list] = [this.#rows.get(key), $("scroller")];
    const [inner, outer] = [row.getBoundingClientRect(), list.getBoundingClientRect()];
    if (row.hidden || (inner.top > outer.top + 30 && inner.bottom < outer.bottom)) return;
    list.scrollTop += inner.top - outer.top - outer.height / 3;
  }

  showPlaying(utterance) {
    this.#playing?.classList.remove("playing");
    this.#playing?.removeAttribute("aria-current");
    this.#playing = this.#rows.get(utterance?.key);
    this.#playing?.classList.add("playing");
    this.#playing?.setAttribute("aria-current", "true");
    if (utterance) this.reveal(utterance);
  }

  #fill(each) {
    if (!this.#rows.has(each.key)) {
      const row = Object.assign(element("tr", "row"), { tabIndex: -1, role: "row", key: each.key });
      this.#rows.set(each.key, $("transcript").appendChild(row));
    }
    const row = this.#rows.get(each.key);
    row.classList.toggle("provisional", !each.isFinal);
    setChildren(row, [
      element("td", "faint", clock(each.start)),
      element("td", "faint utc", each.time?.slice(11, 19) ?? ""),
      named("td", each.speaker, this.store.colourOf(each.speaker)),
      ...RATINGS.map((rating) => score("td", rating, each[rating])),
      named("td", each.emotion ?? "", emotionColour(each.emotion)),
      element("td", "words", ...markedWords(each), ...remarks(each)),
    ]);
    if (each.time) $("scroller").classList.add("timed");
    for (const [name, listed] of Object.entries(this.#choices)) {
      if (!each.isFinal || !each[name] || listed.has(each[name])) continue;
      listed.add(each[name]);
      $(name).add(new Option(each[name], each[name]));
    }
    return row;
  }

  #pick(row) {
    if (row) this.onpick(this.store.utterances.get(row.key));
  }

  #makeTabStop(row) {
    if (this.#focused) this.#focused.tabIndex = -1;
    this.#focused = row;
    if (row) row.tabIndex = 0;
  }

  #keepTabStop() {
    if (this.#focused?.isConnected && !this.#focused.hidden) return;
    this.#makeTabStop($("transcript").querySelector(".row:not([hidden])"));
  }

  #press(event) {
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10, End: Infinity, Home: -Infinity }[event.key];
    if (event.key === "Enter") this.#pick(event.target);
    if (!step) return;
    const rows = [...this.#rows.values()].filter((row) => !row.hidden);
    rows[clamp(rows.indexOf(event.target) + step, 0, rows.length - 1)].focus();
    event.preventDefault();
  }

  #save() {
    const rows = [...this.store.utterances.values()].filter(({ isFinal }) => isFinal).map((each) => ({
      ...each,
      source: this.store.sessions.find(({ id }) => id === each.session)?.source,
      voice_valence: each.voice?.valence,
      voice_arousal: each.voice?.arousal,
      quality: each.quality.join(" "),
    }));
    saveCsv("utterances.csv", CSV_COLUMNS, rows);
  }
}
