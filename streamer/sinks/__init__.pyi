from .json_lines import JsonLines as JsonLines
from .lsl import LslOutlets as LslOutlets
from .sink import Sink as Sink
