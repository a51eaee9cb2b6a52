import numpy as np
import pandas as pd
import pytest

from endopy.files.tables import read_metadata, read_table
from endopy.study import prepare_taxa
from tests.files import layouts

FAMILY = "k__Bacteria;p__P;c__C;o__O;f__"


def table(**columns):
    return pd.DataFrame({FAMILY + name.replace("X", ";"): values for name, values in columns.items()})


def plain_shares(counts):
    """Each named family, genus and species, summed one row at a time."""
    sums = {}
    for column, lineage in enumerate(layouts.LINEAGES):
        names = [f"f_{name}" for name in lineage[4:5]] + [f"g_{name}" for name in lineage[5:6]]
        for name in names + [f"s_{lineage[5]}_{name}" for name in lineage[6:]]:
            sums[name] = sums.get(name, 0) + counts[column] / counts.sum(axis=1)
    return pd.DataFrame(sums)


@pytest.mark.parametrize("layout", layouts.LAYOUTS)
def test_every_layout_gives_the_true_shares(tmp_path, layout):
    files = layouts.write(tmp_path, layout)
    ids = read_metadata(files["metadata"]).index
    read = read_table(files["table"], taxonomy=files.get("taxonomy"), samples=ids)
    data = prepare_taxa(read, keep_duplicates=True, keep_unnamed=False).data
    expected = plain_shares(layouts.study()[0])
    assert sorted(data.columns) == sorted(expected.columns)
    np.testing.assert_allclose(data[expected.columns], expected, atol=5e-7)


def test_rows_that_are_not_cumulative_are_summed_even_where_the_parent_is_larger():
    order = "k__Bacteria;p__Bacteroidetes;c__Bacteroidia;o__Bacteroidales"
    counts = pd.DataFrame({order: [3134, 4221], f"{order};f__Bacteroidaceae;g__Bacteroides": [3006, 2461]})
    data = prepare_taxa(counts, ranks="order,genus", shares=False, keep_unnamed=False).data
    assert data.to_dict("list") == {"o_Bacteroidales": [6140, 6682], "g_Bacteroides": [3006, 2461]}
    data = prepare_taxa(counts, ranks="o", shares=False, stacked=True).data
    assert data.to_dict("list") == {"o_Bacteroidales": [3134, 4221]}


def test_a_stacked_table_keeps_its_values_and_rounding_makes_no_taxon():
    shares = table(A=[100.0, 100], AXg__B=[33.33333, 60], AXg__C=[33.33333, 40], AXg__D=[33.33333, 0])
    data = prepare_taxa(shares, shares=False).data
    assert list(data.columns) == ["f_A", "g_B", "g_C", "g_D"]
    np.testing.assert_array_equal(data, shares)


def test_unnamed_groups_and_namesakes_under_two_parents_stay_apart():
    counts = table(AXg__uncultured=[1, 2], BXg__=[3, 5], AXg__Same=[7, 1], BXg__Same=[2, 9])
    prepared = prepare_taxa(counts, ranks="genus", shares=False)
    assert prepared.data.to_dict("list") == {
        "g_unnamed_A": [1, 2],
        "g_Same (A)": [7, 1],
        "g_unnamed_B": [3, 5],
        "g_Same (B)": [2, 9],
    }
    assert prepared.taxa["g"].is_unique


def test_a_name_typed_in_another_case_is_the_same_taxon():
    counts = table(AbXg__C=[1, 2], AbXg__D=[3, 5], abXg__E=[7, 1])
    assert prepare_taxa(counts, ranks="f", shares=False).data.to_dict("list") == {"f_Ab": [11, 8]}


def test_rare_and_duplicated_taxa_go_and_the_deepest_name_stays():
    counts = table(AXg__BXs__c=np.arange(1, 21), DXg__E=[5] + [0] * 19, DXg__F=[0, 1, 1] + [0] * 17)
    taxa = prepare_taxa(counts).taxa.set_index("Feature")
    assert list(taxa.index) == ["f_D", "g_F", "s_B_c"]
    assert taxa.loc["s_B_c", ["f", "g", "s", "same_as"]].tolist() == ["A", "B", "B_c", "g_B; f_A"]
    assert taxa.loc["f_D", ["g", "s"]].isna().all()


def test_variants_can_be_features_with_or_without_lineages(tmp_path):
    files = layouts.write(tmp_path, layouts.dada2)
    bare = prepare_taxa(read_table(files["table"]), keep_duplicates=True).data
    assert bare.shape == (60, 13)
    assert {len(name) for name in bare} == {8}
    np.testing.assert_allclose(bare.sum(axis=1), 1)
    named = prepare_taxa(read_table(files["table"], taxonomy=files["taxonomy"]), ranks="asv").data
    assert sum(name.endswith("_Veillonella_parvula") for name in named) == 2


def test_a_table_of_phyla_is_taken_at_that_rank():
    counts = pd.DataFrame({"k__Bacteria;p__A": [1, 3], "k__Bacteria;p__B": [3, 1]})
    assert prepare_taxa(counts).data.to_dict("list") == {"p_A": [0.25, 0.75], "p_B": [0.75, 0.25]}
    with pytest.raises(ValueError, match="Choose from: kingdom, phylum, asv"):
        prepare_taxa(counts, ranks="genus")


def test_another_cohort_gets_the_same_features():
    prepared = prepare_taxa(table(AXg__B=[1, 2], AXg__C=[3, 1], DXg__E=[1, 4]), ranks="genus")
    renamed = "d__Bacteria;p__New;c__C;o__O;f__A;g__"
    other = pd.DataFrame(
        {renamed + "C": [1] + [0] * 19, renamed + "Novel": [1] * 20, FAMILY + "A;g__B": [2] * 20}
    )
    assert prepared.apply(other).iloc[0].to_dict() == {"g_B": 0.5, "g_C": 0.25, "g_E": 0.0}


def test_transformed_values_are_refused():
    with pytest.raises(ValueError, match=r"negative.*--as-is"):
        prepare_taxa(table(A=[-1.2, 0.3], B=[1.2, -0.3]))


def test_the_cirrhosis_table_is_summed_as_unstacked(shared):
    counts = read_table(shared / "cirrhosis/raw/taxatable.txt")
    assert counts.shape == (130, 2579)
    genus = counts.filter(regex=";g__Veillonella(;|$)").sum(axis=1) / counts.drop(columns="").sum(axis=1)
    np.testing.assert_allclose(prepare_taxa(counts).data["g_Veillonella"], genus)
