"""Live sources: the microphone, its ring buffer, and telling when audio was lost."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
