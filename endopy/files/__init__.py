"""Readers of users' tables, sample sheets and lineages."""
