"""One small study, written in each layout that microbiome tools produce."""

import json
import zipfile
from importlib.util import find_spec

import numpy as np
import pandas as pd

RANKS = ["Kingdom", "Phylum", "Class", "Order", "Family", "Genus", "Species"]
_FIRMICUTES = ("Bacteria", "Firmicutes", "Clostridia", "Clostridiales")
_BACTEROIDETES = ("Bacteria", "Bacteroidetes", "Bacteroidia", "Bacteroidales")
LINEAGES = [
    (*_FIRMICUTES, "Veillonellaceae", "Veillonella", "parvula"),
    (*_FIRMICUTES, "Veillonellaceae", "Veillonella", "atypica"),
    (*_FIRMICUTES, "Veillonellaceae", "Dialister", "invisus"),
    (*_FIRMICUTES, "Lachnospiraceae", "Blautia", "obeum"),
    (*_FIRMICUTES, "Lachnospiraceae", "Blautia"),
    (*_FIRMICUTES, "Lachnospiraceae", "[Eubacterium]", "rectale"),
    (*_FIRMICUTES, "Lachnospiraceae"),
    (*_BACTEROIDETES, "Prevotellaceae", "Prevotella", "copri"),
    (*_BACTEROIDETES, "Prevotellaceae"),
    (*_BACTEROIDETES, "Bacteroidaceae", "Bacteroides", "fragilis"),
    (*_BACTEROIDETES, "Bacteroidaceae", "Bacteroides", "ovatus"),
    _BACTEROIDETES,
]


def study(n=60, seed=0, prefix=""):
    """Counts (samples by LINEAGES), and a sample sheet in another order. Cases have more V. parvula."""
    rng = np.random.default_rng(seed)
    ids = [f"{prefix}{number:03}" for number in range(1, n + 1)]
    case = np.arange(n) % 2 == 0
    means = rng.lognormal(5, 0.7, (n, len(LINEAGES)))
    means[:, 0] *= np.where(case, 2.5, 0.4)
    counts = pd.DataFrame(rng.poisson(means) * (rng.random(means.shape) < 0.97), ids)
    sheet = pd.DataFrame({"group": np.where(case, "case", "control"), "age": rng.integers(20, 70, n)}, ids)
    return counts, sheet.rename_axis("sample-id").sample(frac=1, random_state=seed)


def _binomial(lineage):
    return (*lineage[:6], f"{lineage[5]}_{lineage[6]}") if len(lineage) == 7 else lineage


def prefixed(lineage, separator=";", letters="kpcofgs"):
    return separator.join(f"{letter}__{name}" for letter, name in zip(letters, lineage, strict=False))


def _padded(lineage, filler=""):
    return (*lineage, *[filler] * (7 - len(lineage)))


def _write(path, frame, label, before="", **options):
    path.write_text(before + frame.to_csv(index_label=label, lineterminator="\n", **{"sep": "\t"} | options))
    return {"table": path}


def _stacked(counts, separator="|"):
    shares = counts.div(counts.sum(axis=1), axis=0) * 100
    rows = {}
    for column, lineage in enumerate(map(_binomial, LINEAGES)):
        names = [prefixed(lineage[:depth], separator) for depth in range(1, len(lineage) + 1)]
        for name in names + [f"{names[-1]}{separator}t__SGB{column}"] * (len(lineage) == 7):
            rows[name] = rows.get(name, 0) + shares[column]
    return pd.DataFrame(rows).T


def metaphlan4(folder, counts):
    known = np.linspace(0.6, 0.95, len(counts))
    table = _stacked(counts) * known
    table = pd.concat([pd.DataFrame({"UNCLASSIFIED": 100 - 100 * known}, counts.index).T, table])
    return _write(folder / "merged.txt", table.round(5), "clade_name", "#mpa_vJun23_CHOCOPhlAnSGB_202403\n")


def metaphlan3(folder, counts):
    table = _stacked(counts).round(5).add_suffix("_profile")
    table.insert(0, "NCBI_tax_id", ["2" + "|1239" * name.count("|") for name in table.index])
    return _write(folder / "merged.txt", table, "clade_name", "#mpa_v30_CHOCOPhlAn_201901\n")


def metaphlan2(folder, counts):
    table = _stacked(counts).round(5)
    note = pd.DataFrame("Metaphlan2_Analysis", ["#SampleID"], table.columns)
    return _write(folder / "merged.txt", pd.concat([note, table]), "ID")


def metaphlan_gtdb(folder, counts):
    return _write(folder / "merged.txt", _stacked(counts, ";").round(5), "clade_name")


def classifier(folder, counts):
    table = counts.T.set_axis([prefixed(_binomial(lineage)) for lineage in LINEAGES])
    table.loc[""] = np.arange(len(counts)) * 10
    return _write(folder / "taxatable.txt", table, "OTU ID")


def _variants(counts, names):
    """The first taxon as two variants."""
    halves = pd.concat([counts[0] // 2, counts.drop(columns=0), counts[0] - counts[0] // 2], axis=1)
    return halves.set_axis(names[: len(LINEAGES) + 1], axis=1), [*LINEAGES, LINEAGES[0]]


def biom_text(folder, counts):
    table, lineages = _variants(counts, [f"{number:03}" for number in range(1, 20)])
    table = table.T.astype(float).assign(
        ConsensusLineage=[prefixed(_padded(each), "; ") for each in lineages]
    )
    return _write(folder / "otus.tsv", table, "#OTU ID", "# Constructed from biom file\n")


def qiime2(folder, counts, transpose=False):
    table, lineages = _variants(counts, [f"{number:08x}e1" for number in range(20)])
    silva = [(*each, "uncultured") if len(each) == 5 else _binomial(each) for each in lineages]
    taxonomy = pd.DataFrame({"Taxon": [prefixed(each, "; ", "dpcofgs") for each in silva]}, table.columns)
    _write(folder / "taxonomy.tsv", taxonomy.assign(Confidence=0.98)[::-1], "Feature ID")
    table = table if transpose else table.T
    return _write(folder / "table.tsv", table.astype(float), "#OTU ID") | {
        "taxonomy": folder / "taxonomy.tsv"
    }


def qiime2_transposed(folder, counts):
    return qiime2(folder, counts, transpose=True)


def old_silva(folder, counts):
    names = [";".join(f"D_{d}__{name}" for d, name in enumerate(each)) for each in LINEAGES]
    names = [name + ";Ambiguous_taxa" * (7 - len(each)) for name, each in zip(names, LINEAGES, strict=True)]
    names = [name.replace("D_6__parvula", "D_6__Veillonella parvula") for name in names]
    return _write(folder / "table.tsv", counts.T.set_axis(names), "#OTU ID")


def bar_plot(folder, counts):
    names = [prefixed(_binomial(each), ";", "dpcofgs") + ";__" * (7 - len(each)) for each in LINEAGES]
    table = counts.set_axis(names, axis=1).assign(
        **{"Unassigned;__;__": 7, "score": np.arange(len(counts)) % 2}
    )
    return _write(folder / "level-7.csv", table.assign(group=study()[1]["group"]), "index", sep=",")


def _r_matrices(counts, names):
    table, lineages = _variants(counts, names)
    return table, pd.DataFrame([_padded(each, None) for each in lineages], table.columns, RANKS)


def dada2(folder, counts):
    rng = np.random.default_rng(0)
    table, taxonomy = _r_matrices(counts, ["".join(rng.choice(list("ACGT"), 250)) for _ in range(20)])
    _write(folder / "taxa.csv", taxonomy, "", sep=",", na_rep="NA")
    return _write(folder / "seqtab.csv", table, "", sep=",", quoting=2) | {"taxonomy": folder / "taxa.csv"}


def phyloseq(folder, counts):
    table, taxonomy = _r_matrices(counts, [f"ASV{number}" for number in range(20)])
    _write(folder / "tax.txt", taxonomy, False, na_rep="NA")
    files = _write(folder / "otu.txt", table.T.add_prefix("X"), False, sep=" ", quoting=2)
    return files | {"taxonomy": folder / "tax.txt"}


def excel(folder, counts):
    table, taxonomy = _r_matrices(counts, [f"ASV{number}" for number in range(20)])
    with pd.ExcelWriter(folder / "study.xlsx") as book:
        pd.DataFrame({"Notes": ["made up"]}).to_excel(book, sheet_name="notes", index=False)
        table.T.join(taxonomy).to_excel(book, sheet_name="counts", startrow=2, startcol=1)
    return {"table": folder / "study.xlsx"}


def parquet(folder, counts):
    counts.set_axis([prefixed(each) for each in LINEAGES], axis=1).to_parquet(folder / "table.parquet")
    return {"table": folder / "table.parquet"}


def decimal_commas(folder, counts):
    table = counts.div(counts.sum(axis=1), axis=0).T.set_axis([prefixed(each) for each in LINEAGES])
    return _write(folder / "shares.csv", table, "taxon", "Gut study;;\n;;\n", sep=";", decimal=",")


def biom(folder, counts):
    document = {
        "id": None,
        "format": "Biological Observation Matrix 1.0.0",
        "format_url": "",
        "type": "OTU table",
        "generated_by": "",
        "date": "2024-01-01T00:00:00",
        "rows": [
            {"id": str(number), "metadata": {"taxonomy": prefixed(_padded(each)).split(";")}}
            for number, each in enumerate(LINEAGES)
        ],
        "columns": [{"id": each, "metadata": None} for each in counts.index],
        "matrix_type": "dense",
        "matrix_element_type": "int",
        "shape": list(counts.T.shape),
        "data": counts.T.to_numpy().tolist(),
    }
    (folder / "table.biom").write_text(json.dumps(document))
    return {"table": folder / "table.biom"}


def qza(folder, counts):
    with zipfile.ZipFile(folder / "table.qza", "w") as archive:
        archive.write(biom(folder, counts)["table"], "5ff8655e/data/feature-table.biom")
    return {"table": folder / "table.qza"}


LAYOUTS = [
    *(classifier, metaphlan4, metaphlan3, metaphlan2, metaphlan_gtdb, biom_text, qiime2, qiime2_transposed),
    *(old_silva, bar_plot, dada2, phyloseq, excel, parquet, decimal_commas),
    *((biom, qza) if find_spec("biom") else ()),
]


def write(folder, layout=classifier, **size):
    """Write the study, and return the options of `Study` that name its files."""
    folder.mkdir(exist_ok=True)
    counts, sheet = study(**size)
    sheet.to_csv(folder / "samples.tsv", sep="\t")
    return layout(folder, counts) | {"metadata": folder / "samples.tsv", "target": "group"}
