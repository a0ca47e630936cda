"""analyze, pitch, text and delexicalize."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from streamer.cli import options as shared
from streamer.errors import AffectError
from streamer.support.progress import say

_MAX_LINE = 100_000
_LARGE_FILE_BYTES = 20 << 20


def analyze_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="files, folders, or - for stdin"
    )
    parser.add_argument(
        "--whole", action="store_true", help="each file is one utterance, of 600 s at most"
    )
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    shared.add_jobs(parser)
    shared.add_analysis(parser)
    shared.add_raw_format(parser)


def analyze(options: Namespace) -> int:
    from streamer.audio.files import find_audio
    from streamer.audio.inputs import STDIN
    from streamer.pipeline.batch import Job, on_cluster, shared_engine
    from streamer.protocol.events import Error, write_lines
    from streamer.support.jobs import cores, spread
    from streamer.voice.warmup import warm_up

    job = Job(
        tuple(shared.engine_arguments(options).items()),
        shared.settings(options, estimates=False),
        shared.recording(options),
        shared.raw_format(options),
    )
    paths = find_audio(options.paths)
    if missing := shared_engine(job.engine).words.missing:
        say(missing)
    warm_up()
    if options.scheduler:
        batches = on_cluster(job, paths, options.scheduler)
    elif len(paths) == 1 or options.jobs == 1 or STDIN in paths:
        batches = (events for path in paths for events in job.events(path))
    else:
        large = any(
            path.is_file() and path.stat().st_size > _LARGE_FILE_BYTES for path in paths[:3]
        )
        batches = spread(job, paths, options.jobs or (cores() if large else None))
    failed = False
    for events in batches:
        write_lines(events)
        for error in events:
            if isinstance(error, Error):
                failed = True
                say(f"affect: {error.message}")
    return int(failed)


def pitch_options(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path)
    shared.add_channel(parser)


def pitch(options: Namespace) -> None:
    from streamer.audio.clips import signal_blocks
    from streamer.support.timebase import Floats
    from streamer.voice.frames.pitch import PitchTracker
    from streamer.voice.warmup import showing_compilation

    tracker, written = PitchTracker(), 0

    def write(values: Floats) -> None:
        nonlocal written
        rows = [
            f"{n // 100}.{n % 100:02},{f'{f0:.2f}' if f0 else 0}\n"
            for n, f0 in enumerate(values.tolist(), written)
        ]
        sys.stdout.write("time,f0\n" * (not written and bool(rows)) + "".join(rows))
        written += len(rows)

    with showing_compilation():
        for block in signal_blocks(options.file, options.channel):
            write(tracker.push(block))
        write(tracker.finish())
    if not written:
        raise AffectError(f"{options.file}: The file holds no audio.")


def text_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--method",
        choices=("sentence", "lexicon"),
        help="the sentence model (default for English), or paper 1's SVR on the word norms",
    )
    shared.add_lexicon(parser)


def text(options: Namespace) -> None:
    import msgspec

    from streamer.scoring.fusion import bounded
    from streamer.support.downloads import WARRINER, find
    from streamer.support.tables import Scale
    from streamer.words.choice import base_language, choose_lexicon
    from streamer.words.reader import TextScorer
    from streamer.words.spelling import spoken_words

    english = base_language(options.language) == "en"
    if options.method == "sentence" and not english:
        raise AffectError("The sentence model only knows English.", "usage")
    sentences = english and options.method != "lexicon"
    lexicon = None
    if options.lexicon or not sentences or find(WARRINER):
        scale = Scale.parse(options.lexicon_scale) if options.lexicon_scale else None
        lexicon = choose_lexicon(options.lexicon, options.language, scale)
    scorer = TextScorer(lexicon, sentences=sentences)
    for number, line in enumerate(iter(lambda: sys.stdin.readline(_MAX_LINE + 2), ""), 1):
        if len(line.rstrip("\n")) > _MAX_LINE:
            raise AffectError(
                f"Line {number} has over {_MAX_LINE} characters. Give a sentence per line."
            )
        if "\0" in line or "\N{REPLACEMENT CHARACTER}" in line:
            raise AffectError(f"Line {number} is not UTF-8 text. Save the input as UTF-8.")
        words = spoken_words(line)
        valence, arousal = scorer.score(words) or (None, None)
        ratings = lexicon.rate(words) if lexicon else [None] * len(words)
        rated = [
            {
                "word": word,
                "valence": rating and bounded(rating[0]),
                "arousal": rating and bounded(rating[1]),
            }
            for word, rating in zip(words, ratings, strict=True)
        ]
        print(
            msgspec.json.encode({"valence": valence, "arousal": arousal, "words": rated}).decode(),
            flush=True,
        )


def delexicalize_options(parser: ArgumentParser) -> None:
    parser.add_argument("input", type=Path)
    parser.add_argument("output", type=Path, help="16 kHz mono: .wav, .flac or .opus")
    shared.add_channel(parser)


def delexicalize(options: Namespace) -> None:
    from streamer.audio.clips import signal_blocks
    from streamer.audio.encoding import write_audio
    from streamer.voice.delexicalizer import delexicalized
    from streamer.voice.warmup import warm_up

    if (
        options.output.exists()
        and options.input.exists()
        and options.output.samefile(options.input)
    ):
        raise AffectError("The output would overwrite the input. Give it another name.", "usage")
    warm_up()
    write_audio(options.output, delexicalized(signal_blocks(options.input, options.channel)))
