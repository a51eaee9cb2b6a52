"""Figures of a result, drawn with matplotlib. Import each from its own module."""
