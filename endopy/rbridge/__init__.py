"""R in both directions: checks against endoR, results to and from R, and the Python side of the R package."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
