from .analyzer import Analyzer as Analyzer
from .engine import Engine as Engine
from .observers import Observer as Observer
from .record import UtteranceRecord as UtteranceRecord
from .settings import Settings as Settings
from .stages import Heard as Heard
from .stages import Stage as Stage
from .summary import Summariser as Summariser
