from .files import analyze as analyze
from .outlet import Outlet as Outlet
from .pacing import LivePacing as LivePacing
from .session import RunningSession as RunningSession
