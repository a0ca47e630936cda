// Sends raw 16 kHz, 16-bit mono PCM from stdin to `affect serve`, and prints the utterances.
// Needs Node 22, or Node 20 with --experimental-websocket.
//
//   ffmpeg -i talk.m4a -ar 16000 -ac 1 -f s16le - | AFFECT_TOKEN=... node demos/stream.mjs

import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";

const url = new URL("/stream", process.argv[2] ?? "ws://127.0.0.1:8765");
url.searchParams.set("token", process.env.AFFECT_TOKEN ?? "");
url.searchParams.set("types", "utterance,utterance.update");

const socket = new WebSocket(url);
socket.onerror = () => {
  console.error(`Cannot stream to ${url.origin}. Is the server running, and AFFECT_TOKEN right?`);
  process.exit(1);
};
socket.onclose = ({ code }) => process.exit(code === 1000 ? 0 : 1);
socket.onmessage = ({ data }) => {
  const event = JSON.parse(data);
  if (event.type === "error") console.error(event.message);
  if (event.type.startsWith("utterance") && event.words_status !== "pending") {
    console.log(event.valence, event.arousal, event.emotion, event.text);
  }
};

await once(socket, "open");
for await (const chunk of process.stdin) {
  socket.send(chunk);
  while (socket.bufferedAmount > 1 << 20) await sleep(20); // the server slows a fast sender
}
socket.send(JSON.stringify({ type: "end" }));
