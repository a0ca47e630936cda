"""The sentence model: valence and arousal of English text, negation and context included."""

import numpy as np
from tokenizers import Tokenizer

from streamer.support.locations import MODELS
from streamer.support.onnx import Network

FOLDER = MODELS / "sentence"
MAX_TOKENS = 128


class SentenceModel:
    def __init__(self) -> None:
        self._network = Network(FOLDER / "sentence.onnx")
        self._tokenizer = Tokenizer.from_file(str(FOLDER / "tokenizer.json"))
        self._tokenizer.enable_truncation(MAX_TOKENS, stride=0)
        self._unknown = self._tokenizer.encode("[UNK]", add_special_tokens=False).ids[0]

    def score(self, words: list[str]) -> tuple[float, float] | None:
        """None unless most of the words are in Latin letters. Long text is scored in pieces."""
        first = self._tokenizer.encode(" ".join(words))
        pieces = [piece.ids for piece in (first, *first.overflowing)]
        if 2 * sum(piece.count(self._unknown) for piece in pieces) >= len(words):
            return None
        scores = [self._network.run(tokens=np.array([piece]))[0][0] for piece in pieces]
        valence, arousal = np.average(scores, axis=0, weights=[len(piece) for piece in pieces])
        return float(valence), float(arousal)
