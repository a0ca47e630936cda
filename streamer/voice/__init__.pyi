from .features.sets import FeatureSet as FeatureSet
from .frames.tracker import FrameTracker as FrameTracker
from .sounds import SoundDetector as SoundDetector
from .speakers.embedding import SpeakerModel as SpeakerModel
from .vad.segmenter import VadSegmenter as VadSegmenter
