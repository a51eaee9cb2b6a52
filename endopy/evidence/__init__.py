"""What the rows say of each feature and each pair, from one engine of generalized linear models."""

from endopy.evidence.interactions.frame import find_interactions

__all__ = ["find_interactions"]
