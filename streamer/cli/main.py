"""The entry point: the list of commands, and how failures reach the user."""

import argparse
import io
import os
import sys
from importlib import import_module

from streamer import __version__
from streamer.errors import AffectError
from streamer.support.progress import say

# Each command is the function of its name, in its module, beside `<name>_options`.
_COMMANDS = {
    "monitor": ("live", "watch a microphone, a file or a pipe, live"),
    "demo": ("live", "the monitor on bundled synthetic speech"),
    "dashboard": ("live", "attach to a running monitor, stream or replay"),
    "serve": ("live", "let other programs send audio and get events"),
    "analyze": ("files", "events of files as JSON Lines, as fast as possible"),
    "pitch": ("files", "a file's pitch as CSV, a row per 10 ms"),
    "text": ("files", "valence and arousal of each line of text on stdin"),
    "delexicalize": ("files", "keep a recording's melody and loudness, but not its words"),
    "features": ("corpus", "feature vectors as CSV, a row per file"),
    "train": ("corpus", "train a model on a rated corpus"),
    "evaluate": ("corpus", "cross-validate on a rated corpus, or score a model on it"),
    "calibrate": ("setup", "measure a person's ordinary voice, for --profile"),
    "replay": ("sessions", "play a recorded session through the websocket and the dashboard"),
    "export": ("sessions", "a recorded session for spreadsheets, Praat, ELAN, video or Audacity"),
    "report": ("sessions", "a recorded session as one HTML page"),
    "devices": ("setup", "list the microphones"),
    "doctor": ("setup", "check the installation and the microphone"),
    "download": ("setup", "fetch the Vosk model and the Warriner norms"),
}


def build_parser(only: str | None = None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "affect",
        description="How speech sounds: valence, arousal and emotion, in real time.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, (home, summary) in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if only in (None, name):
            module = import_module(f"streamer.cli.{home}")
            command.set_defaults(run=getattr(module, name))
            getattr(module, f"{name}_options", lambda _: None)(command)
    return parser


def main() -> None:
    # The matrices are small: BLAS threads would only spin. Jobs and streams use the cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdin, sys.stdout):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(
                encoding="utf-8-sig" if stream is sys.stdin else "utf-8", errors="replace"
            )
    options = build_parser(next(iter(sys.argv[1:]), "")).parse_args()
    try:
        status = options.run(options) or 0
        sys.stdout.flush()
    except AffectError as error:
        say(f"affect: {error}")
        status = 2 if error.code == "usage" else 1
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 0
    except OSError as error:
        say(f"affect: {error.filename or 'Input or output failed'}: {error.strerror or error}.")
        status = 1
    except KeyboardInterrupt:
        status = 130
    sys.exit(status)
