"""Events as a table, with a row per utterance."""

from pathlib import Path

from streamer.protocol.events import Event
from streamer.recording.collection import Gatherer
from streamer.recording.rows import utterance_rows
from streamer.support.table_files import TableFile


class UtteranceTable:
    """A session's rows are added when it ends. `folder` is where the table will lie."""

    def __init__(self, table: TableFile, folder: Path) -> None:
        self._table, self._folder = table, folder
        self._gatherer = Gatherer(Path("-"))

    def send(self, events: list[Event]) -> None:
        for session in filter(None, map(self._gatherer.take, events)):
            self._table.add(utterance_rows(session, self._folder))

    def close(self) -> None:
        """The next session may follow."""
