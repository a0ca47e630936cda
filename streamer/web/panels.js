// The parts of the view that are lists: each function gives the children of one.
const shareBar = (share, colour) => styled(element("div", "bar"), { share: percent(share), colour });
const named = (tag, name, colour) => styled(element(tag, "dot", name), { colour });
const alertText = ({ speaker, rule, value }) => `Alert for ${speaker}: ${rule} (mean ${value.toFixed(2)})`;

function noticeItems({ notices, moments }) {
  return [
    ...[...notices.values()].map(({ kind, message }) => element("li", kind, message)),
    ...moments.filter(({ active }) => active).map((alert) => element("li", "alert", alertText(alert))),
  ];
}

function emotionShares(utterances, from, to) {
  const totals = new Map();
  for (const each of utterances) {
    const seconds = Math.min(each.to, to) - Math.max(each.from, from);
    if (each.emotion && seconds > 0) totals.set(each.emotion, (totals.get(each.emotion) ?? 0) + seconds);
  }
  const all = sum([...totals.values()]);
  return [...totals].sort((a, b) => b[1] - a[1]).map(([emotion, seconds]) => element(
    "div", "share",
    element("span", "", emotion),
    shareBar(seconds / all, emotionColour(emotion)),
    element("span", "faint", `${clock(Math.round(seconds))} (${percent(seconds / all)})`),
  ));
}

function speakerCard(each, colour) {
  const fact = (name, value) => element("div", "", element("dt", "", name), value);
  const course = (rating) => {
    const { mean, spread } = each[rating];
    return fact(rating, score("dd", rating, mean, `${signed(mean)} ± ${spread.toFixed(2)}`));
  };
  const number = (value, unit) => (value == null ? "–" : `${value.toFixed(1)} ${unit}`);
  const facts = {
    "turns": each.turns,
    "answers after": number(each.response_gap, "s"),
    "speaking rate": number(each.speaking_rate, "syllables/s"),
    "pitch range": number(each.pitch_range_semitones, "semitones"),
    "laughs": each.laughs,
    "overlaps": each.overlaps,
  };
  const talk = element("small", "", `${clock(each.talk_seconds)} (${percent(each.share)})`);
  return styled(element(
    "article", "speaker",
    element("h3", "", element("span", "dot", each.speaker), talk),
    shareBar(each.share, colour),
    element(
      "dl", "",
      ...RATINGS.filter((rating) => each[rating]).map(course),
      ...Object.entries(facts).map(([name, value]) => fact(name, element("dd", "", value))),
    ),
  ), { colour });
}

function synchronyLines({ synchrony = [] }) {
  return synchrony.flatMap((pair) => RATINGS.filter((rating) => pair[rating]).map((rating) => element(
    "p", "",
    `${pair.follower} after ${pair.leader}, ${rating}: r ${signed(pair[rating].r)} over ${pair.exchanges} turns. `,
    `Shuffled turns stay below ${signed(pair[rating].shuffled_95)} 95% of the time.`,
  )));
}

const MOMENT_TEXTS = {
  marker: ({ number, label }) => `${number}. ${label}`,
  alert: alertText,
  gap: ({ message, from, to }) => `${message} (${(to - from).toFixed(1)} s)`,
};

function momentItems(store) {
  return store.moments.filter(({ type }) => MOMENT_TEXTS[type]).sort((a, b) => a.from - b.from).map((each) => {
    const button = Object.assign(element("button", "", clock(store.ownTime(each.from))), { value: each.from });
    return element("li", each.type, button, element("span", "", MOMENT_TEXTS[each.type](each)));
  });
}
