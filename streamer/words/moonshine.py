"""Moonshine (Jeffries et al. 2024), decoded greedily on onnxruntime."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from streamer.errors import AffectError
from streamer.support.timebase import RATE, Floats

FRAME = 384  # samples for each of the encoder's frames
LEAD, TAIL = RATE // 10, RATE // 5  # of silence around the speech, which halves the errors
_PEAK = 0.5
_START, _END = 1, 2
_TOKENS_PER_SECOND = 7
_ATTENDING_LAYERS = [4, 5, 6]
_FOLLOWING_HEADS = [17, 20]  # of those layers' heads, two that look at the token's own sound
_LOOP_TOKENS, _LOOP_FRAMES = 3, 4


class Decoded(NamedTuple):
    """`attention` is (tokens + 1, heads, frames): the last row is of the step that ended it.

    `silence` is how likely Moonshine thought it that there are no words at all.
    """

    tokens: list[str]
    probabilities: list[float]
    attention: Floats
    silence: float


class Moonshine:
    """Shared between streams."""

    def __init__(self, encoder: Path, decoder: Path, vocabulary: Path) -> None:
        import msgspec

        from streamer.support.onnx import Network
        from streamer.words.moonshine_graphs import decoder_graph, encoder_graph

        try:
            self._encoder = Network(encoder, encoder_graph(encoder))
            self._decoder = Network(decoder, decoder_graph(decoder, _ATTENDING_LAYERS))
            numbers = msgspec.json.decode(vocabulary.read_bytes())["model"]["vocab"]
        except Exception as error:  # protobuf's and onnxruntime's errors share no narrower base
            raise AffectError(
                f"Moonshine cannot be loaded from {vocabulary.parent}. Delete that folder.",
                "bad_model",
            ) from error
        self._tokens = {number: token for token, number in numbers.items()}
        # Numbers are then spelt out, as the other recognisers and the text models have them.
        self._numerals = np.array(
            [n for n, token in self._tokens.items() if not token.strip("▁$%0123456789")]
        )
        self._no_past = {
            name: np.zeros((1, int(shape[1]), 0, int(shape[3])), np.float32)
            for name, shape in self._decoder.input_shapes.items()
            if name.startswith("past")
        }

    def decode(self, samples: Floats) -> Decoded:
        """Of up to about 20 s. There is a first token even where Moonshine would give none."""
        audio = np.pad(samples * np.float32(_PEAK / (np.abs(samples).max() + 1e-12)), (LEAD, TAIL))
        (heard,) = self._encoder.run(input_values=audio[None])
        past, numbers, probabilities, attention, places = dict(self._no_past), [_START], [], [], []
        silence = 0.0
        for step in range(len(audio) * _TOKENS_PER_SECOND // RATE + 4):
            logits, *outputs = self._decoder.run(
                input_ids=np.array([numbers[-1:]]),
                encoder_hidden_states=heard,
                use_cache_branch=np.array([step > 0]),
                **past,
            )
            # The keys of the audio come with the first step only.
            past |= {
                k: v for k, v in zip(past, outputs, strict=False) if not step or ".decoder." in k
            }
            attention.append(np.concatenate(outputs[len(past) :], axis=1)[0, :, 0])
            odds = np.exp(logits[0, 0] - logits.max())
            odds[self._numerals] = 1e-20
            total = float(odds.sum())
            if not step:
                silence, odds[_END] = float(odds[_END]) / total, 0
            if (number := int(odds.argmax())) == _END:
                break
            numbers.append(number)
            probabilities.append(float(odds[number]) / total)
            places.append(int(attention[-1][_FOLLOWING_HEADS].sum(axis=0).argmax()))
            if _is_looping(numbers[1:], places):
                del numbers[-_LOOP_TOKENS:]
                break
        count = min(len(numbers), len(attention)) - 1
        tokens = [self._tokens.get(number, "") for number in numbers[1 : count + 1]]
        return Decoded(tokens, probabilities[:count], np.array(attention[: count + 1]), silence)


def _is_looping(numbers: list[int], places: list[int]) -> bool:
    """Whether the last tokens were already given for the same sound. A real repeat has its own."""
    last = len(numbers) - _LOOP_TOKENS
    return any(
        numbers[first : first + _LOOP_TOKENS] == numbers[last:]
        and np.median(np.subtract(places[last:], places[first : first + _LOOP_TOKENS]))
        <= _LOOP_FRAMES
        for first in range(last - _LOOP_TOKENS + 1)
    )
