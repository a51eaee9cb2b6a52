"""The method: its options, its steps, and the order in which they run."""
