from .model import Model as Model
from .profile import Profile as Profile
from .scorer import Scorer as Scorer
from .text import TextScorer as TextScorer
