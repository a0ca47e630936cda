from .app import Dashboard as Dashboard
from .state import State as State
