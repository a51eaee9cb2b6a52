"""Short, stable decision rules and a network of interacting features from a fitted model."""

__version__ = "0.1.0"
