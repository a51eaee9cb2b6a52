"""What is particular to one tool's files, with one module for each tool.

`biom` and `phyloseq` open a format, and `lefse` splits the sample sheet off its table. The others add to these lists.
"""

from endopy._utils.errors import InputError
from endopy.files.sheet import Sheet
from endopy.files.tools import emu, humann, kraken, metaphlan, mothur, phyloseq, qiime

ID_HEADERS = mothur.ID_HEADERS
"""Columns of IDs that may look like numbers, besides those that `heads_ids` knows."""
NOT_SAMPLES = metaphlan.NOT_SAMPLES | kraken.NOT_SAMPLES | qiime.NOT_SAMPLES
"""Columns of numbers that stand beside the samples, as `fold` spells them."""
_REFUSED = mothur.REFUSED | kraken.REFUSED | phyloseq.REFUSED
"""The headers of reports that are no table of samples and features, with what each is and the way out."""
_ONE_SAMPLE = metaphlan.ONE_SAMPLE + kraken.ONE_SAMPLE
"""The columns of features and of amounts in the output for a single sample."""
_LAYOUTS = (
    mothur.shared,
    mothur.count_table,
    humann.joined_table,
    kraken.bracken_table,
    kraken.mixed_ranks,
    emu.combined_table,
)
"""Each brings one kind of table to the common form, and leaves any other as it is."""


def in_common_form(sheet: Sheet, stem: str) -> Sheet:
    """The table with one column of IDs and plain sample names. `stem` names a file's only sample."""
    for headers, reason in _REFUSED.items():
        if sheet.has(*headers):
            raise InputError(f"{sheet.name} is {reason}.")
    for key, amounts in _ONE_SAMPLE:
        if sheet.has(key, amounts):
            return sheet.of_features(key, {amounts: stem})
    for layout in _LAYOUTS:
        sheet = layout(sheet)
    return sheet
