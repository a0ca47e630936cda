import argparse
import subprocess
import sys
import zipfile
from pathlib import Path

from streamer.support.locations import MODELS, private_cache
from streamer.support.progress import say

STEPS = ("vad", "encoder", "voice", "lexicon", "sentence")


def fetch_vad(work: Path) -> None:
    """Silero's own file, unchanged. Its package is not installed, since it would bring in torch."""
    subprocess.run(
        [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", work, "silero-vad==6.3"],
        check=True,
    )
    with zipfile.ZipFile(next(work.glob("silero_vad-6.3-*.whl"))) as wheel:
        (MODELS / "vad/silero.onnx").write_bytes(
            wheel.read("silero_vad/data/silero_vad_16k_sequence.onnx")
        )


def main() -> None:
    from recipe import lexicon_model, sentence_model, speech_encoder, voice_models

    parser = argparse.ArgumentParser(description="Rebuild the shipped models.")
    parser.add_argument("data", type=Path, help="the folder of corpora")
    parser.add_argument("steps", nargs="*", help=f"default: {' '.join(STEPS)}")
    parser.add_argument(
        "--work", type=Path, help="keeps checkpoints and features; empty it to start afresh"
    )
    options = parser.parse_args()
    data, work = options.data, options.work or private_cache("recipe")
    builders = {
        "vad": lambda: fetch_vad(work),
        "encoder": lambda: speech_encoder.build(data, work, MODELS / "voice/encoder.onnx"),
        "voice": lambda: voice_models.build(data, work, MODELS),
        "lexicon": lambda: lexicon_model.build(data, MODELS / "lexicon"),
        "sentence": lambda: sentence_model.build(data, work, MODELS / "sentence"),
    }
    for step in options.steps or STEPS:
        say(f"Building: {step}")
        builders[step]()


if __name__ == "__main__":
    main()
