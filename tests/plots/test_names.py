"""Taxa are written as in a paper, other names as they are, and a long name keeps what tells it apart."""

import io

import pytest

from endopy.plots import italics
from endopy.plots.features import plot_features
from endopy.plots.names import Names
from endopy.plots.network import plot_network
from tests.plots.made_up import faults, result, words

TAXA = ["s_Veillonella_parvula", "g_Streptococcus", "f_Lachnospiraceae"]


def labels(names):
    return Names(names).labels(names)


def starred(text):
    return text.replace(italics.START, "*").replace(italics.END, "*")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("s_Veillonella_parvula", "*Veillonella parvula*"),
        ("s__Ruminococcus_sp_5_1_39BFAA", "*Ruminococcus* sp. 5_1_39BFAA"),
        ("s_[Eubacterium]_rectale", "*[Eubacterium] rectale*"),
        ("s_Lachnospiraceae_bacterium_5_1", "*Lachnospiraceae* bacterium 5_1"),
        ("g_Streptococcus", "*Streptococcus*"),
        ("g_Clostridium (Lachnospiraceae)", "*Clostridium* (Lachnospiraceae)"),
        ("s_Dasheen_mosaic_virus", "*Dasheen mosaic virus*"),
        ("g_CAG-56", "CAG-56"),
        ("f_Veillonellaceae", "*Veillonellaceae*"),
        ("c_Actinobacteria", "*Actinobacteria* (class)"),
        ("s_unnamed_Blautia", "unnamed species of *Blautia*"),
        ("k__Bacteria;p__Firmicutes;c__Bacilli;o__Lactobacillales", "*Lactobacillales* (order)"),
        ("k__Bacteria;f__Lachnospiraceae;g__Blautia;s__", "unnamed member of *Blautia*"),
        ("Fusobacterium", "*Fusobacterium*"),
        ("Phocaeicola_vulgatus", "*Phocaeicola vulgatus*"),
        ("ASV12_Roseburia", "*Roseburia* (ASV12)"),
        ("Total_bilirubin", "Total_bilirubin"),
        ("number_reads", "number_reads"),
    ],
)
def test_a_taxon_among_taxa(name, expected):
    assert starred(Names([*TAXA, name]).whole(name)) == expected


def test_the_columns_of_a_plain_table_are_no_taxa():
    names = ["p_Value", "f_Score", "t_Max", "c_Reactive_protein", "g_Force", "Serum_sodium", "s_Total_time"]
    assert labels(names) == names


def test_namesakes_keep_the_names_that_part_them():
    names = ["k__Bacteria;f__Aaceae;g__Clostridium", "k__Bacteria;f__Baceae;g__Clostridium"]
    assert labels(names) == names


def test_names_within_a_rule():
    names = ["s_Veillonella_parvula", "s_Veillonella_parvula_A"]
    text = Names(names).within("s_Veillonella_parvula_A > 0.1 & s_Veillonella_parvula present", names)
    assert starred(text) == "*Veillonella parvula* A > 0.1 & *Veillonella parvula* present"


@pytest.mark.parametrize("before", range(0, 90, 7))
def test_a_long_name_keeps_the_part_that_tells_it_apart(before):
    names = [f"{'x' * before}{part}{'y' * (90 - before)}" for part in ("ALPHA", "OMEGA")]
    first, second = labels(names)
    assert "ALP" in first
    assert "OME" in second
    assert max(len(first), len(second)) <= 44


@pytest.mark.parametrize("plot", [plot_features, plot_network])
def test_figures_set_taxa_in_italics_and_can_keep_names_whole(plot):
    long = "s_Clostridium_sp_" + "ASF356$_" * 8
    de = result([(name, None, 1, 0.1) for name in [*TAXA, long]])
    figure = plot(de, label_length=None).figure
    assert "ASF356\\$ " * 7 in words(figure)
    assert faults(figure) == []
    species, *_ = figure.findobj(lambda each: getattr(each, "get_text", str)() == "Veillonella parvula")
    assert species.get_fontstyle() == "italic"
    assert r"$\mathit{Clostridium}$ sp. ASF356" in words(figure)
    figure.savefig(io.BytesIO(), format="pdf")
