from .controls import Control as Control
from .events import Event as Event
from .events import Utterance as Utterance
from .events import decode as decode
