"""What a result shows its users."""

import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.ensemble import RandomForestClassifier

import endopy

TABLES = ["rules", "nodes", "edges", "features", "interactions", "levels", "alphas"]


@pytest.fixture(scope="module")
def runs():
    X, y = load_wine(return_X_y=True, as_frame=True)
    forest = RandomForestClassifier(10, random_state=0).fit(X, y)
    return endopy.model2de_resampling(forest, "rf", X, y, times=5, k=3)


@pytest.mark.parametrize("name", TABLES)
def test_changing_a_table_changes_neither_the_result_nor_its_file(runs, name, tmp_path):
    de = endopy.stability_selection(runs, alpha_error=20)
    before, changed = getattr(de, name).copy(), getattr(de, name)
    assert len(before)
    changed[changed.columns[-1]] = -7
    de.save(tmp_path / "result.endopy")
    for result in de, endopy.load(tmp_path / "result.endopy"):
        pd.testing.assert_frame_equal(getattr(result, name), before)


def test_settings_and_notes_are_views(runs):
    de = endopy.stability_selection(runs)
    de.settings["k"] = runs.settings["k"] = 9
    de.notes.append("mine")
    assert (de.settings["k"], runs.settings["k"], "mine" in de.notes) == (3, 3, False)


def test_every_public_name_is_documented(runs):
    for result in runs, endopy.stability_selection(runs):
        names = [name for name in dir(result) if not name.startswith("_")]
        assert [name for name in names if not getattr(type(result), name).__doc__] == []
