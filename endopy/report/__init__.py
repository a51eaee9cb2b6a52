"""A result as one HTML file that works offline."""

from endopy.report.context import Choice, Cohorts, Explained, Score
from endopy.report.page import write_report

__all__ = ["Choice", "Cohorts", "Explained", "Score", "write_report"]
