// The newest scores alone, over a transparent page.
const store = new Store();
const plane = new Plane($("plane"), store);

store.onchange = () => {
  if (!store.changed.size) return;
  store.changed.clear();
  for (const key of [...store.utterances.keys()].slice(0, -TRAIL)) store.utterances.delete(key);
  const recent = [...store.utterances.values()];
  const latest = recent.at(-1) ?? {};
  plane.draw(recent, { trail: true });
  setText($("feeling"), latest.emotion ?? "…");
  setText($("who"), store.speakers.length > 1 ? (latest.speaker ?? "") : "");
  setChildren($("scores"), RATINGS.map((name) => score("p", name, latest[name], `${name} ${signed(latest[name])}`)));
};

addEventListener("hashchange", () => location.reload());
plane.draw([]);
watch(store, new AbortController().signal, (problem) => {
  setText($("status"), problem?.isAboutToken ? problem.message : problem ? "Waiting for the server." : "");
});
