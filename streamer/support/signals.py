"""Being told to stop: Ctrl-C, SIGTERM, or a terminal that was closed."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

STOP_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]


@contextmanager
def on_stop_signal(stop: Callable[[], object]) -> Iterator[None]:
    """Call `stop` in place of ending the process. For the main thread only."""
    before = {number: signal.getsignal(number) for number in STOP_SIGNALS}
    for number, handler in before.items():
        if handler is not signal.SIG_IGN or number == signal.SIGINT:  # nohup stays in force
            signal.signal(number, lambda *_: stop())
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def interruptible(first: Callable[[], object] = lambda: None) -> Iterator[None]:
    """Call `first`, and raise KeyboardInterrupt. Later signals let the cleaning up finish."""
    stopping = False

    def interrupt() -> None:
        nonlocal stopping
        if not stopping:
            stopping = True
            first()
            raise KeyboardInterrupt

    with on_stop_signal(interrupt):
        yield


@contextmanager
def on_interrupt(stop: Callable[[], object]) -> Iterator[None]:
    """Call `stop` in the event loop for Ctrl-C, SIGTERM or a closed terminal."""
    import asyncio

    loop = asyncio.get_running_loop()
    with on_stop_signal(lambda: loop.call_soon_threadsafe(stop)):
        yield
