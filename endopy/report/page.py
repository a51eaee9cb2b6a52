"""Putting the report together."""

from __future__ import annotations

import base64
import hashlib
import os
import re
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
import pandas as pd
from markupsafe import Markup, escape

from endopy._utils.atomic import replacing
from endopy._utils.checks import check_range
from endopy._utils.errors import InputError, InputTypeError
from endopy.plots import italics
from endopy.plots.style import percent
from endopy.report import methods
from endopy.report.chapter import Chapter
from endopy.report.context import Choice, Cohorts, Explained, Score

if TYPE_CHECKING:
    from endopy.result.ensemble import DecisionEnsemble


def write_report(
    de: DecisionEnsemble | Mapping[Hashable, DecisionEnsemble | Explained],
    path: str | os.PathLike[str],
    *,
    title: str | None = None,
    model: str | None = None,
    preparation: Sequence[Choice] = (),
    score: Score | None = None,
    warnings: Sequence[str] = (),
    alphas: pd.DataFrame | None = None,
    validation: pd.DataFrame | None = None,
    validation_score: Score | None = None,
    associations: pd.DataFrame | None = None,
    screened: Sequence[str] = (),
    cohorts: Cohorts | None = None,
    rule_model: Any = None,
    abundances: Iterable[str] | None = None,
    min_group: int = 5,
) -> Path:
    """Write a result as one HTML file that works offline.

    The file holds counts and means of groups of samples, never a sample's ID or row.

    Parameters
    ----------
    de
        The result. For several classes in one report, each class's result by its label, or an `Explained` that
        holds the result with its own `score`, `alphas`, `validation`, `validation_score`, `associations`,
        `cohorts` and `rule_model`.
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
    validation, validation_score
        The table of `de.validate`, and the model's own score on that second cohort.
    associations
        In place of `de.associations`. It may add `explained_by` and `entangled_with`, each the name of a
        confounder.
    screened
        The columns that were screened as confounders.
    cohorts
        The effects and scores in each cohort.
    rule_model
        What `endopy.distill` gave.
    abundances
        The features that are relative abundances on a scale of 1, to be shown as percentages. By default,
        the taxa, if their values are such.
    min_group
        The mean outcome of a smaller group of samples is withheld.

    Returns
    -------
    Path
        The file written.

    Examples
    --------
    >>> import endopy
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> from tempfile import TemporaryDirectory
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> de = endopy.model2de(RandomForestClassifier(5, random_state=0).fit(X, y), "rf", X, y, class_pos=1)
    >>> with TemporaryDirectory() as folder:
    ...     write_report(de, f"{folder}/wine.html").name
    'wine.html'
    """
    path = Path(path)
    _check(path, preparation, warnings, screened, min_group)
    own = {
        "score": score,
        "alphas": alphas,
        "validation": validation,
        "validation_score": validation_score,
        "associations": associations,
        "cohorts": cohorts,
        "rule_model": rule_model,
    }
    results = _results(de, own)
    abundances = list(abundances) if isinstance(abundances, Iterator) else abundances
    chapters = [Chapter(each, screened, abundances, min_group, len(results)) for each in results]
    page = _render(
        title=title or _title(chapters),
        chapters=chapters,
        warnings=warnings,
        preparation=preparation,
        min_group=min_group,
        methods=methods.paragraph(chapters, model, preparation),
        citation=methods.CITATION,
        settings=methods.shown_settings(chapters[0].de),
        versions=methods.versions(),
    )
    with replacing(path) as file:
        file.write(page.encode(errors="replace"))
    return path


def _check(path: Path, preparation: object, warnings: object, screened: object, min_group: object) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name the file to write, such as {path / 'report.html'}.")
    if not path.parent.is_dir():
        raise InputError(f"The folder {path.parent} does not exist. Make it first, or write elsewhere.")
    if not isinstance(preparation, Sequence) or not all(isinstance(step, Choice) for step in preparation):
        raise InputTypeError("preparation must be a list of endopy.report.Choice.")
    if isinstance(warnings, str) or not isinstance(warnings, Sequence):
        raise InputTypeError("warnings must be a list of sentences.")
    if isinstance(screened, str) or not isinstance(screened, Sequence):
        raise InputTypeError("screened must be a list of columns' names.")
    check_range("min_group", min_group, 1)


def _results(de: Any, own: dict[str, Any]) -> list[Explained]:
    if not isinstance(de, Mapping):
        return [Explained(de, **own)]
    if not de:
        raise InputError("The mapping holds no class. Give each class's result by its label.")
    if given := [name for name, value in own.items() if value is not None]:
        raise InputError(f"With several classes, {given[0]} belongs in each class's endopy.report.Explained.")
    return [each if isinstance(each, Explained) else Explained(each) for each in de.values()]


def _title(chapters: list[Chapter]) -> str:
    first = chapters[0]
    if len(chapters) > 1:
        return f"What goes with each class of {first.outcome.column}"
    return f"What goes with {first.outcome.short}" if first.findings else f"Analysis of {first.outcome.short}"


def _read(name: str) -> str:
    return files("endopy.report").joinpath(name).read_text(encoding="utf-8")


def _with_italics(value: object) -> object:
    """Whatever the template prints passes through here. Text is escaped, and only its marks become tags."""
    if type(value) is not str or italics.START not in value:
        return value
    return Markup().join(
        Markup("<i>{}</i>").format(part) if slanted else escape(part) for part, slanted in italics.runs(value)
    )


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("endopy.report", "assets"),
        autoescape=True,
        finalize=_with_italics,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "runs": italics.runs,
        "unmarked": italics.unmarked,
        "unbroken": lambda number: re.sub(r" (?!\()", "\N{NO-BREAK SPACE}", number),
        "percent": percent,
        "place": lambda share: f"{100 * share:.1f}%",
    }
    return environment.get_template("report.html")


def _render(**parts: Any) -> str:
    scripts = [_read("assets/tables.js")]
    if any(chapter.network for chapter in parts["chapters"]):
        scripts += [_read("vendor/cytoscape.min.js"), _read("assets/network.js")]
    # The page's security policy lets only these very scripts run, and lets nothing be fetched.
    hashes = [base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts]
    return _template().render(parts, scripts=scripts, hashes=hashes, css=_read("assets/report.css"))
