"""The terminal dashboard. It knows only events, and gets them as a websocket client."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
