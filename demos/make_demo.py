"""Make demo.opus: synthetic speech from Piper's public-domain LJSpeech voice.

Run it with `PYTHONPATH=models` and the `recipe` extra.
"""

from pathlib import Path

import numpy as np

from recipe.spoken_sentences import speak
from streamer.audio.encoding import write_audio
from streamer.support.timebase import RATE

VOICE = "en_US-ljspeech-medium"

# Each line with its pitch and its pace, as factors.
LINES = [
    ("This voice was made by a computer to show how the monitor works.", 1.0, 1.0),
    ("The train leaves at ten and the station is down the road.", 1.0, 1.0),
    ("What a wonderful day this is and I am so happy to see you!", 1.13, 1.15),
    ("We won the game and I love every one of you!", 1.17, 1.2),
    ("Then we went back to the house and opened the mail.", 1.0, 1.0),
    ("I hate this and it was a terrible thing to do!", 1.08, 1.25),
    ("I feel so sad and lonely since she died.", 0.88, 0.8),
    ("Nothing matters now and I am very tired.", 0.85, 0.75),
    ("But the evening is quiet and the garden is beautiful.", 0.96, 0.9),
    ("Thank you for listening.", 1.03, 1.0),
]


def main() -> None:
    pause = np.zeros(int(0.9 * RATE), np.float32)
    audio = np.concatenate(
        [*(part for line in LINES for part in (pause, speak(VOICE, *line))), pause]
    )
    audio += np.random.default_rng(0).normal(0, 2e-4, len(audio)).astype(np.float32)  # a quiet room
    write_audio(Path(__file__).with_name("demo.opus"), [audio], bit_rate=40_000)


if __name__ == "__main__":
    main()
