"""Each database's lineages, and the rank that each name gets."""

import numpy as np
import pandas as pd
import pytest

from endopy._utils.errors import InputError
from endopy.files.lineages import rank_lineages, spell
from endopy.files.paths import is_lineage
from endopy.study import prepare_taxa

ECOLI = "Enterobacterales;Enterobacteriaceae;Escherichia;Escherichia coli"
SPELLED = "o__Enterobacterales;f__Enterobacteriaceae;g__Escherichia;s__Escherichia_coli"
KARENIA = "Dinophyceae;Gymnodiniales;Kareniaceae;Karenia"


def read(*texts):
    found = rank_lineages(texts).lineages
    return [";".join(step for step in spell(found[text]).split(";") if step[3:]) for text in texts]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sk__Eukaryota;k__Fungi;p__Ascomycota", "d__Eukaryota;k__Fungi;p__Ascomycota"),
        ("sk__Bacteria;k__;p__Bacillota", "k__Bacteria;p__Bacillota"),
        ("k__Eukaryota|k__Fungi|p__Ascomycota", "d__Eukaryota;k__Fungi;p__Ascomycota"),
        ("x__cellular_organisms|k__Bacteria|x__Terrabacteria_group|p__Bacillota", "k__Bacteria;p__Bacillota"),
        ("Root; d__Bacteria; p__Bacillota", "k__Bacteria;p__Bacillota"),
        ("d__Eukaryota; p__Arthropoda; ps__Hexapoda; c__Insecta", "k__Eukaryota;p__Arthropoda;c__Insecta"),
        ("d:Bacteria(1.00),p:Bacillota(0.98),g:Dorea(0.9)", "k__Bacteria;p__Bacillota;g__Dorea"),
        ("k:Eukaryota,d:TSAR,p:Alveolata", "k__Eukaryota;p__Alveolata"),
        ("-_cellular organisms;d_Bacteria;-_FCB group;p_Bacteroidota", "k__Bacteria;p__Bacteroidota"),
        ("Bacteria.Firmicutes.Bacilli.Bacillales", "k__Bacteria;p__Firmicutes;c__Bacilli;o__Bacillales"),
        (f"Bacteria;Pseudomonadota;Gamma;{ECOLI}", f"k__Bacteria;p__Pseudomonadota;c__Gamma;{SPELLED}"),
        (
            f"cellular organisms;Bacteria;Pseudomonadati;Pseudomonadota;Gamma;{ECOLI}",
            f"d__Bacteria;k__Pseudomonadati;p__Pseudomonadota;c__Gamma;{SPELLED}",
        ),
        (ECOLI, SPELLED),
        (
            f"Eukaryota;Alveolata;Dinoflagellata;{KARENIA};Karenia_sp.",
            "d__Eukaryota;k__Alveolata;p__Dinoflagellata;c__Dinophyceae;o__Gymnodiniales;f__Kareniaceae;g__Karenia",
        ),
        (
            "Eukaryota;TSAR;Alveolata;Dinoflagellata;Dino;Dino_X;Dino_XX;Dino_XXX;Dino_XXX_sp.",
            "d__Eukaryota;k__TSAR;p__Alveolata;c__Dino",
        ),
        (
            "Eukaryota;TSAR;Alveolata;Dinoflagellata;Syndiniales;Dino-Group-II;Clade-1;Clade-1_X;Clade-1_X_sp.",
            "d__Eukaryota;k__TSAR;p__Alveolata;c__Syndiniales;o__Dino-Group-II;f__Clade-1",
        ),
        ("k__Fungi;g__Aspergillus;s__Aspergillus_sp;sh__SH0001.09FU", "k__Fungi;g__Aspergillus"),
        (
            "d__Bacteria;f__Muribaculaceae;g__Muribaculaceae;s__uncultured_bacterium",
            "k__Bacteria;f__Muribaculaceae",
        ),
        (
            "d__Bacteria;p__Actinobacteria;c__Actinobacteria",
            "k__Bacteria;p__Actinobacteria;c__Actinobacteria",
        ),
        ("d__Bacteria;f__UBA1381;g__UBA1381", "k__Bacteria;f__UBA1381;g__UBA1381"),
        ("d__Bacteria;f__Clostridiaceae;g__Clostridium_X", "k__Bacteria;f__Clostridiaceae;g__Clostridium_X"),
        ("k__Bacteria|f__Lachnospiraceae|g__Lachnospiraceae_noname", "k__Bacteria;f__Lachnospiraceae"),
        ("k__Bacteria;f__Lachnospiraceae;g__Lachnospiraceae_ge", "k__Bacteria;f__Lachnospiraceae"),
        ("k__Bacteria;f__Lachnospiraceae;g__Lachnospiraceae Family", "k__Bacteria;f__Lachnospiraceae"),
        ("d__Bacteria;f__Unknown_Family;g__Incertae Sedis", "k__Bacteria"),
    ],
)
def test_each_name_gets_its_rank(text, expected):
    assert is_lineage(text)
    assert read(text) == [expected]


@pytest.mark.parametrize(
    "name",
    [
        *(
            "norank",
            "norank_f__{}",
            "{}_NA",
            "NA_{}",
            "f__{}",
            "{} (family)",
            "un_f_{}",
            "{}_uc",
            "{}--other",
        ),
        *("{}.unclassified", "Family_{}", "Others", "not assigned", "?", "undetermined", "0.98"),
        *("Multi-affiliation", "not identified", "undef", "bacterium_enrichment", "alpha_proteobacterium"),
    ],
)
@pytest.mark.parametrize("family", ["Lachnospiraceae", "UCG-010"])
def test_what_fills_a_rank_is_no_name(name, family):
    assert read(f"k__Bacteria;f__{family};g__{name.format(family)}") == [f"k__Bacteria;f__{family}"]


@pytest.mark.parametrize(
    "name", ["Family_XIII_AD3011_group", "Lachnospiraceae_[G-2]", "PAC001046_g", "Bacillus_C"]
)
def test_an_odd_name_is_a_name(name):
    assert read(text := f"k__Bacteria;f__Lachnospiraceae;g__{name}") == [text]


def test_any_number_of_clades_may_lie_between_ranks():
    fcb = "Bacteria;FCB group;Bacteroidota/Chlorobiota group;Bacteroidota;Bacteroidia;Bacteroidales"
    assert read(
        f"Bacteria;Pseudomonadota;Gamma;{ECOLI};Escherichia coli K-12",
        f"{fcb};Tannerellaceae;Parabacteroides",
        f"{fcb};Rikenellaceae;Alistipes;unclassified Alistipes;Alistipes sp. AP11",
    ) == [
        f"k__Bacteria;p__Pseudomonadota;{SPELLED}",
        "k__Bacteria;p__Bacteroidota;o__Bacteroidales;f__Tannerellaceae;g__Parabacteroides",
        "k__Bacteria;p__Bacteroidota;o__Bacteroidales;f__Rikenellaceae;g__Alistipes;s__Alistipes_sp._AP11",
    ]


def test_silvas_few_eukaryotes_get_no_ranks_of_bacteria():
    bacteria = [f"D_0__Bacteria;D_1__P;D_2__C;D_3__O;D_4__F;D_5__G{number}" for number in range(3)]
    found = read(*bacteria, "D_0__Eukaryota;D_1__SAR;D_2__Stramenopiles;D_3__Ochrophyta;D_4__Diatomea")
    assert found[2:] == ["k__Bacteria;p__P;c__C;o__O;f__F;g__G2", "k__Eukaryota"]


def test_ranks_that_cannot_be_told_are_asked_for():
    counts = pd.DataFrame({"Eukaryota;SAR;Aa;Bb": [1, 3], "Eukaryota;SAR;Aa;Cc": [3, 1]})
    with pytest.raises(InputError, match=r"cannot be told.*--lineage-ranks"):
        prepare_taxa(counts)
    assert list(prepare_taxa(counts, lineage_ranks="domain,-,family,genus").data) == ["f_Aa", "g_Bb", "g_Cc"]
    with pytest.raises(InputError, match="lists 2 ranks"):
        prepare_taxa(counts, lineage_ranks="domain,genus")


def test_labels_that_the_names_belie_are_refused():
    top = "k__Eukaryota;p__TSAR;c__Alveolata;o__Dinoflagellata;f__Dinophyceae"
    ends = ["g__Gymnodiniales;s__Kareniaceae", "g__Peridiniales;s__Heterocapsaceae"]
    counts = pd.DataFrame([[1, 2], [2, 1]], columns=[f"{top};{end}" for end in ends])
    with pytest.raises(InputError, match="seem shifted"):
        prepare_taxa(counts)
    ranks = "domain,supergroup,division,subdivision,class,order,family"
    assert list(prepare_taxa(counts, lineage_ranks=ranks).data) == ["f_Kareniaceae", "f_Heterocapsaceae"]


def test_mgnifys_rows_hold_their_own_reads():
    counts = pd.DataFrame({"sk__Bacteria": [6, 7], "sk__Bacteria;k__;p__A": [4, 3]})
    assert prepare_taxa(counts).data["p_A"].tolist() == [0.4, 0.3]


def test_shares_that_add_up_to_over_one_are_refused():
    counts = pd.DataFrame({"k__B|f__A": [1, 1], "k__B|f__A|g__B": [2, 1], "k__B|f__A|g__C": [2, 1]})
    with pytest.raises(InputError, match=r"genus add up to 4\.00"):
        prepare_taxa(counts, stacked=True)


@pytest.mark.parametrize("seed", range(10))
def test_a_stacked_table_gives_the_shares_of_its_own_reads(seed):
    rng = np.random.default_rng(seed)
    steps = ["d__D", "k__K", "x__X", "p__P", "f__F", "x__Y", "g__G", "s__Gg_s", "x__Z"]
    paths = {("d__D0",)}
    for _ in range(30):
        path = [f"{step}{rng.integers(2)}" for at, step in enumerate(steps) if not at or rng.random() < 0.7]
        paths |= {tuple(path[:end]) for end in range(1, len(path) + 1)}
    own = pd.DataFrame({"|".join(path): rng.integers(0, 50, 6) for path in sorted(paths)})
    below = {name: [each for each in own if f"{each}|".startswith(f"{name}|")] for name in own}
    stacked = pd.DataFrame({name: own[members].sum(axis=1) for name, members in below.items()})
    options = {"ranks": "domain,phylum,genus,species", "keep_duplicates": True}
    expected = prepare_taxa(own, stacked=False, **options)
    pd.testing.assert_frame_equal(prepare_taxa(stacked, **options).data, expected.data)
    np.testing.assert_allclose(expected.data.filter(regex="^s_").sum(axis=1), 1)
