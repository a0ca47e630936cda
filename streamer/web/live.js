// The live page. It sends a microphone or a file to `affect serve`, and otherwise watches.
const FOLLOWED_SECONDS = 60;
const READY = "Press Start and say something, or drop an audio or video file here.";

const store = new Store();
const view = new View(store, { span: FOLLOWED_SECONDS, leastLength: 20 });
let service = {};
let source = null;
let isBusy = false;
let watching = new AbortController();

function tell(news) {
  const isProblem = news instanceof Error;
  setText($("status"), isProblem ? news.message : news);
  $("status").classList.toggle("problem", isProblem);
  $("login").hidden = !news.isAboutToken;
}

function showButtons(label, isEnabled) {
  Object.assign($("toggle"), { textContent: label, disabled: !isEnabled });
  $("choose").disabled = $("voices").disabled = isBusy;
}

async function send(open) {
  if (isBusy) return;
  isBusy = true;
  showButtons("Start", false);
  try {
    service = await askAccess(); // first, so that the microphone is neither blamed nor left on
    source = await open();
    const link = new Link("stream", { ...source.query, speakers: $("voices").value }, store);
    await link.opened;
    tell(source.status);
    showButtons("Stop", true);
    view.follow(source instanceof Microphone ? FOLLOWED_SECONDS : Infinity);
    source.run(link).then(() => link.send(JSON.stringify({ type: "end" })));
    await link.closed;
    tell(source.problem ?? (source instanceof Microphone ? "Stopped." : "Done."));
  } catch (problem) {
    store.notices.delete(problem.code); // or it would be said twice
    tell(problem);
  }
  source?.stop();
  [source, isBusy] = [null, false];
  store.halt();
  showButtons("Start", true);
}

async function connect() {
  watching.abort();
  const { signal } = (watching = new AbortController());
  try {
    service = await askAccess();
  } catch (problem) {
    if (signal.aborted) return;
    $("sending").hidden = false;
    return tell(problem);
  }
  if (signal.aborted) return;
  $("sending").hidden = !service.takes_streams || service.role === "watch" || Boolean(addressPart("stream"));
  if ($("sending").hidden) watch(store, signal, (problem) => tell(problem ?? ""));
  else if (!isBusy) tell(READY);
  view.invalidate();
}

function stateOf({ running, isOver, paused, playback }) {
  if (!running) return isOver ? "Ended" : "Cut off";
  if (playback) return playback.paused ? "Replay, paused" : `Replay ×${playback.speed}`;
  return paused ? "Paused" : "Live";
}

view.ondraw = (utterances) => {
  const { session, recording, running, level } = store;
  const kept = service.keeps_audio ? ", with the audio" : "";
  const own = utterances.filter((each) => each.session === session?.id);
  $("level").value = level?.level_db ?? -70;
  $("recording").hidden = !(running ? recording : service.recording && !$("sending").hidden);
  setText($("recording"), running ? `● Recording${kept}` : `This server records each session${kept}`);
  setText($("title"), session?.source?.split(/[/\\]/).at(-1).replace(/^stream-\w{8}$/, "") || "affect-streamer");
  setText($("facts"), session ? `${stateOf(store)} · ${factsOf(store, own)}` : "How speech sounds, as it is spoken");
  document.title = `${running && recording ? "● " : ""}${$("title").textContent} – live`;
};

$("toggle").onclick = ({ detail: clicks }) => {
  if (clicks > 1) return;
  if (!source) return send(Microphone.open);
  showButtons("Stop", false);
  source.stop();
};
$("choose").onclick = () => $("file").click();
$("file").onchange = ({ target }) => {
  const [file] = target.files;
  target.value = "";
  if (file) send(() => new DroppedFile(file));
};
$("login").onsubmit = (event) => {
  event.preventDefault();
  const parts = Object.entries({ token: $("token").value.trim(), stream: addressPart("stream") });
  location.hash = parts.filter(([, value]) => value).map(([k, v]) => `${k}=${encodeURIComponent(v)}`).join("&");
};
for (const type of ["dragover", "dragleave", "drop"]) {
  // Left to the browser, a drop would open the file in place of this page and its rows.
  addEventListener(type, (event) => {
    event.preventDefault();
    const [file, isWelcome] = [event.dataTransfer.files[0], !$("sending").hidden && !isBusy];
    document.body.classList.toggle("dropping", isWelcome && type === "dragover");
    if (isWelcome && type === "drop" && file) send(() => new DroppedFile(file));
  });
}
addEventListener("hashchange", connect);
connect();
view.draw();
