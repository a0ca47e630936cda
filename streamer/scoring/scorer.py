"""Scoring an utterance: the model, the person's profile and the words together."""

from typing import Any

import numpy as np
from msgspec.structs import astuple

from streamer.protocol.events import VoiceScores
from streamer.scoring.fusion import bounded, fuse
from streamer.scoring.model import RATINGS, Head, Model, Target, softmax
from streamer.scoring.profile import Profile
from streamer.support.timebase import Floats
from streamer.words.transcript import Transcript

_WORDS_PULL = 2  # they are new evidence, which the voice's own ratings are not

UNSCORED: dict[str, Any] = {
    **dict.fromkeys(("valence", "arousal", "emotion", "emotions")),
    "voice": VoiceScores(),
}


class Scorer:
    def __init__(self, model: Model, profile: Profile | None = None) -> None:
        self.model = model
        self._offsets = profile.offsets if profile else {}

    def score(self, raw: Floats, transcript: Transcript | None = None) -> dict[str, Any]:
        """The score fields of an utterance event."""
        outputs = self._outputs(raw)
        final = voice = self._ratings(outputs)
        if transcript and "text" not in self.model.features:
            final = fuse(voice, transcript.scores)
            if (emotion := self.model.info.heads.get("emotion")) and emotion.places:
                outputs["emotion"] = _steered(emotion, outputs["emotion"], voice, final)
        elif transcript and transcript.statistics:  # this model weighs the words itself
            outputs = self._outputs(self.model.features.with_text(raw, transcript.statistics))
            final = self._ratings(outputs)

        fields = UNSCORED.copy()
        fields.update(voice=voice, valence=final.valence, arousal=final.arousal)
        for target, head in self.model.info.heads.items():
            if target == "emotion":
                shares = np.round(softmax(outputs[target]).astype(float), 4).tolist()
                fields["emotions"] = dict(zip(head.labels, shares, strict=True))
                fields["emotion"] = head.labels[int(np.argmax(shares))]
            elif head.interval is not None:
                low, high = fields[target] - head.interval, fields[target] + head.interval
                fields[f"{target}_interval"] = bounded(low), bounded(high)
        return fields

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
