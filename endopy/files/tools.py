"""What is particular to one tool's table. Each function leaves any other tool's table as it is."""

import re
from dataclasses import replace

from endopy._utils.errors import InputError
from endopy._utils.phrases import counted, listed
from endopy.files.bundles import FEATURE_IDS, SAMPLE_IDS
from endopy.files.delimited import fold
from endopy.files.lineages import mostly_lineages
from endopy.files.names import RANKS, by_species
from endopy.files.sheet import Sheet

ID_HEADERS = ("Group",)
"""Columns of IDs that may look like numbers, besides those that `heads_ids` knows."""

_RANK_HEADERS = {"rank", "taxrank", "taxonrank", "level", "taxlevel"}
_HUMANN_HEADER = re.compile(r"# ?(Gene ?Family|Pathway|Reaction)\b.*", re.IGNORECASE)
_HUMANN_SUFFIX = re.compile(r"(_Abundance([-.]RPKs?)?)?([-.](CPM|RELAB))?$")


def in_common_form(sheet: Sheet, stem: str) -> Sheet:
    """The table with one column of IDs and plain sample names. `stem` names a file's only sample."""
    for tool in (_mothur_shared, _mothur_counts, _humann, _bracken, _summaries):
        sheet = tool(sheet)
    return _one_profile(sheet, stem)


def _of_features(sheet: Sheet, key: str, samples: dict[str, str], *notes: str) -> Sheet:
    """Features in rows under `key`, and only the columns `samples`, under their new names."""
    if len(set(samples.values()) - {FEATURE_IDS}) < len(samples):
        samples = {name: name for name in samples if name != FEATURE_IDS}
    frame = sheet.frame[[key, *samples]].set_axis([FEATURE_IDS, *samples.values()], axis=1)
    return replace(sheet.with_frame(frame, *notes), samples_in="columns")


def _mothur_shared(sheet: Sheet) -> Sheet:
    """`label`, `Group` and `numOtus`, then the OTUs. A file repeats all samples for each label."""
    names = list(sheet.frame.columns)
    if [fold(name) for name in names[:2]] != ["label", "group"] or not fold("".join(names[2:3])).startswith(
        "num"
    ):
        return sheet
    if len(labels := sheet.ids(names[0]).unique()) > 1:
        raise InputError(
            f"{sheet.name} holds the OTUs of {len(labels)} labels: {listed(labels)}. Keep the rows of one, "
            f"as mothur's make.shared(label={labels[0]}) does."
        )
    frame = sheet.frame.drop(columns=[names[0], names[2], *({SAMPLE_IDS} & set(names))])
    if frame.shape[1] < 2:
        raise InputError(f"{sheet.name} has no column of an OTU. Check that the file is whole.")
    return replace(sheet.with_frame(frame.rename(columns={names[1]: SAMPLE_IDS})), samples_in="rows")


def _mothur_counts(sheet: Sheet) -> Sheet:
    """A count table: `Representative_Sequence` and `total`, then the samples."""
    key, second, *samples = sheet.frame.columns
    if (fold(key), fold(second)) != ("representativesequence", "total"):
        return sheet
    return _of_features(sheet, key, {name: name for name in samples})


def _humann(sheet: Sheet) -> Sheet:
    """Each function has a row, and one more for each species' part in it. Sample names end in their unit."""
    key, *names = sheet.frame.columns
    samples = {name: _HUMANN_SUFFIX.sub("", name, count=1) or name for name in names}
    if not _HUMANN_HEADER.fullmatch(key) and not (names and all("_Abundance" in name for name in names)):
        return sheet
    if names and all("_Coverage" in name for name in names):
        raise InputError(f"{sheet.name} holds the coverage of pathways. Pass HUMAnN's pathabundance table.")
    features = sheet.ids(key)
    if not features.is_unique or not (parts := by_species(features)):
        return _of_features(sheet, key, samples)
    note = f"The parts of single species were left out, so that no read counts twice ({counted(len(parts), 'row')})."
    return _of_features(sheet.with_frame(sheet.frame[~features.isin(parts)]), key, samples, note)


def _bracken(sheet: Sheet) -> Sheet:
    """`name`, `taxonomy_id` and `taxonomy_lvl`, then each sample twice: as `_num` and as `_frac`."""
    counts = {name: name.removesuffix("_num") for name in sheet.frame.columns if name.endswith("_num")}
    if not counts or not {"name", "taxonomy_id", "taxonomy_lvl"} <= set(sheet.frame.columns):
        return sheet
    if len(levels := sheet.ids("taxonomy_lvl").unique()) > 1:
        raise InputError(f"{sheet.name} holds the ranks {listed(levels)}, so reads count twice. Keep one.")
    names = sheet.ids("name")
    names = names.where(~names.duplicated(keep=False), names + " (" + sheet.ids("taxonomy_id") + ")")
    note = "Bracken's counts (the columns _num) were used, and not its fractions."
    return _of_features(sheet.with_frame(sheet.frame.assign(name=names.astype(object))), "name", counts, note)


def _summaries(sheet: Sheet) -> Sheet:
    """Reports that are no table of samples and features, or do not say which row lies under which."""
    names = set(map(fold, sheet.frame.columns[:4])) | set(map(fold, sheet.frame.columns[-3:]))
    if {"taxlevel", "rankid"} <= names:
        raise InputError(f"{sheet.name} is mothur's summary. Pass its .shared and .cons.taxonomy files.")
    if {"totall", "lvltype"} <= names:
        raise InputError(
            f"{sheet.name} is a combined Kraken report. Make the table with kreport2mpa.py and combine_mpa.py."
        )
    if {"otu", "sample", "abundance"} <= names:
        raise InputError(
            f"{sheet.name} is in the long form of psmelt. Pass the phyloseq object, from saveRDS."
        )
    for name in sheet.text_columns:
        ranks = {fold(cell) for cell in sheet.ids(name).unique()} if fold(name) in _RANK_HEADERS else set()
        if len(ranks & set(RANKS)) > 1 and not any(
            mostly_lineages(sheet.frame[each]) for each in sheet.text_columns
        ):
            raise InputError(
                f"{sheet.name} holds taxa of several ranks without their lineages, so reads may count twice. "
                f"Keep the rows of one {name!r}, or add the lineages, as taxpasta's --add-lineage does."
            )
    return sheet


def _one_profile(sheet: Sheet, stem: str) -> Sheet:
    """MetaPhlAn's or Bracken's output for one sample."""
    for key, values in (("#clade_name", "relative_abundance"), ("name", "new_est_reads")):
        if key in sheet.frame and values in sheet.frame:
            return _of_features(sheet, key, {values: stem})
    return sheet
