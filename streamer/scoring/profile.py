"""A person's baseline: how far their ordinary speech scores from neutral."""

from pathlib import Path
from typing import Literal, Self

import msgspec
import numpy as np

from streamer.errors import AffectError
from streamer.protocol.events import Utterance
from streamer.scoring.model import Model, Target


class Profile(msgspec.Struct, kw_only=True):
    """`offsets` are subtracted from the outputs of the `model` that they were measured with.

    A profile with a `name` has the person's `voiceprints`, by the identity of the speaker model.
    """

    format: Literal[1] = 1
    model: str
    seconds: float
    offsets: dict[Target, list[float]]
    name: str | None = None
    voiceprints: dict[str, list[float]] = {}

    @classmethod
    def measure(cls, model: Model, ordinary: list[Utterance]) -> Self:
        """From utterances of ordinary speech that `model` scored."""
        seconds = [each.end - each.start for each in ordinary]
        offsets = {}
        for target in model.info.heads:
            if target == "emotion":
                shares = np.array([list((each.emotions or {}).values()) for each in ordinary])
                usual = np.average(np.log(shares + 1e-4), axis=0, weights=seconds)
                offset = usual - model.arrays.get("emotion.neutral", usual)
            else:
                offset = np.average(
                    [[getattr(each.voice, target)] for each in ordinary], 0, seconds
                )
            offsets[target] = np.round(offset, 4).tolist()
        return cls(model=model.identity, seconds=round(sum(seconds), 1), offsets=offsets)

    def save(self, path: Path) -> None:
        path.write_bytes(msgspec.json.format(msgspec.json.encode(self)) + b"\n")

    @classmethod
    def load(cls, path: Path, model: Model) -> Self:
        try:
            profile = msgspec.json.decode(path.read_bytes(), type=cls)
        except (OSError, ValueError, msgspec.DecodeError) as error:
            raise AffectError(
                f"{path} is not a profile ({error}). Make one with `affect calibrate`.",
                "bad_profile",
            ) from error
        sizes = {target: len(head.labels) or 1 for target, head in model.info.heads.items()}
        if profile.model != model.identity or sizes != {
            t: len(o) for t, o in profile.offsets.items()
        }:
            raise AffectError(
                f"{path} was made for the model '{profile.model}', not '{model.identity}'. "
                "Name that model with --model, or run `affect calibrate` again.",
                "bad_profile",
            )
        return profile
