"""The user's table and target, in the one form that the rest of endopy reads."""
