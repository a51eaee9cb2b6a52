"""CPU time of the figures and the report, as a ratio to a plain matplotlib bar chart in the same run.

Run: python benchmarks/figures.py
"""

import io
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier
from timing import cpu_seconds

import endopy
from endopy.plots.associations import plot_associations


def results() -> dict[str, endopy.DecisionEnsemble]:
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    model = RandomForestClassifier(100, random_state=0).fit(X, y)
    runs = endopy.model2de_resampling(model, "rf", X, y, progress=False)
    rng = np.random.default_rng(0)
    wide = pd.DataFrame(rng.normal(size=(200, 10_000))).add_prefix("s_Some_long_species_name_")
    label = wide.iloc[:, :3].sum(axis=1) > 0
    forest = RandomForestClassifier(500, random_state=0).fit(wide, label)
    return {
        "stable": endopy.stability_selection(runs, alpha_error=10),
        "unselected": endopy.model2de(model, "rf", X, y, k=3, filter=False, fdr=None, progress=False),
        "10,000 features": endopy.model2de(forest, "rf", wide, label, filter=False, fdr=None, progress=False),
    }


def to_png(plot: Callable[..., object]) -> None:
    figure = Figure()
    plot(fig=figure, fit=True)
    figure.savefig(io.BytesIO(), format="png")


def bar_chart(de: endopy.DecisionEnsemble) -> None:
    top, figure = de.features.head(30), Figure(layout="constrained")
    figure.add_subplot().barh(top["feature"], top["importance"])
    figure.savefig(io.BytesIO(), format="png")


def main() -> None:
    print("| Result | Nodes | Edges | Bar chart | Associations | Features | Network | Report | Report size |")
    print("|---" * 9 + "|")
    for name, de in results().items():
        de.interactions  # noqa: B018 (computed once, and no part of the drawing)
        peer = cpu_seconds(partial(bar_chart, de))
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "report.html")
            works = [
                partial(to_png, partial(plot_associations, de)),
                partial(to_png, de.plot_features),
                partial(to_png, de.plot_network),
                partial(de.report, path),
            ]
            times = [f"{spent:.2f} s ({spent / peer:.1f}x)" for spent in map(cpu_seconds, works)]
            size = f"{path.stat().st_size / 1e6:.1f} MB"
        cells = [
            name,
            f"{len(de.nodes):,}",
            f"{len(de.edges):,}",
            f"{peer:.2f} s",
            *times,
            size,
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
