"""Messages and progress bars, on stderr."""

import logging
import re
import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Text that cannot move the cursor or change a terminal."""
    return _CONTROLS.sub("\N{REPLACEMENT CHARACTER}", text)


class PrintableFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return "\n".join(map(printable, super().format(record).split("\n")))


def show_messages(*loggers: str) -> None:
    """Print what these packages log, as plain lines."""
    handler = logging.StreamHandler()
    handler.setFormatter(PrintableFormatter())
    if sys.stderr.isatty():
        handler.terminator = "\x1b[K\n"  # it may have been written over a line of progress
    logging.raiseExceptions = False  # the terminal may be gone
    for logger in map(logging.getLogger, loggers):
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)


def track(items: Iterable[Item], total: int, title: str) -> Iterator[Item]:
    """Show a bar where there is a terminal to show it on."""
    if total < 2 or not sys.stderr.isatty():
        yield from items
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        yield from progress.track(items, total, description=title)
