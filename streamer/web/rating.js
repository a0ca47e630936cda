// Rating by ear: no scores in sight, a random order, and a manifest for `affect train`.
const STEPS = [1, 2, 3, 4, 5, 6, 7, 8, 9];
const RATING_COLUMNS = ["path", "speaker", "start", "end", ...RATINGS, "scale"];

function shuffled(items) {
  return items.map((item) => [Math.random(), item]).sort(([a], [b]) => a - b).map(([, item]) => item);
}

// The CSV lands among the downloads, so its path must be absolute. The page itself holds no such
// path, and the system resolves any ".." that follows a symbolic link.
function pathBesidePage(relative) {
  if (location.protocol !== "file:" || /^\w:/.test(relative)) return relative;
  const folder = decodeURIComponent(location.pathname).replace(/[^/]*$/, "").replace(/^\/(?=\w:)/, "");
  return `${location.host && `//${location.host}`}${folder}${relative}`;
}

class Rating {
  #position = 0;
  #isSaved = true;

  constructor(store, player, path) {
    Object.assign(this, { store, player, path });
    this.items = shuffled([...store.utterances.values()]).map((utterance) => ({ utterance }));
    for (const rating of RATINGS) {
      const button = (step) => Object.assign(element("button", "", step), { onclick: () => this.#give(rating, step) });
      $(`rate-${rating}`).append(...STEPS.map(button));
    }
    $("rate").hidden = false;
    $("rate").onclick = () => (this.#open(true), this.#go(0));
    $("rate-leave").onclick = () => this.#open(false);
    $("rate-save").onclick = () => this.#save();
    for (const [id, step] of Object.entries({ back: -1, again: 0, skip: 1 })) $(`rate-${id}`).onclick = () => this.#go(step);
    addEventListener("keydown", (event) => $("rating").hidden || this.#press(event));
    addEventListener("beforeunload", (event) => this.#isSaved || event.preventDefault());
  }

  get #rated() {
    return this.items.filter((item) => RATINGS.some((rating) => item[rating]));
  }

  #open(isOpen) {
    document.body.classList.toggle("rating", isOpen);
    $("rating").hidden = !isOpen;
    this.player.stop();
    this.store.onchange();
  }

  #press({ key, repeat, ctrlKey, metaKey }) {
    if (repeat || ctrlKey || metaKey) return;
    const step = { ArrowLeft: -1, r: 0, R: 0, ArrowRight: 1 }[key];
    if (step !== undefined) this.#go(step);
    if (STEPS.includes(Number(key))) this.#give(RATINGS.find((rating) => !this.given.has(rating)), Number(key));
  }

  #give(rating, step) {
    const item = this.items[this.#position];
    if (!item) return;
    [item[rating], this.#isSaved] = [step, false];
    if (this.given.add(rating).size === RATINGS.length) this.#go(1);
    else this.#draw();
  }

  #go(step) {
    this.#position = clamp(this.#position + step, 0, this.items.length);
    if (step || !this.given) this.given = new Set();
    const item = this.items[this.#position];
    if (item) this.player.play(item.utterance);
    else this.player.stop();
    this.#draw();
  }

  #draw() {
    const [item, rated] = [this.items[this.#position], this.#rated.length];
    const place = item ? `${this.#position + 1} of ${this.items.length}` : "That was the last";
    setText($("rated"), `${place}; ${rated} rated`);
    $("rate-save").disabled = !rated;
    for (const rating of RATINGS) {
      $(`rate-${rating}`).disabled = !item;
      $(`rate-${rating}`).querySelectorAll("button").forEach((button, index) => {
        button.ariaPressed = item?.[rating] === STEPS[index];
      });
    }
  }

  #save() {
    const { source, id } = this.store.session;
    const rows = this.#rated.map(({ utterance: { start, end, speaker }, ...ratings }) => ({
      path: pathBesidePage(this.path),
      speaker: /^S\d+$/.test(speaker) ? `${speaker} of ${id.slice(0, 8)}` : speaker, // another's S1 is not ours
      start, end, ...ratings,
      scale: `${STEPS[0]} to ${STEPS.at(-1)}`,
    }));
    saveCsv(`ratings-${source.replace(/\.\w+$/, "")}.csv`, RATING_COLUMNS, rows.sort((a, b) => a.start - b.start));
    this.#isSaved = true;
  }
}
