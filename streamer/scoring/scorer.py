"""Scoring an utterance: the model, the person's profile and the words together."""

import math

import numpy as np
from msgspec import Struct, field

from streamer.protocol.events import VoiceScores
from streamer.scoring.fusion import Fused, bounded, fuse, shipped_weights
from streamer.scoring.labels import NO_LAUGHTER, Laughter, with_words
from streamer.scoring.model import RATINGS, Model, Target, softmax
from streamer.scoring.profile import Profile
from streamer.scoring.text import RatedText
from streamer.support.timebase import Floats

_SHORT_NEUTRAL = 0.7  # log-odds: a "yeah" or a "hm" says too little to be an emotion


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
        self._offsets = profile.offsets(model) if profile else {}
        self._fusion = shipped_weights()
        usual = {name: head.usual for name, head in model.info.heads.items()}
        for name, mean in profile.ratings.items() if profile else ():
            usual[name] = mean - float(np.sum(self._offsets.get(name, 0)))
        self._usual = usual.get("valence", 0.0), usual.get("arousal", 0.0)

    def score(
        self,
        raw: Floats,
        said: RatedText | None = None,
        laughter: Laughter = NO_LAUGHTER,
        *,
        is_short: bool = False,
    ) -> tuple[Scores, bool]:
        """The scores, and whether the voice and the words clearly disagree."""
        outputs = self._outputs(raw)
        voice = self._ratings(outputs)
        fused = Fused(voice)
        if said and "text" not in self.model.features:
            fused = fuse(voice, said.scores, self._usual, self._fusion)
        elif said and said.statistics:  # this model weighs the words itself
            outputs = self._outputs(self.model.features.with_text(raw, said.statistics))
            fused = Fused(self._ratings(outputs))

        emotion = self.model.info.heads.get("emotion")
        if emotion and emotion.places and laughter.share:
            fused = fused._replace(ratings=laughter.lift(fused.ratings))
        scores = Scores(voice=voice, valence=fused.ratings.valence, arousal=fused.ratings.arousal)
        for target, head in self.model.info.heads.items():
            if target == "emotion":
                doubt = _SHORT_NEUTRAL * (is_short and bool(head.places))
                shares = softmax(outputs[target] + doubt * np.equal(head.labels, "neutral"))
                if said and head.places and "text" not in self.model.features:
                    shares = with_words(head, shares, fused, said.unpleasant_odds, self._usual[0])
                if head.places and (laughter.share or laughter.is_possible):
                    shares = laughter.relabel(head, shares)
                rounded = np.round(shares.astype(float), 4).tolist()
                scores.emotions = dict(zip(head.labels, rounded, strict=True))
                scores.emotion = head.labels[int(np.argmax(rounded))]
            elif head.interval is not None:
                value = getattr(scores, target)
                reach = math.hypot(head.interval, fused.conflict / 2 * (target == "valence"))
                setattr(
                    scores, f"{target}_interval", (bounded(value - reach), bounded(value + reach))
                )
        return scores, fused.conflict > 0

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
