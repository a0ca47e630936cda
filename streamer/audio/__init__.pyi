from .clips import read_clip as read_clip
from .conditioning import Conditioner as Conditioner
from .encoding import write_audio as write_audio
from .files import AudioFile as AudioFile
from .folders import find_audio as find_audio
from .inputs import open_input as open_input
from .pieces import Lost as Lost
from .pieces import Trouble as Trouble
