"""Adaptive logic networks: trees of minima and maxima over linear pieces, after Armstrong's Atree 3.0."""

import lazy_loader

# Names are imported on first use, so that the command starts without scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
