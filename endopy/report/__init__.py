"""A result as one HTML file that works offline."""

from endopy.report.context import Choice, Score
from endopy.report.page import write_report

__all__ = ["Choice", "Score", "write_report"]
