"""Plumbing that knows nothing of rules or models."""
