"""Tests, rule sets, the rows that pass them, and their notation."""
