"""When each of Moonshine's words was said, from where its decoder looked and where it is quiet."""

from functools import cache

import numpy as np
import safetensors.numpy

from streamer.support.compiling import compiled
from streamer.support.locations import MODELS
from streamer.support.timebase import RATE, Floats
from streamer.words.moonshine import FRAME, LEAD, TAIL

WEIGHTS_FILE = MODELS / "word_times/weights.safetensors"
_FIRST_SAMPLE = 255  # of the stretch that the first frame is centred on


def cues(samples: Floats, attention: Floats, words: list[range]) -> tuple[Floats, Floats]:
    """(words, cues, frames) for each word being said, and (cues, frames) for a pause.

    Each of the `words` is a range of tokens. Its cues are the attention of those, and of the next.
    """
    looks = [np.vstack((attention[w.start : w.stop].max(axis=0), attention[w.stop])) for w in words]
    frames = attention.shape[-1]
    changes = np.diff(np.pad(samples, (LEAD, TAIL + FRAME)))[_FIRST_SAMPLE:][: frames * FRAME]
    power = np.square(changes).reshape(frames, FRAME).mean(axis=1) + 1e-20
    bels = np.maximum(np.log10(power / power.max()), -6)
    floor = np.percentile(bels[LEAD // FRAME + 2 : -(TAIL // FRAME)] if frames > 16 else bels, 5)
    quiet = np.stack((np.ones(frames), bels / 2, np.clip(bels - floor, 0, 1.5)))
    return np.log(np.array(looks) + np.float32(1e-3)) + 5, quiet.astype(np.float32)


@cache
def weights() -> dict[str, Floats]:
    return safetensors.numpy.load_file(WEIGHTS_FILE)


def warm_up() -> None:
    """Load the weights and compile the search now, not during the first utterance."""
    weights()
    _best_path(np.zeros((1, 1), np.float32), np.zeros(1, np.float32))


def word_times(samples: Floats, attention: Floats, words: list[range]) -> np.ndarray:
    """A row of start and end for each word, in seconds from the first sample."""
    spoken, quiet = cues(samples, attention, words)
    frames = _best_path(weights()["word"] @ spoken, weights()["pause"] @ quiet)
    return ((frames * FRAME - LEAD) / RATE).clip(0, len(samples) / RATE)


@compiled
def _best_path(spoken: Floats, quiet: Floats) -> np.ndarray:
    """Viterbi through the words in order. Odd states are words, and even ones optional pauses."""
    states, frames = 2 * len(spoken) + 1, len(quiet)
    score, jumps = np.full(states, -1e30), np.zeros((frames, states), np.int8)
    score[0] = 0
    for t in range(frames):
        for state in range(states - 1, -1, -1):
            for jump in range(1, min(state, 1 + state % 2) + 1):
                if score[state - jump] > score[state - jumps[t, state]]:
                    jumps[t, state] = jump
            own = spoken[state // 2, t] if state % 2 else quiet[t]
            score[state] = score[state - jumps[t, state]] + own
    spans = np.zeros((len(spoken), 2))
    state = states - 1 if score[-1] > score[-2] else states - 2
    for t in range(frames - 1, -1, -1):
        if state % 2:
            spans[state // 2, 0], spans[state // 2, 1] = t, max(spans[state // 2, 1], t + 1)
        state -= jumps[t, state]
    return spans
