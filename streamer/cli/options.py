"""Options that several commands share, and the objects that they describe."""

import math
import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from streamer.errors import AffectError

if TYPE_CHECKING:
    from streamer.analysis.engine import Engine
    from streamer.analysis.settings import Settings
    from streamer.audio.inputs import RawFormat
    from streamer.recording.format import Recording
    from streamer.server.access import Access


def within(kind: type, least: float, most: float = math.inf) -> Callable[[str], Any]:
    def number(text: str) -> Any:
        if not least <= (value := kind(text)) <= most:
            raise ArgumentTypeError(
                f"must be at least {least}"
                if most == math.inf
                else f"must be from {least} to {most}"
            )
        return value

    return number


def given(options: Namespace, *names: str) -> dict[str, Any]:
    """The options that were set, so that defaults stay where they are defined."""
    return {name: value for name in names if (value := getattr(options, name, None)) is not None}


def add_lexicon(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("words").add_argument
    add(
        "--lexicon",
        type=Path,
        metavar="FILE",
        help="a table of word, valence, arousal (default: Warriner)",
    )
    add(
        "--lexicon-scale",
        metavar="LOW:HIGH",
        help="its rating scale (default: the usual one that fits)",
    )
    add("--language", default="en", metavar="CODE", help="the language spoken (default: en)")


def add_words(parser: ArgumentParser) -> None:
    add_lexicon(parser)
    add = parser.add_argument_group("recogniser").add_argument
    add("--asr", choices=("auto", "vosk", "sphinx", "none"), default="auto", help="default: auto")
    add("--vosk-model", type=Path, metavar="DIR", help="an unpacked Vosk model")


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--model", metavar="PATH", help="a trained model's folder, or hm for paper 1's features"
    )


def add_channel(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--channel", type=within(int, 0), metavar="N", help="only this channel, counted from 0"
    )


def add_jobs(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--jobs", type=within(int, 1, 512), metavar="N", help="default: all cores, for long work"
    )


def add_analysis(parser: ArgumentParser) -> None:
    add_model(parser)
    add_channel(parser)
    add = parser.add_argument
    add("--split-channels", action="store_true", help="each channel is its own speaker")
    add(
        "--min-pause",
        type=float,
        metavar="S",
        help="silence that closes an utterance (default: 0.3)",
    )
    add("--max-utterance", type=float, metavar="S", help="the longest utterance (default: 15)")
    add("--profile", type=Path, metavar="FILE", help="a baseline from `affect calibrate`")
    add_words(parser)
    add = parser.add_argument_group("recording").add_argument
    add("--record", type=Path, metavar="DIR", help="keep each session in a new folder here")
    add("--keep-audio", action="store_true", help="keep its audio too")
    add(
        "--private", action="store_true", help="send and keep no words; kept audio is delexicalised"
    )


def add_raw_format(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("raw PCM input").add_argument
    add("--rate", type=int, metavar="HZ", help="the input has no header, and this rate")
    add("--channels", type=int, metavar="N", help="default: 1")
    add("--format", dest="sample_format", choices=("s16le", "f32le"), help="default: s16le")


def add_server(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("websocket").add_argument
    add("--host", help="default: 127.0.0.1")
    add("--port", type=within(int, 0, 65535), help="default: 8765; 0 takes a free one")
    add(
        "--token",
        default=os.environ.get("AFFECT_TOKEN") or None,
        help="default: AFFECT_TOKEN, or a random one",
    )
    add(
        "--tls-cert",
        dest="certificate",
        type=Path,
        metavar="FILE",
        help="serve wss:// with this PEM certificate",
    )
    add("--tls-key", dest="key", type=Path, metavar="FILE", help="its key, if not in the same file")
    add("--allow-plaintext", action="store_true", help="allow a --host beyond loopback without TLS")


def engine_arguments(options: Namespace) -> dict[str, Any]:
    return given(
        options, "model", "profile", "asr", "vosk_model", "lexicon", "lexicon_scale", "language"
    )


def load_engine(options: Namespace) -> "Engine":
    from streamer.analysis.engine import Engine
    from streamer.voice.warmup import warm_up

    engine = Engine(**engine_arguments(options))
    warm_up()
    return engine


def settings(options: Namespace, **fixed: bool) -> "Settings":
    from streamer.analysis.settings import Settings

    names = "channel", "split_channels", "min_pause", "max_utterance", "private", "whole"
    return Settings(**given(options, *names), **fixed)


def recording(options: Namespace) -> "Recording | None":
    from streamer.recording.format import Recording

    if options.keep_audio and not options.record:
        raise AffectError("--keep-audio needs --record DIR.", "usage")
    return Recording(options.record, options.keep_audio) if options.record else None


def raw_format(options: Namespace) -> "RawFormat | None":
    from streamer.audio.conditioning import check_format
    from streamer.audio.inputs import RawFormat

    if not (layout := given(options, "rate", "channels", "sample_format")):
        return None
    if "rate" not in layout:
        raise AffectError("Raw PCM needs its --rate.", "usage")
    raw = RawFormat(**layout)
    check_format(raw.rate, raw.channels)
    return raw


def access(options: Namespace) -> "Access":
    from streamer.server.access import Access

    return Access(
        **given(
            options,
            "host",
            "port",
            "token",
            "stream_token",
            "certificate",
            "key",
            "allow_plaintext",
        )
    )
