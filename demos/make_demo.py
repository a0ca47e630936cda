"""Make demo.opus: synthetic speech from Piper's public-domain LJSpeech and John voices.

Run it with `PYTHONPATH=models` and the `recipe` extra.
"""

from itertools import cycle
from pathlib import Path

import numpy as np

from recipe.spoken_sentences import speak
from streamer.audio.encoding import write_audio
from streamer.support.timebase import RATE

VOICE, SECOND_VOICE = "en_US-ljspeech-medium", "en_US-john-medium"

# Each line with its pitch and its pace, as factors. A wider shift of pitch makes another person.
LINES = [
    ("This voice was made by a computer to show how the monitor works.", 1.0, 1.0),
    ("The train leaves at ten and the station is down the road.", 1.0, 1.0),
    ("What a wonderful day this is and I am so happy to see you!", 1.06, 1.15),
    ("We won the game and I love every one of you!", 1.08, 1.2),
    ("Then we went back to the house and opened the mail.", 1.0, 1.0),
    ("I hate this and it was a terrible thing to do!", 1.04, 1.25),
    ("I feel so sad and lonely since she died.", 0.96, 0.8),
    ("Nothing matters now and I am very tired.", 0.95, 0.75),
    ("But the evening is quiet and the garden is beautiful.", 0.98, 0.9),
    ("Thank you for listening.", 1.03, 1.0),
]
# The second voice begins, and each answers at once.
DIALOGUE = [
    ("Before you go, may I ask how the trip to the coast was?", 1.0, 1.0),
    ("It was lovely, and we had the most wonderful weather!", 1.0, 1.1),
    ("Mine was awful because they lost all of my bags.", 1.0, 1.0),
    ("I am sorry to hear that. I hope that they find them soon.", 1.0, 0.95),
]


def main() -> None:
    pause = np.zeros(int(0.9 * RATE), np.float32)
    alone = (part for line in LINES for part in (pause, speak(VOICE, *line)))
    turns = (speak(v, *line) for v, line in zip(cycle((SECOND_VOICE, VOICE)), DIALOGUE))
    audio = np.concatenate([*alone, pause, *turns, pause])
    audio += np.random.default_rng(0).normal(0, 2e-4, len(audio)).astype(np.float32)  # a quiet room
    write_audio(Path(__file__).with_name("demo.opus"), [audio], bit_rate=40_000)


if __name__ == "__main__":
    main()
