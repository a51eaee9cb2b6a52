import bz2
import gzip
import json
import lzma
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from endopy._utils.errors import InputError
from endopy.files import delimited, limits, sources, workbook
from endopy.files.lineages import rank_lineages
from endopy.files.samples import match_ids
from endopy.files.tables import read_metadata, read_table
from endopy.rformat.write import as_r, dumps
from endopy.study import prepare_taxa
from tests.files import layouts

CLEAN = "id,group,dose\n001,case,0.5\n002,contrôle,12.25\n003,case,\n"
EXPECTED = {"group": ["case", "contrôle", "case"], "dose": [0.5, 12.25, -1]}


@pytest.fixture
def file(tmp_path):
    def write(content, name="table.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize("read", [read_table, read_metadata])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.encode("cp1252"),
        CLEAN.encode("utf-16"),
        "# " + CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n,,\n  \n"),
        CLEAN.replace("ô", "o\u0302"),
        CLEAN.replace("case,\n", "case ,n/a\n"),
        CLEAN.replace("0.5", '"0,5"').replace("12.25", '"12,25"'),
        "Study 7,,\n\n" + CLEAN,
        "sep=,\n" + CLEAN,
        "# made, by, hand\n" + CLEAN,
        CLEAN + "Total,,12.75\n",
        "dose,group,id\n0.5,case,001\n12.25,contrôle,002\n,case,003\n",
        '"group" "dose"\n"001" "case" 0.5\n"002" "contrôle" 12.25\n"003" "case" NA\n',
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(file, read, text):
    table = read(file(text))
    assert list(table.index) == ["001", "002", "003"]
    assert table.fillna(-1).to_dict("list") == EXPECTED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no table"),
        ("id,a,b\n", "no rows"),
        (CLEAN.replace("case", "ca\0se"), "NUL"),
        (CLEAN.replace("dose", "group"), "'group' more than once"),
        (CLEAN + "004,case,1,2\n", "more cells than the 3.*'004'"),
        (CLEAN + "004,case,1,2,3,4\n005,case,1\n", "more cells|no name"),
        (CLEAN + '004,"case,1\n', "quote is opened"),
        (CLEAN + "004,case,about 3\n", "'about 3' in column 'dose', row '004'"),
        (CLEAN + '004,case,"1,234"\n', "thousands"),
        (CLEAN + "004,Case,1\n", "both 'case' and 'Case'"),
        (CLEAN.replace("dose\n", "dose\n,,mg\n"), "row of units"),
        ("id;reads\nA;1.234\nB;12\n", "decimals or thousands"),
        ("id\treads\nA\t1.234\nB\t12\n", "decimals or thousands"),
        ("id;reads\nA;1,234\nB;12\n", "--decimal"),
        ("#OTU ID\tA\tB\nx\t1\t2\ny\t3\n", "sample 'B' and taxon 'y'"),
        ("#OTU ID\tA\tB\nx\t1\t2\nx\t3\t4\n", "'x' more than once"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_cause(file, content, message):
    with pytest.raises(ValueError, match=message):
        read_table(file(content))


def test_options_settle_what_the_file_leaves_open(file):
    assert read_table(file(CLEAN.encode("utf-16")), encoding="utf-16").fillna(-1).to_dict("list") == EXPECTED
    assert read_table(file("id;reads\nA;1,234\nB;12\n"), decimal=",")["reads"].tolist() == [1.234, 12]
    assert read_table(file("x,site\n1,01\n1,1\n"), categorical=["site"])["site"].tolist() == ["01", "1"]
    assert read_table(file("x,at\n1,NA\n1,EU\n1,AS\n2,?\n"), missing=["?"])["at"].count() == 3


def test_a_plain_table_is_untouched(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(20, 3)) * [1, 1e-9, 1e12], columns=["a b", "<x>", "c;d"])
    frame = frame.assign(drug=["None", "A"] * 10, test=["+", "-"] * 10, order=range(20))
    frame.to_csv(tmp_path / "plain.csv", index=False)
    frame.to_parquet(tmp_path / "plain.parquet")
    (tmp_path / "plain.csv.gz").write_bytes(gzip.compress((tmp_path / "plain.csv").read_bytes()))
    for name in ("plain.csv", "plain.parquet", "plain.csv.gz"):
        assert read_table(tmp_path / name).to_dict() == frame.to_dict()


def test_qiime_metadata_follows_its_directives(file):
    sheet = read_metadata(
        file(
            "# a comment\nsample-id\tplace\tsubject\tage\tdiet\n"
            "#q2:types\tcategorical\tcategorical\tnumeric\tcategorical\n#q2:missing\t\t\t\tINSDC:missing\n"
            "001\tNA\t7\t41\tmenu #2\n#002\tEU\t9\t40\tx\n\n1\tEU\t08\t38\tnot collected\n"
        )
    )
    assert sheet.fillna("?").to_dict("index") == {
        "001": {"place": "NA", "subject": "7", "age": 41, "diet": "menu #2"},
        "1": {"place": "EU", "subject": "08", "age": 38, "diet": "?"},
    }


def test_the_ids_and_not_the_shape_say_which_way_a_table_lies(file):
    path = file("name,A,B,C\nx,1,2,3\ny,4,5,6\n")
    assert read_table(path, samples=["y", "x"]).shape == (2, 3)
    assert read_table(path, samples=["A", "C"]).shape == (3, 2)
    square = file("name,1,2\n1,5,6\n2,7,8\n")
    with pytest.raises(ValueError, match="--samples-in"):
        read_table(square, samples=["1", "2"])
    assert read_table(square, samples=["1", "2"], samples_in="columns").loc["1", "2"] == 7


def test_ids_match_as_text_or_as_r_respells_them():
    assert match_ids(["1", "X1.A", "B_profile", "C.1"], ["001", "1-A", "B", "C-1", "C 1"]) == {
        "X1.A": "1-A",
        "B_profile": "B",
    }


def test_a_header_of_megabytes_may_be_one_cell_short(file):
    names = ["ACGT" * 100 + format(number, "b").translate({48: "A", 49: "C"}) for number in range(6000)]
    table = read_table(file("\t".join(names) + "".join(f"\n{name}" + "\t1" * 6000 for name in "AB")))
    assert (list(table.index), list(table.columns)) == (["A", "B"], names)


def test_a_column_of_remarks_is_no_sample(file):
    table = read_table(file("#OTU ID,A,B,remarks\nx,1,2,checked\ny,3,4,\n"))
    assert table.to_dict("index") == {"A": {"x": 1, "y": 3}, "B": {"x": 2, "y": 4}}


def test_a_single_metaphlan_profile_is_one_sample(file):
    text = (
        "#mpa_v30\n#/bin/metaphlan a.fq,b.fq --nproc 2\n#SampleID\tMetaphlan_Analysis\n"
        "#clade_name\tNCBI_tax_id\trelative_abundance\tadditional_species\n"
        "k__Bacteria\t2\t100.0\t\nk__Bacteria|p__Firmicutes\t2|1239\t60.0\t\n"
    )
    assert read_table(file(text, "S1.txt")).to_dict("index") == {
        "S1": {"k__Bacteria": 100, "k__Bacteria|p__Firmicutes": 60}
    }


@pytest.mark.parametrize(
    ("text", "lineage"),
    [
        (
            "k__B; p__P; c__; o__; f__; g__Prevotella; s__copri",
            ("B", "P", "", "", "", "Prevotella", "Prevotella_copri"),
        ),
        (
            "d__B;p__Firmicutes_A;s__Butyricicoccus_A sp0023",
            ("B", "Firmicutes_A", *[""] * 4, "Butyricicoccus_A_sp0023"),
        ),
        ("D_0__B;D_1__[Eubacterium] group;Ambiguous_taxa", ("B", "[Eubacterium]_group")),
        ("k__B|p__P|c__CFGB1|o__P_unclassified", ("B", "P", "CFGB1")),
        ("k__Bacteria.p__P.c__sp._1", ("Bacteria", "P", "sp._1")),
        ("Bacteria(100);Firmicutes(98);", ("Bacteria", "Firmicutes")),
        ("d__Bacteria;__;__", ("Bacteria",)),
        ("Unassigned;__;__", ()),
        ("UNKNOWN", ()),
    ],
)
def test_lineage_spellings(text, lineage):
    assert rank_lineages((text,)).lineages[text][1:] == lineage


def test_a_taxonomy_of_another_table_is_refused(tmp_path):
    table = layouts.write(tmp_path, layouts.qiime2)["table"]
    with pytest.raises(ValueError, match="lineage for only 0 of the 13"):
        read_table(table, taxonomy=layouts.write(tmp_path, layouts.dada2)["taxonomy"])


def test_archives_past_the_limits_are_refused(file, tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "a", 1
    book.save(tmp_path / "stray.xlsx")
    with pytest.raises(ValueError, match="spans over"):
        read_table(tmp_path / "stray.xlsx")
    for text in (",".join(map(str, range(300_000))) + "\n", ",".join(map(str, range(10**4))) + "\n1" * 10**5):
        with pytest.raises(ValueError, match="spans over"):
            read_table(file(text))
    monkeypatch.setattr(limits, "MAX_BYTES", 1000)
    with zipfile.ZipFile(tmp_path / "large.qza", "w") as archive:
        archive.writestr("a/data/taxonomy.tsv", CLEAN * 100)
    for path in (
        file(gzip.compress(CLEAN.encode() * 100), "a.gz"),
        tmp_path / "stray.xlsx",
        tmp_path / "large.qza",
    ):
        with pytest.raises(ValueError, match="MB, unpacked"):
            read_table(path)


@pytest.mark.parametrize("bug", [AttributeError, ValueError])
def test_a_bug_of_ours_is_not_blamed_on_the_file(tmp_path, monkeypatch, bug):
    def broken(*_):
        raise bug("ours")

    monkeypatch.setattr(sources, "check_size", broken)
    monkeypatch.setattr(workbook, "check_size", broken)
    for layout in (layouts.excel, layouts.parquet):
        with pytest.raises(bug, match=r"^ours$"):
            read_table(layouts.write(tmp_path, layout, n=3)["table"])


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["30%", "2.5 %", "0"], [30, 2.5, 0]),
        (["$1,200.50", "-$3", "$12"], [1200.5, -3, 12]),
        (["1,234,567", "1,200", "5"], [1234567, 1200, 5]),
        (["1\u00a0200", "1'300", "\u22125"], [1200, 1300, -5]),
        (["1.234,5 €", "2,25 €", "1.000 €"], [1234.5, 2.25, 1000]),
        ([f"{n} kg" for n in range(60, 66)], list(range(60, 66))),
        (["1.5", "\uff13"], [1.5, 3]),
        (["12\uff05", "3.5\uff05"], [12, 3.5]),
        (["1", "2-", "3"], ["1", "2-", "3"]),
        (["5 mg", "10 mg", "5 mg"], ["5 mg", "10 mg", "5 mg"]),
        (["<50", ">50", "<50"], ["<50", ">50", "<50"]),
        (["10-20%", "20-30%", "10-20%"], ["10-20%", "20-30%", "10-20%"]),
    ],
)
def test_numbers_as_people_write_them(file, cells, expected):
    text = "id\tx\n" + "".join(f"S{at}\t{cell}\n" for at, cell in enumerate(cells))
    assert read_table(file(text))["x"].tolist() == expected


@pytest.mark.parametrize(
    "cells",
    [
        ["30%", "40%", "0.3"],
        ["0.5", "0.7", "<0.1"],
        [*(f"{n} kg" for n in range(7)), "9 lb"],
        ["2", "(1.5)"],
        ["2", "2.5-"],
        ["0.5", "2", "10\u00b2"],
    ],
)
def test_numbers_in_two_units_or_below_a_limit_are_refused(file, cells):
    with pytest.raises(InputError, match=re.escape(f"{cells[-1]!r} in column 'x'")):
        read_table(file("id\tx\n" + "".join(f"S{at}\t{cell}\n" for at, cell in enumerate(cells))))


@pytest.mark.parametrize(
    "text",
    [
        "# name\tA\tB\nx\t1\t2\nz\t3\t4\n",
        "# made\tby\tme\n# name\tA\tB\nx\t1\t2\nz\t3\t4\n",
        "#made\tby\tme\nOTU\tA\tB\nx\t1\t2\nz\t3\t4\n",
        "A\tB\ttaxonomy\n1\t2\tk__B;p__X\n3\t4\tk__B;p__Z\n",
        "A\tB\tFamily\tGenus\n1\t2\tF\tX\n3\t4\tF\tZ\n",
        "# Pathway\tA_Abundance\tB_Abundance\nx\t1\t2\nx|g__A.s__A_b\t1\t1\nx|unclassified\t0\t1\nz\t3\t4\n",
        "A\tB\tSpecies\n1\t2\tDorea longa\n3\t4\tRothia lata\n",
        "OTU_no\tA\tB\ttaxonomy\n7\t1\t2\tk__B;p__X\n8\t3\t4\tk__B;p__Z\n",
        "# Gene Family HUMAnN v4\tA\tB\nREADS_UNMAPPED\t1\t2\nK00001\t3\t4\nK00001|s__A_b\t3\t4\n",
        "Representative_Sequence\ttotal\tA\tB\nx\t3\t1\t2\nz\t7\t3\t4\n",
        "taxonomy_id\tname\trank\tlineage\tA\tB\n1\tX\tphylum\tBacteria;X\t1\t2\n2\tZ\tphylum\tBacteria;Z\t3\t4\n",
    ],
)
def test_no_row_or_sample_is_lost_or_counted_twice(file, text):
    table = read_table(file(text), samples=["A", "B"])
    assert (list(table.index), table.to_numpy().tolist()) == (["A", "B"], [[1, 3], [2, 4]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A\tB\n1\t2\n3\t4\n", "no column that names its rows"),
        ("k__B;p__X\t1\t2\nk__B;p__Z\t3\t4\n", "no header"),
        ("# Pathway\tA_Coverage\tB_Coverage\nx\t1\t1\n", "pathabundance"),
        ("rank\tname\tA\tB\ngenus\tDorea\t1\t2\nspecies\tDorea longa\t1\t2\n", "several ranks"),
        ("label\tGroup\tnumOtus\n0.03\tA\t2\n", "no column of an OTU"),
        ("taxlevel\trankID\ttaxon\tA\tB\n0\t0\tRoot\t1\t2\n", "mothur's summary"),
        ("Representative_Sequence\ttotal\tA\tB\nx\t9\t1,4\t2,5\n", "compressed format"),
        ("name\ttaxRank\tA\tB\nDorea\tG\t1\t2\nDorea longa\tS\t1\t2\n", "several ranks"),
    ],
)
def test_a_table_that_cannot_be_used_says_why(file, text, message):
    with pytest.raises(InputError, match=message):
        read_table(file(text), samples=["A", "B"])


def test_a_workbook_may_hold_numbers_as_text(tmp_path):
    frame = pd.DataFrame({"id": ["A", "B"], "x": [0.5, 2.0], "typed": ["1,5", "2"], "either": ["1,200", "5"]})
    frame.to_excel(path := tmp_path / "book.xlsx", index=False)
    assert read_metadata(path, columns=["x", "typed"]).to_numpy().tolist() == [[0.5, 1.5], [2, 2]]
    for decimal, expected in ((",", 1.2), (".", 1200)):
        assert read_metadata(path, columns=["x", "either"], decimal=decimal).loc["A"].tolist() == [
            0.5,
            expected,
        ]


def test_sintax_gives_the_lineage_as_far_as_it_is_confident(file):
    taxonomy = file(
        "x\td:B(1.0),g:Dorea(0.3)\t+\td:B\nz\td:B(1.0),g:Rothia(1.0)\t+\td:B,g:Rothia\n", "x.sintax"
    )
    table = read_table(file("#OTU ID,A\nx,1\nz,3\n"), taxonomy=taxonomy)
    assert prepare_taxa(table).data.loc["A"].to_dict() == {"g_unnamed_B": 0.25, "g_Rothia": 0.75}


def test_ids_match_without_the_one_ending_of_a_tools_files():
    assert match_ids(["A.bracken", "B.bracken"], ["A", "B", "C"]) == {"A.bracken": "A", "B.bracken": "B"}
    assert match_ids(["A"], ["A_Abundance"]) == {"A": "A_Abundance"}
    assert not match_ids(["A_before", "A_after", "B_1"], ["A", "B"])


@pytest.mark.parametrize(
    "entry",
    [
        {"Consensus Lineage": "k__Bacteria; g__Dorea"},
        {"taxonomy": [["k__Bacteria", "g__Dorea"]], "confidence": 0.9},
        {"Kingdom": "Bacteria", "Genus": "Dorea"},
        {"taxonomy": "['k__Bacteria', 'g__Dorea']"},
        {"taxonomy_0": "k__Bacteria", "taxonomy_1": "g__Dorea"},
        {"taxonomy": {"kingdom": "Bacteria", "genus": "Dorea"}},
    ],
)
def test_biom_keeps_a_taxonomy_under_any_key_and_its_sample_sheet(tmp_path, entry):
    biom = pytest.importorskip("biom")
    table = biom.Table(np.eye(2) + 1, ["x", "z"], ["A", "B"], [entry, None], [{"y": "a"}, {"y": "b"}])
    (path := tmp_path / "table.biom").write_text(table.to_json("test"))
    assert prepare_taxa(read_table(path), shares=False).data.to_dict("list") == {"g_Dorea": [2, 1]}
    assert read_metadata(path)["y"].to_dict() == {"A": "a", "B": "b"}


def test_biom_as_r_writes_it_has_lists_without_names(file):
    biom = pytest.importorskip("biom")
    document = json.loads(biom.Table(np.eye(2) + 1, ["x", "z"], ["A", "B"]).to_json("test"))
    document["rows"][0]["metadata"] = ["k__Bacteria", None, "g__Dorea"]
    document["columns"][0]["metadata"] = ["case", "31"]
    table = read_table(file(json.dumps(document), "table.biom"))
    assert prepare_taxa(table, shares=False).data.to_dict("list") == {"g_Dorea": [2, 1]}


def test_the_lineages_of_an_unknown_database_are_kept(file):
    table = read_table(file("#OTU ID\tA\ttaxonomy\nx\t1\tEukaryota_2759;Culicidae_7157;Aedes_7158\n"))
    with pytest.raises(InputError, match="--lineage-ranks"):
        prepare_taxa(table)
    assert list(prepare_taxa(table, lineage_ranks="domain,family,genus").data) == ["g_Aedes_7158"]


@pytest.mark.parametrize("part", ["g__Dorea.s__Dorea_longa", "f__Lachnospiraceae", "unclassified"])
def test_humanns_parts_are_left_out_at_any_rank(file, part):
    table = read_table(file(f"# Gene Family\tA\nK00001\t3\nK00001|{part}\t3\nK00002\t1\n"))
    assert table.loc["A"].to_dict() == {"K00001": 3, "K00002": 1}


@pytest.mark.parametrize("seed", range(6))
def test_a_table_comes_back_to_the_last_bit(file, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(260, 4)) * [1, 1e-9, 1e9, 1], columns=list("abcd"))
    frame = frame.assign(b=frame["b"].mask(rng.random(260) < 0.05), n=rng.integers(0, 9, 260))
    frame.loc[259, "c"] = np.nan
    frame.insert(seed % 5, "label", rng.choice(["x", "y, z", 'say "no"'], 260))
    dialect = [{}, {"sep": "\t", "na_rep": "n/a"}, {"sep": ";", "decimal": ",", "na_rep": "NA"}][seed % 3]
    found = read_table(file(frame.to_csv(index=False, **dialect)))
    assert found.fillna(-1).to_dict() == frame.fillna(-1).to_dict()


def test_text_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "large.csv").open("wb") as large:
        large.truncate(limits.MAX_BYTES + 1)
    with pytest.raises(InputError, match=r"over 500 MB.*Parquet"):
        read_table(tmp_path / "large.csv")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("crp,y\n1.5,a\n#N/A,b\n2,a\n", {"crp": [1.5, -1, 2], "y": list("aba")}),
        ("hue,y\n#ff0000,a\nred,b\nred,a\n", {"hue": ["#ff0000", "red", "red"], "y": list("aba")}),
        ("# age bmi\n31 22.5\n45 25\n", {"age": [31, 45], "bmi": [22.5, 25]}),
        (
            "#NAME,A,B\n#CLASS,a,a\nOTU1,1,2\nOTU2,3,4\nOTU3,5,6\n",
            {"OTU1": [1, 2], "OTU2": [3, 4], "OTU3": [5, 6]},
        ),
        ("tax,A,B,total\nk__B;p__X,1,2,3\nk__B;p__Z,3,4,7\n", {"k__B;p__X": [1, 2], "k__B;p__Z": [3, 4]}),
        ("id,fat\nA,%30\nB,%10.5\n", {"fat": [30, 10.5]}),
        (
            "order,class,phylum,superkingdom,A,B\nBacillales,C,P,B,1.0,\nVibrionales,C,P,B,,1.0\n",
            {"d__B;p__P;c__C;o__Bacillales": [1, 0], "d__B;p__P;c__C;o__Vibrionales": [0, 1]},
        ),
    ],
)
def test_every_row_and_column_is_what_its_tool_meant(file, text, expected):
    assert read_table(file(text)).fillna(-1).to_dict("list") == expected


def test_a_code_for_missing_numbers_is_followed(file):
    table = read_table(file("id,x\nA,-999\nB,3.5\n"), missing=["-999"])
    assert table["x"].fillna(-1).tolist() == [-1, 3.5]


@pytest.mark.parametrize("seen", [True, False])
@pytest.mark.parametrize("gap", ["", "NA"])
@pytest.mark.parametrize("label", ["x", "y, z", None])
def test_a_wide_table_reads_like_a_narrow_one(file, monkeypatch, gap, label, seen):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(9, 4)), columns=list("abcd"))
    frame.loc[8, "d"] = np.nan
    frame.insert(2, "label", [label, "é", "w"] * 3)
    frame[list("efgh")] = 1.5
    expected = read_table(path := file(frame.to_csv(na_rep=gap)))
    monkeypatch.setattr(delimited, "_MANY_COLUMNS", 4)
    if seen:
        monkeypatch.delattr(delimited, "_any_rows")
    else:
        monkeypatch.setattr(delimited, "_HEAD_LINES", 6)
    pd.testing.assert_frame_equal(read_table(path), expected, check_exact=True)


@pytest.mark.parametrize(("suffix", "pack"), [(".bz2", bz2.compress), (".xz", lzma.compress)])
def test_text_may_be_packed(file, suffix, pack):
    assert read_table(file(pack(CLEAN.encode()), f"a.csv{suffix}")).fillna(-1).to_dict("list") == EXPECTED


def test_a_workbooks_text_may_have_points_for_thousands(tmp_path):
    frame = pd.DataFrame({"id": ["A", "B"], "reads": ["38.585", "912"], "x": [1.234, 2]})
    frame.to_excel(path := tmp_path / "book.xlsx", index=False)
    with pytest.raises(InputError, match="decimals or thousands"):
        read_table(path)
    frame.assign(bmi=["22,5", "30"]).to_excel(path, index=False)
    assert read_table(path).loc["A"].tolist() == [38585, 1.234, 22.5]


def test_a_matrix_within_a_data_frame_gives_its_columns(file):
    frame = as_r(pd.DataFrame({"id": ["A", "B"], "axes": 0.0, "scaled": 0.0}))
    frame.value[1:] = as_r(np.array([[1.0, 2], [3, 4]])), as_r(np.array([[5.0], [6]]))
    assert read_metadata(file(dumps(frame), "a.rds")).loc["B"].to_dict() == {
        "axes.1": 3,
        "axes.2": 4,
        "scaled": 6,
    }
