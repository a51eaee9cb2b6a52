"""Against the real endoR. Without it, these tests skip."""

import subprocess

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import endopy
from endopy.api import pipeline, selection
from endopy.cli import main
from endopy.method import analysis
from endopy.rbridge import write_rds
from tests.method.recorded import DATA
from tests.rbridge.configurations import configuration, fit, table

pytestmark = pytest.mark.usefixtures("endor")


def study(kind="xgb", seed=1, factor=False, scale=1):
    X, signal = table(np.random.default_rng(seed), factor, dummies=False)
    X[X.columns[:3]] *= scale
    return fit(kind, X, signal, False, seed, None), "auto", X, signal


@pytest.mark.parametrize(
    ("seed", "kind"),
    [
        *((seed, None) for seed in range(32)),
        *((seed, kind) for seed in (0, 8, 12, 24) for kind in ("ranger", "gbm")),
    ],
)
def test_random_configuration(seed, kind, tmp_path):
    arguments, options = configuration(seed, tmp_path, kind)
    comparison = endopy.compare_with_r(*arguments, **options)
    assert comparison.ok, comparison
    assert comparison.stages.set_index("stage")["agree"]["nodes"] > 0


@pytest.mark.parametrize("resampling", [{}, {"times": 3, "p": 0.8, "alpha_error": 60, "pi_thr": 0.6}])
def test_twin_terms_of_merged_taxa(resampling):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(0.3, 3, (90, 5)).round(2), columns=[*"abcdz"]).eval("A = a + b\nB = c + d")
    y = ((X["A"] > 3.2) * (X["z"] > 1.5) * 2 + (X["B"] > 3.5) + rng.normal(size=90) / 3 > 0.8).astype(int)
    taxa = pd.DataFrame({"Feature": [*"abcdAB"], "f": "F", "g": [*"AABBAB"], "s": [*"abcd", None, None]})
    options = {"aggregate_taxa": True, "taxa": taxa, "filter": False, **resampling}
    comparison = endopy.compare_with_r(fit("forest", X, y, True, 0, None), "rf", X, y, **options)
    assert comparison.ok, comparison
    assert "Downgraded" in set(comparison.compat.new_features["changed"])


@pytest.mark.parametrize(
    ("module", "step", "perturb", "options", "stage"),
    [
        (
            pipeline,
            "prune_exhaustively",
            lambda step: lambda *a: step(*a[:2], 0.5, *a[3:]),
            {},
            "rules_pruned",
        ),
        (analysis, "important", lambda step: lambda *a: step(*a)[1:], {}, "rules_filtered"),
        (pipeline, "build_network", lambda step: lambda *a: step(*a[:2], a[2] * 1.001, *a[3:]), {}, "nodes"),
        (selection, "_q", lambda step: lambda *a: step(*a) + 2, {"times": 2}, "rules_summary"),
    ],
)
def test_a_perturbed_step_is_named(monkeypatch, module, step, perturb, options, stage):
    monkeypatch.setattr(module, step, perturb(getattr(module, step)))
    comparison = endopy.compare_with_r(*study(), **options)
    assert (comparison.ok, comparison.first_difference) == (False, stage)
    assert len(comparison.differences)


@pytest.mark.parametrize(
    ("given", "options", "faults"),
    [
        ({"factor": True, "scale": 100}, {}, {"R4"}),
        ({}, {"discretize": True, "mode": "model", "k": 3}, {"R5", "R7"}),
        ({"scale": 1e-5}, {"discretize": True, "mode": "model"}, {"R11"}),
    ],
)
def test_faults_of_r_are_named(given, options, faults):
    comparison = endopy.compare_with_r(*study(**given), **options)
    assert not comparison.ok
    assert faults <= {note.partition(":")[0] for note in comparison.notes}


def test_the_command_on_a_model_of_r(tmp_path):
    folder = DATA / "endor" / "iris-k3"
    pd.read_csv(folder / "data.csv").join(pd.read_csv(folder / "target.csv")).to_csv(
        tmp_path / "t.csv", index=False
    )
    options = ["--target", "target", "--class-pos", "versicolor", "--ntree", "5", "--discretize", "--k", "3"]
    result = CliRunner().invoke(
        main, ["compare", str(tmp_path / "t.csv"), "--model", str(folder / "model.rds"), *options]
    )
    assert result.exit_code == 0, result.output
    assert "the model as it is" in result.output
    assert "What the corrected default changes" in result.output


def test_endor_draws_a_result_of_endopy(tmp_path):
    de = endopy.model2de(*study(), discretize=True)
    write_rds(de, tmp_path / "de.rds")
    script = """de <- readRDS("de.rds")
    print(endoR::plotFeatures(de))
    print(network <- endoR::plotNetwork(de, hide_isolated_nodes = FALSE))
    cat(nrow(network$data))"""
    done = subprocess.run(
        ["Rscript", "-"], input=script, text=True, cwd=tmp_path, capture_output=True, check=True
    )
    assert done.stdout == str(len(de.nodes))


def test_weights_go_with_resampling():
    model, kind, X, y = study()
    comparison = endopy.compare_with_r(
        model, kind, X, y, times=2, p=0.8, sample_weight=1 + X["smoker"], filter=False
    )
    assert comparison.ok, comparison
