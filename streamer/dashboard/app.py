"""Running the dashboard, or plain lines where there is no terminal."""

import asyncio
import logging
import ssl
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from rich.console import Console

from streamer.client.async_client import AsyncClient
from streamer.client.connection import connect
from streamer.dashboard.keyboard import Commands, key_presses
from streamer.dashboard.layout import arrange
from streamer.dashboard.panels import speaker_line, utterance_line
from streamer.dashboard.screen import Painter, stderr_muted
from streamer.dashboard.state import State, alert_text
from streamer.errors import AffectError
from streamer.protocol import events
from streamer.protocol.controls import Control

log = logging.getLogger(__name__)

_RESIZE_CHECK_SECONDS = 0.25


class Dashboard:
    """Shows a client's events until they end. `on_quit` is called for q and Ctrl-C."""

    def __init__(
        self, client: AsyncClient, on_quit: Callable[[], object], notes: list[str]
    ) -> None:
        self._client = client
        self._on_quit = on_quit
        self._notes = notes
        self._console = Console(highlight=False, markup=False, emoji=False)
        self._state = State()
        self._commands = Commands()
        self._changed = asyncio.Event()
        self._sending: set[asyncio.Task[None]] = set()

    async def run(self) -> None:
        if not self._console.is_terminal or self._console.is_dumb_terminal:
            await self._print_lines()
            return
        with self._console.screen(), stderr_muted(), key_presses(self._press):
            painting = asyncio.create_task(self._paint())
            try:
                async for event in self._client:
                    self._state = self._state.after(event)
                    while self._notes:
                        self._state.note("info", self._notes.pop(0))
                    self._changed.set()
                    if painting.done():
                        painting.result()
            finally:
                painting.cancel()
        # The screen is gone now, so leave the last utterances where they can be read.
        for utterance in list(self._state.utterances.values())[-10:]:
            self._console.print(utterance_line(self._state, utterance), soft_wrap=True)
        for each in self._state.totals:
            self._console.print(speaker_line(self._state, each), soft_wrap=True)

    async def _paint(self) -> None:
        painter = Painter(self._console)
        while True:
            painter.paint(arrange(self._state, *self._console.size, self._commands))
            self._changed.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(_RESIZE_CHECK_SECONDS):
                    await self._changed.wait()

    def _press(self, key: str) -> None:
        if control := self._commands.press(key, self._state):
            task = asyncio.create_task(self._send(control))
            self._sending.add(task)
            task.add_done_callback(self._sending.discard)
        if self._commands.quit:
            self._on_quit()
        self._changed.set()

    async def _send(self, control: Control) -> None:
        try:
            await self._client.control(control)
        except AffectError as error:
            self._state.note("error", str(error))

    async def _print_lines(self) -> None:
        async for event in self._client:
            self._state = self._state.after(event)
            if isinstance(event, events.Utterance) and event.words_status != "pending":
                self._console.print(utterance_line(self._state, event), soft_wrap=True)
            elif isinstance(event, events.Gap | events.Notice | events.Error):
                log.warning(event.message)
            elif isinstance(event, events.Alert):
                log.warning(alert_text(event))


async def show_own(
    url: str, token: str, certificate: Path | None, on_quit: Callable[[], object], notes: list[str]
) -> None:
    """The dashboard of this process's own server, whatever name its certificate has."""
    tls = None
    if certificate:
        tls = ssl.create_default_context(cafile=certificate)
        tls.check_hostname = False
        tls.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    async with connect(url, token=token, tls=tls, patience=1) as client:
        await Dashboard(client, on_quit, notes).run()
