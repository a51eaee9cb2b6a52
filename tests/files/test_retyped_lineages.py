"""Lineages that a spreadsheet has put in capitals, or whose underscores it has replaced."""

import pandas as pd
import pytest

import endopy
from endopy.files.paths import is_lineage

LINEAGES = [
    "k__Bacteria;f__Veillonellaceae;g__Veillonella;s__Veillonella_parvula",
    "k__Bacteria;f__Veillonellaceae;g__Dialister;s__",
    "k__Bacteria;f__Prevotellaceae;g__Prevotella;s__copri",
]


@pytest.mark.parametrize("retype", [str.upper, str.title, lambda text: text.replace("_", " ")])
@pytest.mark.parametrize("separator", [";", "|", "; "])
@pytest.mark.parametrize("across", [True, False])
def test_retyped_lineages_give_the_same_taxa(tmp_path, retype, separator, across):
    names = [retype(lineage.replace(";", separator)) for lineage in LINEAGES]
    counts = pd.DataFrame([[30, 10, 60], [10, 50, 40]], ["A", "B"], names)
    (counts if across else counts.T).to_csv(tmp_path / "taxa.tsv", sep="\t", index_label="id")
    data = endopy.study.prepare_taxa(endopy.read_table(tmp_path / "taxa.tsv")).data
    assert {name.lower(): list(values) for name, values in data.items()} == {
        "f_veillonellaceae": [0.4, 0.6],
        "g_dialister": [0.1, 0.5],
        "s_prevotella_copri": [0.6, 0.4],
        "s_veillonella_parvula": [0.3, 0.1],
    }


@pytest.mark.parametrize("name", ["D__High", "K  level", "C reactive protein; mg", "S"])
def test_plain_names_are_no_lineages(name):
    assert not is_lineage(name)
