"""Scoring an utterance: the model, the person's profile and the words together."""

from typing import Any

import numpy as np

from streamer.events import VoiceScores
from streamer.scoring.fusion import bounded, fuse
from streamer.scoring.model import RATINGS, Model, Target, softmax
from streamer.scoring.profile import Profile
from streamer.timebase import Floats
from streamer.words.transcript import Transcript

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
