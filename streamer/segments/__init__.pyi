from .reading import read_segments as read_segments
from .spans import Span as Span
