// A recorded session: its events go through the same store as live ones.
const AUDIO_MISSING = "The audio was not found. Make the report again, beside its session.";

const report = JSON.parse($("data").textContent);
const store = new Store();
report.events.forEach((event) => store.take(event));
store.now = report.duration;
store.halt();
const view = new View(store);

setText($("title"), store.session.source);
setText($("facts"), factsOf(store, [...store.utterances.values()], store.session.time ?? report.started));
setText($("methods").lastElementChild, report.methods);
$("methods").hidden = false;

if (report.audio.length) {
  const player = new Player($("audio"), report.audio);
  view.onpick = (utterance, time) => player.play(utterance, time);
  player.onmove = (time, utterance) => view.showPlaying(time, utterance);
  player.onmissing = () => {
    $("audio").hidden = $("rate").hidden = true;
    store.take({ type: "warning", code: "audio_missing", message: AUDIO_MISSING });
  };
  if (report.rated_path && store.utterances.size) new Rating(store, player, report.rated_path);
  document.body.classList.add("playable");
  setText($("hint"), "Click a line, a dot or the timeline to play it. Space stops it.");
} else {
  setText($("hint"), "This report has no sound. To play and rate, record with --keep-audio.");
}
view.draw();
