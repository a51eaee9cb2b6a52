"""Which pairs of features interact, and which merely share a branch. `docs/method.md` has the method."""
