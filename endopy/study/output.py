"""Writing a study's findings as tables, figures and a report."""

import gc
from collections.abc import Callable, Hashable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from endopy._utils.workers import Workers
from endopy.files.sheet import PathLike
from endopy.plots.associations import plot_associations
from endopy.plots.cohorts import plot_cohorts
from endopy.plots.features import plot_features
from endopy.plots.files import save_figure
from endopy.plots.network import plot_network
from endopy.plots.score import plot_score
from endopy.plots.survival import plot_survival
from endopy.report import Explained, write_report
from endopy.result.edge_support import edges_with_support
from endopy.study.analysis import Say, analyse, workers_for
from endopy.study.choosing import MOST_CLASSES
from endopy.study.confounders import screened_names
from endopy.study.findings import Findings
from endopy.study.folder import Folder
from endopy.study.options import Study
from endopy.study.summary import is_blank, summarise
from endopy.study.tables import TABLES, tables, write_csv

_FIGURES = ("associations", "score", "cohorts", "features", "network", "survival")
_OF_EACH_CLASS = (
    *(f"{name}{{}}.{kind}" for name in _FIGURES for kind in ("svg", "png")),
    *("network{}.graphml", "result{}.endopy", "scorecard{}.endopy"),
)
_SUFFIXES = ("", *(f"-{number}" for number in range(2, MOST_CLASSES + 1)))
FILES = (
    *("report.html", "summary.txt"),
    *(f"{name}.csv" for name in TABLES),
    *(name.format(suffix) for suffix in _SUFFIXES for name in _OF_EACH_CLASS),
)


def run(
    study: Study, out: PathLike, *, overwrite: bool = False, progress: Say | bool | None = None
) -> Findings:
    """Analyse a study and write its results, as `endopy run` does.

    Parameters
    ----------
    study : Study
    out : str or path
        The folder. It gets all of the results or none.
    overwrite : bool, default False
        Replace earlier results in it. Other files stay.
    progress : callable or False, optional
        As in `analyse`.

    Returns
    -------
    Findings

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> load_iris(as_frame=True).frame.query("target > 0").to_csv("iris.csv", index=False)
    >>> findings = run(Study(table="iris.csv", target="target", trees=20, times=5), "results")
    >>> Path("results/report.html").is_file()
    True
    """
    folder = Folder(Path(out).expanduser(), FILES, overwrite)
    first = (study.table, study.metadata, study.taxonomy, study.model)
    second = (study.validate, study.validate_metadata, study.validate_taxonomy)
    folder.check(Path(path) for path in (*first, *second) if path is not None)
    findings = analyse(study, progress)
    if callable(progress):
        progress("Testing pairs of features, and writing the results")
    with TemporaryDirectory(prefix="endopy-") as draft:
        try:
            _write(findings, Path(draft), workers_for(study, progress))
        except OSError as error:
            raise OSError(
                f"Cannot draft the results in {Path(draft).parent}: {error.strerror or error}. "
                f"Free some space there, or set TMPDIR. Nothing in {folder.path} was changed."
            ) from error
        folder.publish(Path(draft))
    return findings


def _write(findings: Findings, folder: Path, workers: Workers) -> None:
    steps: list[Callable[[], object]] = [partial(_write_tables, findings, folder)]
    for each, suffix in zip(findings.comparisons, _SUFFIXES, strict=False):
        if suffix:  # Figures refer to themselves, and the command puts off the collector that frees them.
            steps.append(partial(gc.collect, 0))
        steps += [partial(_draw, plot, folder / f"{name}{suffix}") for name, plot in _figures(each).items()]
        steps.append(partial(_write_graphml, each, folder / f"network{suffix}.graphml"))
        steps.append(partial(each.de.save, folder / f"result{suffix}.endopy"))
        if each.rule_model is not None:
            steps.append(partial(each.rule_model.save, folder / f"scorecard{suffix}.endopy"))
    steps.append(partial(_write_report, findings, folder / "report.html"))
    for step in workers.shown(steps, len(steps), "Writing"):  # In turn: matplotlib is not safe in threads.
        step()
    (folder / "summary.txt").write_text(summarise(findings) + "\n", encoding="utf-8")


def _write_tables(findings: Findings, folder: Path) -> None:
    for name, table in tables(findings).items():
        write_csv(table, folder / f"{name}.csv")


def _figures(findings: Findings) -> dict[str, Callable[..., object]]:
    de, associations = findings.de, findings.associations
    title = "The model is no better than chance, and no finding stands" if is_blank(findings) else None
    figures: dict[str, Callable[..., object]] = {
        "score": partial(plot_score, findings.score, outcome=findings.outcome.words),
        "features": partial(plot_features, de, title=title),
        "network": partial(plot_network, de, title=title),
    }
    if de.task == "survival" and len(de.rules):
        figures["survival"] = partial(plot_survival, de, abundances=findings.shares)
    if associations["supported"].any():
        figures["associations"] = partial(
            plot_associations, de, associations=associations, abundances=findings.shares
        )
    if findings.cohorts is not None and associations["standing"].any():
        figures["cohorts"] = partial(
            plot_cohorts, de, findings.cohorts, associations=associations, abundances=findings.shares
        )
    return figures


def _draw(plot: Callable[..., object], stem: Path) -> None:
    figure = Figure()
    plot(fig=figure, fit=True)
    save_figure(figure, stem)


def _write_report(findings: Findings, path: Path) -> None:
    comparisons = findings.comparisons
    parts: dict[Hashable, Explained] = {
        each.outcome.class_pos: Explained(
            each.de,
            score=each.score,
            gain=each.gain,
            associations=each.associations,
            cohorts=each.cohorts,
            validation=each.validation,
            validation_score=each.validation_score,
            rule_model=each.rule_model,
            alphas=each.alphas,
        )
        for each in comparisons
    }
    context: dict[str, Any] = {
        "model": findings.model,
        "preparation": list(dict.fromkeys(choice for each in comparisons for choice in each.choices)),
        "warnings": list(dict.fromkeys(warning for each in comparisons for warning in each.warnings)),
        "screened": list(
            dict.fromkeys(name for each in comparisons for name in screened_names(each.confounders))
        ),
        "abundances": findings.shares,
    }
    write_report(parts, path, **context)


def _write_graphml(findings: Findings, path: Path) -> None:
    graph = findings.de.graph.copy()
    graph.vs["level"] = ["" if pd.isna(level) else str(level) for level in findings.de.nodes["level"]]
    graph.es["supported"] = edges_with_support(findings.de)["supported"].tolist()
    with path.open("wb") as file:
        graph.write_graphml(file)
    if not path.read_bytes().rstrip().endswith(b"</graphml>"):  # igraph does not report a failed write.
        raise OSError(f"{path.name} was cut short")
