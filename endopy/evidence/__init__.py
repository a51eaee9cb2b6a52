"""Which pairs of features interact, and which merely share a branch."""

from endopy.evidence.interactions.frame import find_interactions

__all__ = ["find_interactions"]
