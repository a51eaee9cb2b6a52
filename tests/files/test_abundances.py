"""Abundances without lineages, plain tables, and a second cohort."""

import numpy as np
import pandas as pd
import pytest

from endopy._utils.errors import InputError
from endopy.study import Study, prepare_taxa
from endopy.study.cohort import read_cohort
from endopy.study.taxa import same_columns

RNG = np.random.default_rng(0)
IDS = [f"S{number:02}" for number in range(40)]
COUNTS = RNG.poisson(RNG.lognormal(4, 1.5, (40, 12))) * (RNG.random((40, 12)) < 0.7)
SHARES = COUNTS / COUNTS.sum(axis=1, keepdims=True)
GENERA = ["Blautia", "Dorea", "Prevotella", "Lactobacillus", "Oscillospira", "Ezakia", "Tyzzera", "Rothia"]
GENERA += ["UCG-002", "Gemmiger", "Alistipes", "Moryia"]
SPECIES = [f"{genus} longus" for genus in GENERA]
OPAQUE = [f"v{number}" for number in range(12)]
TARGET = pd.Series(["a", "b"] * 20, IDS, name="y")


@pytest.fixture
def read(tmp_path):
    def cohort(values, names, turned=False, besides=None, **options):
        table, sheet = pd.DataFrame(values, IDS, names), None
        if besides is None:
            TARGET.to_csv(sheet := tmp_path / "sheet.csv", index_label="id")
        else:
            table = pd.concat([pd.DataFrame(besides, IDS), table, TARGET], axis=1)
        (table.T if turned else table).to_csv(tmp_path / "table.csv")
        return read_cohort(Study(table=tmp_path / "table.csv", metadata=sheet, target="y", **options))

    return cohort


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize(
    "names", [GENERA, SPECIES, OPAQUE, [f"PWY-{n}: a long name {'x' * 40}" for n in range(12)]]
)
@pytest.mark.parametrize("values", [COUNTS, SHARES, 100 * SHARES], ids=["counts", "shares", "percent"])
def test_abundances_get_shares_under_their_own_names(read, values, names, turned):
    cohort = read(values, names, turned)
    np.testing.assert_allclose(prepare_taxa(cohort.abundances).data[names], SHARES)
    assert cohort.choices[0].option == "--plain"
    assert cohort.depth.tolist() == COUNTS.sum(axis=1).tolist() if values is COUNTS else cohort.depth is None


@pytest.mark.parametrize(
    ("values", "names"),
    [
        (RNG.lognormal(size=(40, 12)), OPAQUE),
        (RNG.normal(size=(40, 12)), GENERA),
        (RNG.integers(0, 2, (40, 12)), GENERA),
        (RNG.integers(0, 100, (40, 12)), OPAQUE),
        (np.minimum(COUNTS, 255), OPAQUE),
        (np.eye(12)[np.arange(40) % 12], OPAQUE),
        (SHARES[:, :4], GENERA[:4]),
    ],
    ids=["measurements", "transformed", "presence", "scores", "pixels", "dummies", "a few markers"],
)
def test_a_plain_table_stays_plain(read, values, names):
    cohort = read(values, names)
    assert (cohort.abundances, cohort.plain_columns, cohort.choices[0].option) == (
        None,
        names,
        "--abundances",
    )


def test_the_user_overrules(read):
    assert read(COUNTS, GENERA, abundances=False).plain_columns == GENERA
    assert list(read(SHARES[:, :4], OPAQUE[:4], abundances=True).abundances) == OPAQUE[:4]


def test_measurements_beside_taxa_are_not_summed_with_them(read):
    cohort = read(COUNTS, GENERA, besides={"age": range(20, 60), "CRP": range(40)})
    assert list(cohort.abundances) == GENERA
    assert "'age', 'CRP'" in cohort.choices[1].sentence


def test_unassigned_reads_count_for_the_depth_alone_and_sums_for_nothing(read):
    names = ["K00001", "K00001|g__A.s__A_b", "K00001|unclassified", "K00002", "K00003", "UNMAPPED", "Total"]
    cohort = read(np.outer(range(1, 41), [100, 60, 40, 200, 100, 600, 1000]), names)
    assert cohort.depth["S00"] == 1000
    data = prepare_taxa(cohort.abundances, keep_duplicates=True).data
    assert data.loc["S00"].to_dict() == {"K00001": 0.25, "K00002": 0.5, "K00003": 0.25}


def test_several_ranks_without_lineages_count_once():
    table = pd.DataFrame(
        {"g__A": [8, 4], "g__B": [2, 6], "s__A_a": [5, 1], "s__A_b": [3, 3], "s__B_a": [2, 6]}
    )
    assert prepare_taxa(table).data.iloc[0].tolist() == [0.8, 0.2, 0.5, 0.3]


@pytest.mark.parametrize("shares", [True, False])
@pytest.mark.parametrize("spell", [str, lambda name: f"s__{name}", lambda name: f"k__Bacteria|s__{name}"])
def test_a_second_cohort_may_be_in_percent_and_lack_a_species(shares, spell):
    names = [name.replace(" ", "_") for name in SPECIES]
    first = prepare_taxa(pd.DataFrame(SHARES, IDS, SPECIES), shares=shares)
    second = pd.DataFrame(100 * SHARES, IDS, map(spell, ["Novel_one", *names[1:]]))
    pd.testing.assert_frame_equal(first.apply(second), first.data.assign(**{SPECIES[0]: 0.0}), rtol=1e-9)


def test_unchanged_columns_get_the_first_cohorts_units():
    first = pd.DataFrame(SHARES, IDS, SPECIES)
    found = same_columns(100 * first.rename(columns={SPECIES[0]: "Novel one"}), first, SPECIES[:2])
    np.testing.assert_allclose(found, SHARES[:, :2] * [0, 1])
    with pytest.raises(InputError, match="counts and the other shares"):
        same_columns(pd.DataFrame(COUNTS, IDS, SPECIES), first, SPECIES)


def test_a_second_cohort_without_the_rank_is_refused():
    first = prepare_taxa(pd.DataFrame({"k__B;g__A;s__a": [1, 2], "k__B;g__A;s__b": [2, 1]}))
    with pytest.raises(InputError, match="names no species"):
        first.apply(pd.DataFrame({"k__B;g__A": [1, 2]}))


@pytest.mark.parametrize(
    ("table", "sheet", "target", "shape"),
    [
        ("crc/species.csv.gz", "crc/samples.csv", "study_condition", (551, 484)),
        ("hmp2/species.tsv.gz", "hmp2/samples.tsv", "diagnosis", (1527, 151)),
    ],
)
def test_real_species_tables(shared, table, sheet, target, shape):
    study = Study(table=shared / "studies" / table, metadata=shared / "studies" / sheet, target=target)
    assert read_cohort(study).abundances.shape == shape
