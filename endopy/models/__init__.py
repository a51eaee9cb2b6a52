"""Readers of fitted tree models. Each gives a `Forest`, and is loaded on first use."""

from endopy.models.forest import Forest
from endopy.models.read import read_crowns, read_model
from endopy.models.trees import Trees

__all__ = ["Forest", "Trees", "read_crowns", "read_model"]
