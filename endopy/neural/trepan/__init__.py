"""TREPAN: a small tree of m-of-n tests that imitates a classifier."""

import lazy_loader

# Names are imported on first use, so that the command starts without scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
