"""Scoring an utterance: the model, the person's profile and the words together."""

import numpy as np
from msgspec import Struct, field
from msgspec.structs import astuple

from streamer.protocol.events import VoiceScores
from streamer.scoring.fusion import bounded, fuse
from streamer.scoring.model import RATINGS, Head, Model, Target, softmax
from streamer.scoring.profile import Profile
from streamer.scoring.text import RatedText
from streamer.support.timebase import Floats

_WORDS_PULL = 2  # they are new evidence, which the voice's own ratings are not


class Scores(Struct, kw_only=True):
    """The fields of an utterance that scoring gives."""

    valence: float | None = None
    arousal: float | None = None
    valence_interval: tuple[float, float] | None = None
    arousal_interval: tuple[float, float] | None = None
    emotion: str | None = None
    emotions: dict[str, float] | None = None
    voice: VoiceScores = field(default_factory=VoiceScores)


class Scorer:
    def __init__(self, model: Model, profile: Profile | None = None) -> None:
        self.model = model
        self._offsets = profile.offsets if profile else {}

    def score(self, raw: Floats, said: RatedText | None = None) -> Scores:
        outputs = self._outputs(raw)
        final = voice = self._ratings(outputs)
        if said and "text" not in self.model.features:
            final = fuse(voice, said.scores)
            if (emotion := self.model.info.heads.get("emotion")) and emotion.places:
                outputs["emotion"] = _steered(emotion, outputs["emotion"], voice, final)
        elif said and said.statistics:  # this model weighs the words itself
            outputs = self._outputs(self.model.features.with_text(raw, said.statistics))
            final = self._ratings(outputs)

        scores = Scores(voice=voice, valence=final.valence, arousal=final.arousal)
        for target, head in self.model.info.heads.items():
            if target == "emotion":
                shares = np.round(softmax(outputs[target]).astype(float), 4).tolist()
                scores.emotions = dict(zip(head.labels, shares, strict=True))
                scores.emotion = head.labels[int(np.argmax(shares))]
            elif head.interval is not None:
                value = getattr(scores, target)
                ends = bounded(value - head.interval), bounded(value + head.interval)
                setattr(scores, f"{target}_interval", ends)
        return scores

    def _outputs(self, raw: Floats) -> dict[Target, Floats]:
        return {
            target: rows[0] - np.asarray(self._offsets.get(target, 0), np.float32)
            for target, rows in self.model.outputs(raw[None]).items()
        }

    @staticmethod
    def _ratings(outputs: dict[Target, Floats]) -> VoiceScores:
        return VoiceScores(
            **{name: bounded(float(outputs[name][0])) for name in RATINGS if name in outputs}
        )


def _steered(head: Head, odds: Floats, voice: VoiceScores, final: VoiceScores) -> Floats:
    """The voice says whether there is an emotion; the words help to say which."""
    before, after = head.attraction(np.array([astuple(voice), astuple(final)]))
    steered, felt = odds + _WORDS_PULL * (after - before), np.array(head.labels) != "neutral"
    steered += np.logaddexp.reduce(odds[felt]) - np.logaddexp.reduce(steered[felt])
    return np.where(felt, steered, odds)
