"""mothur's shared file, count table and summary."""

from dataclasses import replace

from endopy._utils.errors import InputError
from endopy._utils.phrases import listed
from endopy.files.cells import SAMPLE_IDS, fold
from endopy.files.sheet import Sheet

ID_HEADERS = ("Group",)
REFUSED = {("taxlevel", "rankID"): "mothur's summary. Pass its .shared and .cons.taxonomy files"}


def shared(sheet: Sheet) -> Sheet:
    """`label`, `Group` and `numOtus`, then the OTUs. A file repeats all samples for each label."""
    if not ",".join(map(fold, sheet.frame.columns[:3])).startswith("label,group,num"):
        return sheet
    label, group, count, *otus = sheet.frame.columns
    if len(labels := sheet.ids(label).unique()) > 1:
        raise InputError(
            f"{sheet.name} holds the OTUs of {len(labels)} labels: {listed(labels)}. Keep the rows of one, "
            f"as mothur's make.shared(label={labels[0]}) does."
        )
    if not otus or SAMPLE_IDS in otus:
        raise InputError(f"{sheet.name} has no column of an OTU. Check that the file is whole.")
    frame = sheet.frame.drop(columns=[label, count]).rename(columns={group: SAMPLE_IDS})
    return replace(sheet, frame=frame, samples_in="rows")


def count_table(sheet: Sheet) -> Sheet:
    """`Representative_Sequence` and `total`, then the samples."""
    key, second, *samples = sheet.frame.columns
    if (fold(key), fold(second)) != ("representativesequence", "total") or not samples:
        return sheet
    totals = sheet.numbers([second])[second]
    if (sheet.numbers(samples).sum(axis=1, skipna=False) != totals).any():
        raise InputError(
            f"The counts of {sheet.name} do not add up to its column {second!r}. If it is in mothur's compressed "
            "format, expand it with count.seqs(count=..., compress=f). If samples were removed, remove that column too."
        )
    return sheet.of_features(key, dict(zip(samples, samples, strict=True)))
