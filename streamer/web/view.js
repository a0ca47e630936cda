// Drawing utterances: shared by the live page and the session report.
const EMOTION_COLOURS = {
  anger: "#d9403a", happiness: "#2a9d5c", sadness: "#3d74d6", fear: "#9b55c9", disgust: "#b8860b",
};
const RATING_COLOURS = { valence: "#1f9a8a", arousal: "#e07a1f" };
const TIMELINE_MARGIN = 34;

const emotionColour = (emotion) =>
  Object.hasOwn(EMOTION_COLOURS, emotion) ? EMOTION_COLOURS[emotion] : "#8a91a3";
const signed = (value) => (value == null ? "?" : (value < 0 ? "" : "+") + value.toFixed(2));

function clock(seconds) {
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  const two = (number) => String(Math.floor(number)).padStart(2, "0");
  return `${hours ? `${hours}:` : ""}${two(minutes)}:${two(seconds % 60)}`;
}

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function prepare(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const pen = canvas.getContext("2d");
  const style = getComputedStyle(canvas);
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  return { pen, width, height, faint: style.getPropertyValue("--faint"), line: style.getPropertyValue("--line") };
}

// With `trail`, older utterances fade and the newest is large.
function drawPlane(canvas, utterances, trail = false) {
  const { pen, width, height, faint, line } = prepare(canvas);
  pen.fillStyle = line;
  pen.fillRect(0, height / 2, width, 1);
  pen.fillRect(width / 2, 0, 1, height);
  pen.fillStyle = faint;
  for (const [align, x, top, middle, bottom] of [
    ["left", 0, "tense", "unpleasant", "gloomy"], ["right", width, "excited", "pleasant", "relaxed"],
  ]) {
    pen.textAlign = align;
    pen.fillText(top, x, 8);
    pen.fillText(middle, x, height / 2 + 11);
    pen.fillText(bottom, x, height - 8);
  }
  const many = utterances.length > 500;
  utterances.forEach(({ valence, arousal, emotion }, index) => {
    const newest = trail && index === utterances.length - 1;
    const [x, y] = [width / 2 + valence * (width / 2 - 10), height / 2 - arousal * (height / 2 - 10)];
    pen.globalAlpha = trail ? (index + 1) / utterances.length : many ? 0.3 : 0.75;
    pen.fillStyle = emotionColour(emotion);
    pen.beginPath();
    pen.arc(x, y, newest ? 9 : many ? 2 : 5, 0, 2 * Math.PI);
    pen.fill();
  });
}

// Each utterance is a line at its score, inside a band for its interval.
function drawTimeline(canvas, utterances, from, to, { markers = [], gaps = [], cursor = null } = {}) {
  const { pen, width, height, faint, line } = prepare(canvas);
  const x = (time) => TIMELINE_MARGIN + Math.max(0, (time - from) / (to - from)) * (width - TIMELINE_MARGIN);
  const bottom = height - 20;
  const wanted = (to - from) / (width / 110);
  const tick = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600].find((step) => step >= wanted) ?? Math.ceil(wanted / 3600) * 3600;
  for (let time = Math.ceil(from / tick) * tick; time <= to; time += tick) {
    pen.fillStyle = line;
    pen.fillRect(x(time), 0, 1, bottom);
    pen.fillStyle = faint;
    pen.fillText(clock(time), x(time) + 3, height - 8);
  }
  pen.fillStyle = line;
  for (const { start, end } of gaps) pen.fillRect(x(start), 0, x(end) - x(start), bottom);

  const crowded = utterances.length > width / 2;
  Object.entries(RATING_COLOURS).forEach(([rating, colour], row) => {
    const y = (value) => (bottom / 2) * (row + 0.5 - 0.44 * value);
    pen.fillStyle = faint;
    pen.fillRect(TIMELINE_MARGIN, y(0), width, 0.6);
    for (const value of [1, 0, -1]) pen.fillText(value > 0 ? "+1" : value, 6, y(value));
    pen.fillStyle = colour;
    for (const each of utterances) {
      if (each[rating] == null) continue;
      const [low, high] = each[`${rating}_interval`] ?? [each[rating], each[rating]];
      const [left, span] = [x(each.start), Math.max(1, x(each.end) - x(each.start))];
      pen.globalAlpha = crowded ? 0.03 : 0.2;
      pen.fillRect(left, y(high), span, y(low) - y(high));
      pen.globalAlpha = crowded ? 0.45 : 1;
      pen.fillRect(left, y(each[rating]) - 1.25, span, 2.5);
    }
    pen.globalAlpha = 1;
    pen.fillText(rating, TIMELINE_MARGIN + 5, y(0.95));
  });

  pen.fillStyle = getComputedStyle(canvas).color;
  let free = 0;
  for (const { at, label } of markers.filter(({ at }) => from <= at && at <= to)) {
    pen.fillRect(x(at), 0, 1, bottom);
    if (x(at) < free) continue;
    pen.fillText(label.slice(0, 40), x(at) + 4, bottom / 2);
    free = x(at) + pen.measureText(label.slice(0, 40)).width + 10;
  }
  if (cursor !== null && cursor >= from) pen.fillRect(x(cursor) - 1, 0, 2, bottom);
}

// The edge shows the emotion; the background is green or red with the valence.
function transcriptRow(each, withSpeaker = false) {
  const row = element("div", "", each.type === "estimate" ? "row provisional" : "row");
  const said = element("span", each.text ?? "");
  if (each.quality.length && each.type !== "estimate") said.append(element("small", ` (${each.quality.join(", ")})`));
  row.append(
    element("span", clock(each.start) + (withSpeaker ? ` ${each.speaker ?? ""}` : ""), "faint"),
    element("span", `${signed(each.valence)} ${signed(each.arousal)}`),
    element("span", each.emotion ?? ""),
    said,
  );
  row.style.borderLeftColor = emotionColour(each.emotion);
  row.style.background = `rgb(${each.valence > 0 ? "42 157 92" : "217 64 58"} / ${Math.abs(each.valence ?? 0) * 0.3})`;
  return row;
}
