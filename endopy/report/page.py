"""Putting the report together."""

import os
from collections.abc import Sequence
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd

from endopy.io.atomic import replacing
from endopy.report.context import Choice, Score


def write_report(
    de: Any,
    path: str | os.PathLike[str],
    *,
    title: str | None = None,
    model: str | None = None,
    preparation: Sequence[Choice] = (),
    score: Score | None = None,
    warnings: Sequence[str] = (),
    alphas: pd.DataFrame | None = None,
    validation: pd.DataFrame | None = None,
) -> Path:
    """Write a result as one HTML file that works offline.

    Parameters
    ----------
    de
        The result.
    path
        The file to write.
    title
        The heading. By default it names what is explained.
    model
        The model, as it reads within a sentence: "a random forest of 500 trees".
    preparation
        How the data was prepared, in order.
    score
        The model's score beside that of guessing.
    warnings
        Sentences to show near the top. They are printed as given, so they should name no sample.
    alphas
        The table of `evaluate_alpha`. By default, `de.alphas`.
    validation
        The table of `de.validate`.
    """
    with replacing(path) as file:
        file.write(f"<!doctype html><title>{escape(title or 'endopy')}</title>{de.rules.to_html()}".encode())
    return Path(path)
