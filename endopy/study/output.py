"""Writing a study's findings as tables, figures and a report."""

import csv
import re
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure

from endopy.files.sources import PathLike
from endopy.plots.features import plot_features
from endopy.plots.network import plot_network
from endopy.report import write_report
from endopy.result.edge_support import edges_with_support
from endopy.study.analysis import Findings, analyse
from endopy.study.folder import Folder
from endopy.study.options import Study
from endopy.study.summary import summarise

TABLES = (
    "rules",
    "nodes",
    "edges",
    "interactions",
    "alphas",
    "validation",
    "prepared",
    "lineages",
    "left_out",
)
FILES = (
    *(f"{name}.csv" for name in TABLES),
    *(f"{name}.{kind}" for name in ("features", "network") for kind in ("svg", "png")),
    *("network.graphml", "result.endopy", "report.html", "summary.txt"),
)
_MOST_PAIRS = 1000
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")  # noqa: RUF001


def run(
    study: Study, out: PathLike, *, overwrite: bool = False, progress: Callable[[str], None] | None = None
) -> Findings:
    """Analyse a study and write its results, as `endopy run` does.

    Parameters
    ----------
    study : Study
    out : str or path
        The folder. It gets all of the results or none.
    overwrite : bool, default False
        Replace earlier results in it. Other files stay.
    progress : callable, optional
        As in `analyse`.

    Returns
    -------
    Findings
    """
    folder = Folder(Path(out).expanduser(), FILES, overwrite)
    first = (study.table, study.metadata, study.taxonomy, study.model)
    second = (study.validate, study.validate_metadata, study.validate_taxonomy)
    folder.check(Path(path) for path in (*first, *second) if path is not None)
    findings = analyse(study, progress)
    if progress:
        progress("Testing pairs of features, and writing the results")
    with TemporaryDirectory(prefix="endopy-") as draft:
        try:
            _write(findings, Path(draft))
        except OSError as error:
            raise OSError(
                f"Cannot draft the results in {Path(draft).parent}: {error.strerror or error}. "
                f"Free some space there, or set TMPDIR. Nothing in {folder.path} was changed."
            ) from error
        folder.publish(Path(draft))
    return findings


def _write(findings: Findings, folder: Path) -> None:
    de = findings.de
    for name, table in _tables(findings).items():
        if table is not None:
            write_csv(table, folder / f"{name}.csv")
    title = "The model is no better than chance: this is not a finding"
    for name, plot in (("features", plot_features), ("network", plot_network)):
        figure = Figure()
        plot(de, fig=figure, fit=True, title=title if findings.score.no_better_than_chance else None)
        figure.savefig(folder / f"{name}.png", dpi=200)
        figure.set_layout_engine("none")
        with mpl.rc_context({"svg.hashsalt": "endopy"}):
            figure.savefig(folder / f"{name}.svg", metadata={"Date": None})
    _write_graphml(findings, folder / "network.graphml")
    de.save(folder / "result.endopy")
    write_report(
        de,
        folder / "report.html",
        model=findings.model,
        preparation=findings.choices,
        score=findings.score,
        warnings=findings.warnings,
        alphas=findings.alphas,
        validation=findings.validation,
    )
    (folder / "summary.txt").write_text(summarise(findings) + "\n", encoding="utf-8")


def _tables(findings: Findings) -> dict[str, pd.DataFrame | None]:
    de = findings.de
    pairs = de.interactions.reset_index(drop=True)
    prepared = None
    if findings.taxa is not None:
        prepared = pd.concat([findings.target, findings.data], axis=1)
        prepared = prepared.reset_index(names="sample-id", allow_duplicates=True)
    left_out = [(each, f"Samples {reason}") for reason, ids in findings.left_out.items() for each in ids]
    tables = (
        de.rules,
        de.nodes,
        edges_with_support(findings.de),
        pairs[pairs["supported"] | (pairs.index < _MOST_PAIRS)],
        findings.alphas,
        findings.validation,
        prepared,
        findings.taxa,
        pd.DataFrame(left_out, columns=["sample", "reason"]) if left_out else None,
    )
    return dict(zip(TABLES, tables, strict=True))


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a table that a spreadsheet shows as it is: no text is taken for a formula, or garbled."""
    table = table.copy(deep=False)
    for position, kind in enumerate(table.dtypes):
        if not pd.api.types.is_numeric_dtype(kind):
            table.isetitem(position, table.iloc[:, position].astype(object).map(_inert))
    text = table.rename(columns=_inert).to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    # Excel needs the byte-order mark to read UTF-8; other programs are better off without.
    path.write_bytes(text.encode("utf-8" if text.isascii() else "utf-8-sig"))


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _write_graphml(findings: Findings, path: Path) -> None:
    graph = findings.de.graph.copy()
    graph.vs["level"] = ["" if pd.isna(level) else str(level) for level in findings.de.nodes["level"]]
    graph.es["supported"] = edges_with_support(findings.de)["supported"].tolist()
    with path.open("wb") as file:
        graph.write_graphml(file)
    if not path.read_bytes().rstrip().endswith(b"</graphml>"):  # igraph does not report a failed write.
        raise OSError(f"{path.name} was cut short")
