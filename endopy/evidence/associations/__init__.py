"""Which features go with the target: alone, after other features, or within a pair."""

from endopy.evidence.associations.frame import Associations, find_associations

__all__ = ["Associations", "find_associations"]
