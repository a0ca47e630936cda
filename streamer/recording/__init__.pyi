from .exports import export as export
from .format import RecordingOptions as RecordingOptions
from .reading import Session as Session
from .reading import load_session as load_session
from .recorder import Recorder as Recorder
from .replay import Replay as Replay
