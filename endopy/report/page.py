"""Putting the report together."""

from __future__ import annotations

import base64
import hashlib
import io
import os
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from endopy._utils.atomic import replacing
from endopy._utils.checks import check_range
from endopy._utils.errors import InputError, InputTypeError
from endopy.plots import style
from endopy.plots.alpha import plot_alpha
from endopy.plots.features import plot_features
from endopy.report import findings, methods, tables
from endopy.report.context import Choice, Score
from endopy.report.explorer import network_data
from endopy.report.groups import Groups
from endopy.report.wording import Wording

if TYPE_CHECKING:
    from endopy.result.ensemble import DecisionEnsemble

_VALIDATION = ("condition", "support", "effect", "n_new", "pred_new", "effect_new", "replicates", "verdict")


def write_report(
    de: DecisionEnsemble,
    path: str | os.PathLike[str],
    *,
    title: str | None = None,
    model: str | None = None,
    preparation: Sequence[Choice] = (),
    score: Score | None = None,
    warnings: Sequence[str] = (),
    alphas: pd.DataFrame | None = None,
    validation: pd.DataFrame | None = None,
    min_group: int = 5,
) -> Path:
    """Write a result as one HTML file that works offline.

    The file holds counts and means of groups of samples, never a sample's ID or row.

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
    min_group
        The mean outcome of a smaller group of samples is withheld.

    Returns
    -------
    Path
        The file written.
    """
    style.check_result(de)
    path = Path(path)
    alphas = de.alphas if alphas is None else alphas
    _check(path, preparation, score, warnings, alphas, validation, min_group)
    words = Wording(de, min_group)
    doubted = score is not None and score.no_better_than_chance
    page = _render(
        title=title or (f"Model of {words.outcome}" if doubted else f"What goes with {words.outcome}"),
        words=words,
        doubted=doubted,
        score=score and findings.describe_score(score),
        warnings=warnings,
        preparation=preparation,
        validation=None if validation is None else findings.describe_validation(validation),
        alpha=None if alphas is None or alphas.empty else _alpha(de, alphas),
        methods=methods.paragraph(de, words, model, preparation, score),
        citation=methods.CITATION,
        settings=methods.shown_settings(de),
        versions=methods.versions(),
        **_result(de, words, validation),
    )
    with replacing(path) as file:
        file.write(page.encode(errors="replace"))
    return path


def _check(
    path: Path,
    preparation: object,
    score: object,
    warnings: object,
    alphas: object,
    validation: object,
    min_group: object,
) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name the file to write, such as {path / 'report.html'}.")
    if not path.parent.is_dir():
        raise InputError(f"The folder {path.parent} does not exist. Make it first, or write elsewhere.")
    if not isinstance(preparation, Sequence) or not all(isinstance(step, Choice) for step in preparation):
        raise InputTypeError("preparation must be a list of endopy.report.Choice.")
    if score is not None and not isinstance(score, Score):
        raise InputTypeError(f"score must be an endopy.report.Score; got {type(score).__name__}.")
    if isinstance(warnings, str) or not isinstance(warnings, Sequence):
        raise InputTypeError("warnings must be a list of sentences.")
    if alphas is not None:
        style.check_table("alphas", alphas, ("alpha", "n_dec", "n_samp"), "evaluate_alpha")
    if validation is not None:
        style.check_table("validation", validation, _VALIDATION, "de.validate")
    check_range("min_group", min_group, 1)


def _result(de: DecisionEnsemble, words: Wording, validation: pd.DataFrame | None) -> dict[str, Any]:
    """The parts of the page that show the rules and the network."""
    rules, covered = _measured_rules(de, words)
    listings = [
        tables.rules_table(rules, words),
        tables.nodes_table(de, words),
        tables.edges_table(de, words),
    ]
    if len(de.interactions):
        listings.append(tables.interactions_table(de, words))
    if validation is not None:
        listings.insert(1, tables.validation_table(validation, words, len(de._content.y)))
    parts = {
        "data": findings.describe_data(de, words),
        "notes": de.notes,
        "interactions": findings.describe_interactions(de),
        "listings": [listing for listing in listings if listing.total],
    }
    if de.nodes.empty:
        return parts | {"network": None}
    groups = Groups(de, words)
    return parts | {
        "leading": findings.leading_features(de, words, groups),
        "rules": findings.describe_rules(de, words, covered),
        "network": network_data(de, rules, words, groups),
        "features": _image(plot_features(de, fig=Figure(), fit=True, title="")),
    }


def _measured_rules(de: DecisionEnsemble, words: Wording) -> tuple[pd.DataFrame, int | None]:
    """The rules with their `samples` and `mean` on all rows, and how many rows the stable ones cover."""
    if not words.stable:
        samples = np.rint(de.rules["support"].to_numpy(float) * len(de._content.y)).astype(int)
        return de.rules.assign(samples=samples, mean=de.rules["pred"]), None
    # A stable rule's own support and prediction are means over resamples.
    matches = np.asarray(de.matches(), bool)
    means = [de._content.y[rows].mean() if rows.any() else np.nan for rows in matches.T]
    return de.rules.assign(samples=matches.sum(axis=0), mean=means), int(matches.any(axis=1).sum())


def _alpha(de: DecisionEnsemble, alphas: pd.DataFrame) -> dict[str, Any]:
    selecting = de._content.options.selecting
    chosen = selecting.alpha_error if selecting else None
    figure = Figure((5.6, 3.3), layout="constrained")
    plot_alpha(alphas, ax=figure.add_subplot(), chosen=chosen, n_rows=len(de._content.y), title="")
    return {"chosen": chosen, "image": _image(figure), "table": tables.alpha_table(alphas)}


def _image(figure: Figure) -> str:
    """The figure as an address that holds it. As an image, an SVG can run nothing."""
    svg = io.BytesIO()
    with mpl.rc_context({"svg.hashsalt": "endopy", "svg.fonttype": "path"}):
        figure.savefig(svg, format="svg", facecolor="white", metadata=dict.fromkeys(("Date", "Creator")))
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def _read(name: str) -> str:
    return files("endopy.report").joinpath(name).read_text(encoding="utf-8")


def _render(**parts: Any) -> str:
    scripts = [_read("assets/tables.js")]
    if parts["network"]:
        scripts += [_read("vendor/cytoscape.min.js"), _read("assets/network.js")]
    # The page's security policy lets only these very scripts run, and lets nothing be fetched.
    hashes = [base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts]
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = environment.from_string(_read("assets/report.html"))
    return template.render(parts, scripts=scripts, hashes=hashes, css=_read("assets/report.css"))
