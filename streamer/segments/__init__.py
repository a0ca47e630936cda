"""Spans of a recording that a user has marked, in the formats of their tools."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
