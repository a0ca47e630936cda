"""analyze, pitch and delexicalize."""

import logging
import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from streamer.cli.options import (
    AnalysisOptions,
    Channel,
    Force,
    Jobs,
    RawOptions,
    Track,
    WordOptions,
)

log = logging.getLogger(__name__)


def analyze(
    paths: list[Path],
    /,
    *,
    whole: bool = False,
    track: Track = None,
    jobs: Jobs = None,
    scheduler: str | None = None,
    analysis: AnalysisOptions = AnalysisOptions(),
    words: WordOptions = WordOptions(),
    raw: RawOptions = RawOptions(),
) -> int:
    """
    Args:
        paths: Files, folders, or - for stdin.
        whole: Each file is one utterance, of 600 s at most.
        scheduler: Run on the Dask cluster at this address.
    """
    from streamer.audio.folders import survey
    from streamer.pipeline.batch import Job, run_batch, shared_engine
    from streamer.pipeline.tally import Tally
    from streamer.sinks.json_lines import JsonLines
    from streamer.voice.warmup import warm_up

    settings = analysis.settings(estimates=False, whole=whole)
    engine = (*analysis.engine_arguments(words).items(), ("running_words", False))
    job = Job(engine, settings, analysis.recording(), raw.layout(), track)
    found = survey(paths, raw=bool(job.raw))
    if missing := shared_engine(engine).words.missing:
        log.warning(missing)
    if shared_engine(engine).completed(settings).speakers:
        shared_engine(engine).speaker_model()  # once, and not in every worker
    warm_up()
    tally = Tally(len(found.not_media))
    for failure in run_batch(job, found.media, [JsonLines(), tally], jobs, scheduler):
        tally.count(failure)
    if any(path.is_dir() for path in paths):
        log.info(tally)
    return int(tally.failed > 0)


def pitch(file: Path, /, *, channel: Channel = None, track: Track = None) -> None:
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
        for block in signal_blocks(file, channel, track=track):
            write(tracker.push(block))
        write(tracker.finish())


def delexicalize(
    input: Path,
    /,
    output: Annotated[Path, Parameter(alias="-o", allow_leading_hyphen=True)],
    *,
    channel: Channel = None,
    track: Track = None,
    force: Force = False,
) -> None:
    """
    Args:
        output: 16 kHz mono: .wav, .flac or .opus, or - for WAV on standard output.
    """
    from streamer.audio.clips import signal_blocks
    from streamer.audio.encoding import write_audio
    from streamer.support.outputs import writing
    from streamer.voice.delexicalizer import delexicalized
    from streamer.voice.warmup import warm_up

    with writing(output, force=force, inputs=[input]) as staged:
        warm_up()
        write_audio(staged, delexicalized(signal_blocks(input, channel, track=track)))
