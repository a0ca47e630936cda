// Streams the microphone to /stream, and shows what comes back.
const $ = (id) => document.getElementById(id);
const SHOWN_SECONDS = 30;
const KEPT = 100;

const settings = new URLSearchParams(location.hash.slice(1));
$("token").value = settings.get("token") ?? "";
$("token").hidden = settings.has("token");

const utterances = new Map();
let now = 0;
let stop = null;

function draw() {
  const all = [...utterances.values()];
  const from = Math.max(0, now - SHOWN_SECONDS);
  drawPlane($("plane"), all.slice(-10), true);
  drawTimeline($("timeline"), all.filter(({ end }) => end > from), from, from + SHOWN_SECONDS);
}

function receive(event) {
  if (event.type === "level") {
    now = event.at;
    $("level").value = event.level_db;
  } else if (["estimate", "utterance", "utterance.update"].includes(event.type)) {
    utterances.set(event.id, event);
    utterances.delete(event.id - KEPT);
    const newestFirst = [...utterances.values()].reverse();
    const several = new Set(newestFirst.map(({ speaker }) => speaker).filter(Boolean)).size > 1;
    $("transcript").replaceChildren(...newestFirst.map((each) => transcriptRow(each, several)));
  } else if (event.message) {
    $("status").textContent = event.message;
  }
  draw();
}

async function start() {
  // The browser's own processing would flatten the very things that are measured.
  const microphone = await navigator.mediaDevices.getUserMedia({
    audio: { echoCancellation: false, noiseSuppression: false, autoGainControl: false },
  });
  const context = new AudioContext();
  await context.audioWorklet.addModule("capture.js");
  const capture = new AudioWorkletNode(context, "capture", { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" });

  const url = new URL("stream", location.href);
  url.protocol = url.protocol.replace("http", "ws");
  url.search = new URLSearchParams({ rate: context.sampleRate, format: "f32le", token: $("token").value });
  const socket = new WebSocket(url);
  const release = () => microphone.getTracks().forEach((track) => track.stop());
  socket.onmessage = ({ data }) => receive(JSON.parse(data));
  socket.onopen = () => {
    utterances.clear();
    $("transcript").replaceChildren();
    capture.port.onmessage = ({ data }) => socket.send(data);
    context.createMediaStreamSource(microphone).connect(capture);
    $("status").textContent = "Listening.";
    Object.assign($("toggle"), { textContent: "Stop", disabled: false });
    stop = () => {
      capture.port.onmessage = null;
      release();
      socket.send(JSON.stringify({ type: "end" }));
    };
  };
  socket.onclose = ({ code }) => {
    release();
    context.close();
    if (code === 1000) $("status").textContent = "Stopped.";
    else if (code === 1001 || code === 1006) $("status").textContent = "No connection. Is the server running, and the token right?";
    $("token").hidden &&= code === 1000;
    Object.assign($("toggle"), { textContent: "Start", disabled: false });
    stop = null;
  };
}

$("toggle").onclick = async () => {
  $("toggle").disabled = true;
  try {
    await (stop ?? start)();
  } catch (error) {
    $("status").textContent = isSecureContext ? `Cannot use the microphone: ${error.message}` : "Browsers only allow the microphone on https or localhost.";
    $("toggle").disabled = false;
  }
};
addEventListener("resize", draw);
draw();
