"""Figures as files."""

from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

_DPI = 200


def save_figure(figure: Figure, stem: Path) -> None:
    """Write `figure` as PNG and SVG, at `stem` with those endings. The same figure gives the same bytes."""
    figure.savefig(f"{stem}.png", dpi=_DPI, pil_kwargs={"compress_level": 3})
    # With any layout engine, even the placeholder for none, matplotlib draws the figure twice.
    figure.set_layout_engine("none")
    with mpl.rc_context({"svg.hashsalt": "endopy"}):
        figure.savefig(f"{stem}.svg", metadata={"Date": None})
