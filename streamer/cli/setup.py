"""devices, doctor, download and calibrate."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

from streamer.cli import options as shared
from streamer.cli.live import add_source, open_source
from streamer.errors import AffectError
from streamer.support.progress import printable, say, track

_CALIBRATION_SECONDS, _LEAST_CALIBRATION_SECONDS = 20, 10


def devices(options: Namespace) -> None:
    from streamer.capture.devices import find_device, input_devices

    for device in input_devices() or [find_device(None)]:
        details = f"{device.system}, {device.rate} Hz, {device.channels_for(None)} channels"
        print(printable(f"{'*' if device.is_default else ' '} {device.name} ({details})"))


def download(options: Namespace) -> int:
    from streamer.support.downloads import VOSK_ENGLISH, WARRINER, obtain

    failed = False
    for item in (VOSK_ENGLISH, WARRINER):
        try:
            print(f"{obtain(item)} (licence: {item.licence})")
        except AffectError as error:
            failed = True
            say(f"affect: {error}")
    return int(failed)


def doctor_options(parser: ArgumentParser) -> None:
    parser.add_argument("--device", metavar="NAME", help="the microphone to try")
    shared.add_model(parser)
    shared.add_words(parser)


def doctor(options: Namespace) -> int:
    from streamer.pipeline.checkup import check_microphone, check_models, check_words

    checks: dict[str, Callable[[], tuple[bool, str]]] = {
        "models": lambda: check_models(options.model),
        "words": lambda: check_words(shared.load_engine(options)),
        "microphone": lambda: check_microphone(options.device),
    }
    failed = False
    for name, check in checks.items():
        try:
            is_well, finding = check()
            verdict = "ok" if is_well else "note"
        except AffectError as error:
            failed, verdict, finding = True, "FAILED", str(error)
        print(printable(f"{verdict:7}{name}: {finding}"), flush=True)
    return int(failed)


def calibrate_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="*", type=Path, metavar="FILE", help="recordings, in place of the microphone"
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("profile.json"),
        metavar="FILE",
        help="default: profile.json",
    )
    parser.add_argument("--force", action="store_true", help="replace a file that is already there")
    shared.add_model(parser)
    shared.add_channel(parser)
    add_source(parser)


def calibrate(options: Namespace) -> None:
    from streamer.audio.inputs import open_input
    from streamer.capture.source import Block, Trouble
    from streamer.pipeline.calibration import Calibration
    from streamer.support.outputs import replacing

    if options.output.exists() and not options.force:
        raise AffectError(f"{options.output} exists. Choose another name with -o, or give --force.")
    calibration = Calibration(shared.load_engine(options), options.channel)

    def listen() -> Iterator[None]:
        """Yields for each second of speech."""
        with closing(open_source(options)) as source:
            say(f"Talk in your ordinary voice for {_CALIBRATION_SECONDS} s: describe your room.")
            analyzer, counted = calibration.analyzer(source.rate, source.channels), 0
            while (
                calibration.seconds < _CALIBRATION_SECONDS
                and (items := source.read(0.1)) is not None
            ):
                for item in items:
                    if isinstance(item, Block):
                        calibration.take(analyzer.feed(item.samples))
                    elif isinstance(item, Trouble):
                        say(item.message)
                yield from [None] * (int(calibration.seconds) - counted)
                counted = int(calibration.seconds)
            calibration.take(analyzer.flush())

    with replacing(options.output) as staged:
        files = options.files + [options.input] * bool(options.input)
        for path in files:
            with closing(open_input(path, shared.raw_format(options))) as file:
                analyzer = calibration.analyzer(file.rate, file.channels)
                for block in file.blocks():
                    calibration.take(analyzer.feed(block))
                calibration.take(analyzer.flush())
        if not files:
            list(track(listen(), _CALIBRATION_SECONDS, "Speech heard"))
        if calibration.seconds < _LEAST_CALIBRATION_SECONDS:
            raise AffectError(
                f"Only {calibration.seconds:.0f} s of speech were heard. "
                f"A profile needs about {_CALIBRATION_SECONDS}."
            )
        calibration.profile().save(staged)
    say(f"Saved. Use it with: affect monitor --profile {options.output}")
