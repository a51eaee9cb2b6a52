"""Damaged files give a table or an InputError. ENDOPY_FUZZ sets how many are tried."""

import gzip
import os
import random
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from endopy._utils.errors import InputError
from endopy.files.tables import read_metadata, read_table
from endopy.study import Study, prepare_taxa
from endopy.study.cohort import read_cohort
from tests.files import layouts

DATA = Path(__file__).parent / "data"
SHEET = b"sample-id\ty\tage\n#q2:types\tcategorical\tnumeric\nA\ta\t4\nB\tb\t5.5\nC\ta\t\n"
TAXONOMY = (
    b"Feature ID\tTaxon\nx\tEukaryota;TSAR;D;E;F;Gymnales;Kareniaceae;Karenia;Karenia_brevis\nz\tUnassigned\n"
)
TEXTS = [
    SHEET,
    TAXONOMY,
    b'id;y;fat;n\nA;a;1,5%;1.200,5\nB;b;"2%";NA\nC;a;3%;7\n',
    b"# note\n#OTU ID\tA\tB\ttaxonomy\nx\t1.5\t2\tk__Bacteria; p__[A] b;D_2__c(98)|s__d\nz\t3\t0\t\n",
    b"#Classification\tA\tB\nd__Eukaryota\t4\t2\nd__Eukaryota|k__Fungi\t3\t2\nd__Eukaryota|k__Fungi|g__C\t3\t1\n",
    b"# Pathway\tA_Abundance\tB_Abundance\nUNMAPPED\t1\t2\nPWY-1\t3\t4\nPWY-1|g__A.s__B\t3\t1\n",
    b"name\ttaxonomy_id\ttaxonomy_lvl\tA_num\tA_frac\tB_num\tB_frac\nDorea a\t1\tS\t5\t1\t3\t1\n",
    b"y\ta\tb\ta\nid\tA\tB\tC\nBacteria\t1\t1\t1\nBacteria|Blautia\t1\t.5\t0\n",
    b"label\tGroup\tnumOtus\tOtu1\tOtu2\n0.03\tA\t2\t1\t2\n0.03\tB\t2\t0\t2\n",
    b"Representative_Sequence\ttotal\tA\tB\nx\t3\t1\t2\nz\t7\t3\t4\n",
    b"order,class,phylum,superkingdom,A,B\nBacillales,C,P,B,1.0,\nVibrionales,C,P,B,,1.0\n",
    b"Family,Genus,A,B\nLachnospiraceae,Dorea,1,2\nLachnospiraceae,NA,3,4\n",
    b'"Dorea" "Blautia" "Rothia" "y"\n"A" 100 200 0 "a"\n"B" 50 0 300 "b"\n"C" 9 900 1 "a"\n',
]
PIECES = [
    *(bytes([each]) for each in b',;\t "#|\n\r.-e0_%\x00\xff'),
    *(
        b"NA",
        b"1e999",
        b"9" * 400,
        b"#q2:types",
        b"g__",
        b"D_99__",
        b"Total",
        b"id",
        b"True",
        b"root;",
        b"\xc2\xb2",
    ),
]


def mutate(content, rng):
    content = bytearray(content)
    for _ in range(rng.randint(1, 4)):
        at, other = rng.randrange(len(content) + 1), rng.randrange(len(content) + 1)
        choices = (b"", rng.choice(PIECES), rng.choice(PIECES), content[other : other + 30])
        content[at : at + rng.choice((0, 0, 1, 1, 3, 30))] = rng.choice(choices)
    return bytes(content)


def use(path, folder, rng):
    """Read `path` in one of the ways that a user would."""
    sheet, way = folder / "sheet.tsv", rng.random()
    table = None
    if way < 0.1:
        read_metadata(path)
    elif way < 0.15:
        table = read_table(folder / "counts.tsv", taxonomy=path)
    elif way < 0.8:
        table = read_table(path, samples=rng.choice((None, ["A", "B", "C"])))
        table = table if table.attrs else None
    else:
        cohort = read_cohort(Study(table=path, target="y", metadata=rng.choice((None, sheet))))
        table, _ = cohort.abundances, cohort.usable_columns()
    if table is not None:
        prepared = prepare_taxa(table, keep_duplicates=True)
        for rank in set(prepared.taxa["rank"]) - {"asv"}:
            assert prepared.data.to_numpy()[:, prepared.taxa["rank"] == rank].sum(axis=1).max() < 1.02
        assert np.isfinite(prepared.data.to_numpy()).all()


def samples(folder):
    """Text, and packed files, each with its suffix."""
    (folder / "sheet.tsv").write_bytes(SHEET)
    (folder / "counts.tsv").write_bytes(b"#OTU ID\tA\tB\nx\t1\t2\nz\t3\t4\n")
    kinds = [each for each in layouts.LAYOUTS if each.__name__ in ("excel", "parquet", "biom", "qza")]
    packed = [layouts.write(folder / each.__name__, each, n=3)["table"] for each in kinds]
    found = [(path.suffix, path.read_bytes()) for path in packed] + [(".gz", gzip.compress(SHEET))]
    found += [(".rds", gzip.decompress((DATA / name).read_bytes())) for name in ("phyloseq.rds", "sheet.rds")]
    return [(".txt", text) for text in TEXTS] * 12 + found


@pytest.mark.filterwarnings("ignore:Untidy columns")
def test_a_damaged_file_gives_a_table_or_a_message(tmp_path):
    rng = random.Random(0)
    offered = samples(tmp_path)
    n_inputs, n_read = int(os.environ.get("ENDOPY_FUZZ", 200)), 0
    for _ in range(n_inputs):
        suffix, content = rng.choice(offered)
        (path := tmp_path / f"damaged{suffix}").write_bytes(mutate(content, rng))
        with suppress(InputError):
            use(path, tmp_path, rng)
            n_read += 1
    assert 0.1 * n_inputs < n_read < 0.9 * n_inputs
