"""What every part needs: time units, paths, safe writing, tables, networks and jobs."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
