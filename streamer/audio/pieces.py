"""What inputs give besides samples."""

from typing import NamedTuple

from streamer.support.timebase import Floats


class Lost(NamedTuple):
    """So many frames are missing here. They become a `gap` with this code and message."""

    frames: int
    code: str
    message: str


class Trouble(NamedTuple):
    """It becomes a `warning`."""

    code: str
    message: str


Piece = Floats | Lost | Trouble
