from .downloads import obtain as obtain
from .onnx import Network as Network
from .outputs import writing as writing
from .timebase import HOP as HOP
from .timebase import RATE as RATE
from .timebase import Floats as Floats
