const $ = (id) => document.getElementById(id);
const session = JSON.parse($("session").textContent);
const duration = Math.max(1, session.duration);
const ROWS_AT_ONCE = 200;

let [from, to] = [0, duration];
let shown = [];
let stopAt = Infinity;
let drawing = false;

const seconds = (utterances) => utterances.reduce((sum, { start, end }) => sum + end - start, 0);

function drawOverTime() {
  const cursor = $("audio").paused ? null : $("audio").currentTime;
  drawTimeline($("timeline"), shown, from, to, { markers: session.markers, gaps: session.gaps, cursor });
}

function play(start, end) {
  if (!session.audio) return;
  [$("audio").currentTime, stopAt] = [start, end];
  $("audio").play();
}

// Rows are added as the reader scrolls, so that ten hours open as fast as ten minutes.
function addRows() {
  const first = $("transcript").childElementCount;
  for (const each of shown.slice(first, first + ROWS_AT_ONCE)) {
    const row = transcriptRow(each, session.several);
    row.onclick = () => play(each.start, each.end);
    $("transcript").append(row);
  }
}

function drawEmotions() {
  const totals = new Map();
  for (const { emotion, start, end } of shown) {
    if (emotion) totals.set(emotion, (totals.get(emotion) ?? 0) + end - start);
  }
  const all = seconds(shown);
  $("emotions").replaceChildren(...[...totals].sort((a, b) => b[1] - a[1]).map(([emotion, time]) => {
    const [row, bar] = [element("div", "", "share"), element("div", "")];
    Object.assign(bar.style, { width: `${(100 * time) / all}%`, background: emotionColour(emotion) });
    row.append(element("span", emotion), bar, element("span", `${clock(time)} (${Math.round((100 * time) / all)}%)`, "faint"));
    return row;
  }));
}

function drawSummary({ speakers, synchrony }) {
  const rating = (course) => course && `${signed(course.mean)} ± ${course.spread.toFixed(2)}`;
  const columns = {
    "speaker": (each) => each.speaker,
    "talk": (each) => `${clock(each.talk_seconds)} (${Math.round(100 * each.share)}%)`,
    "turns": (each) => each.turns,
    "response gap, s": (each) => each.response_gap,
    "overlaps": (each) => each.overlaps,
    "laughs": (each) => each.laughs,
    "syllables/s": (each) => each.speaking_rate,
    "range, semitones": (each) => each.pitch_range_semitones,
    "valence": (each) => rating(each.valence),
    "arousal": (each) => rating(each.arousal),
  };
  $("speakers").insertRow().append(...Object.keys(columns).map((name) => element("th", name)));
  for (const each of speakers) {
    $("speakers").insertRow().append(...Object.values(columns).map((cell) => element("td", cell(each) ?? "-")));
  }
  for (const pair of synchrony) {
    for (const name of ["valence", "arousal"].filter((name) => pair[name])) {
      const { r, shuffled_95 } = pair[name];
      $("synchrony").append(element("div",
        `${pair.follower} follows ${pair.leader} in ${name}: r ${signed(r)} over ${pair.exchanges} turns; ` +
        `shuffled turns stay below ${signed(shuffled_95)} 95% of the time.`));
    }
  }
}

function draw() {
  drawing = false;
  shown = session.utterances.filter(({ start, end }) => end >= from && start <= to);
  $("range").textContent = `${clock(from)} to ${clock(to)}`;
  drawOverTime();
  drawPlane($("plane"), shown);
  drawEmotions();
  $("transcript").replaceChildren();
  addRows();
}

function show(start, span) {
  from = Math.min(Math.max(0, start), duration - span);
  to = from + span;
  if (!drawing) requestAnimationFrame(draw);
  drawing = true;
}

function zoom(factor, around = (from + to) / 2) {
  const span = Math.min(duration, Math.max(2, (to - from) * factor));
  show(around - ((around - from) * span) / (to - from), span);
}

const secondsPerPixel = () => (to - from) / ($("timeline").clientWidth - TIMELINE_MARGIN);
const timeAt = ({ offsetX }) => from + (offsetX - TIMELINE_MARGIN) * secondsPerPixel();

let dragged = 0;
$("timeline").onwheel = (event) => {
  event.preventDefault();
  zoom(Math.exp(Math.sign(event.deltaY) * 0.25), timeAt(event));
};
$("timeline").onpointerdown = () => (dragged = 0);
$("timeline").onpointermove = ({ buttons, movementX }) => {
  if (!buttons) return;
  dragged += Math.abs(movementX);
  show(from - movementX * secondsPerPixel(), to - from);
};
$("timeline").onclick = (event) => dragged < 4 && play(Math.max(0, timeAt(event)), Infinity);
$("zoom-in").onclick = () => zoom(0.4);
$("zoom-out").onclick = () => zoom(2.5);
$("whole").onclick = () => show(0, duration);
$("transcript").onscroll = ({ target }) => target.scrollTop + 2 * target.clientHeight > target.scrollHeight && addRows();
$("audio").ontimeupdate = ({ target }) => {
  if (target.currentTime >= stopAt) target.pause();
  drawOverTime();
};
addEventListener("resize", draw);

$("title").textContent = session.source;
$("summary").textContent = `${session.started.slice(0, 19).replace("T", " ")} UTC · ${clock(session.duration)} long · ` +
  `${session.utterances.length} utterances · ${clock(seconds(session.utterances))} of speech`;
$("details").textContent = session.details;
drawSummary(session.summary);
if (session.audio) {
  Object.assign($("audio"), { src: session.audio, controls: true });
  $("audio").onerror = () => ($("hint").textContent = "The audio was not found. Make the report again beside its session.");
  $("hint").textContent = "Click a line, or the timeline, to play it.";
  $("transcript").className = "playable";
}
draw();
