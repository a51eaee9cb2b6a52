"""Which pairs of features interact, and which merely share a branch. `docs/interactions.md` has the method."""
