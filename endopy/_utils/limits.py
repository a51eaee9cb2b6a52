"""The sizes past which input is refused."""

TREE_DEPTH = 5_000
"""Tests on one branch."""

RULES = 10_000_000
"""Rules after spreading over levels."""

TESTS = 100_000_000
"""Tests in all rules together, before and after spreading."""

LEVELS = 1_000
"""`k`, the levels that a numeric column is cut into."""

RESAMPLES = 100_000
"""`times`, the resamples of one run."""
