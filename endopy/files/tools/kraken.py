"""Kraken, and the tools that work on its reports: Bracken, KrakenTools and taxpasta."""

from endopy._utils.errors import InputError
from endopy._utils.phrases import listed
from endopy.files.cells import fold
from endopy.files.names import LETTERS, RANKS
from endopy.files.paths import mostly_lineages
from endopy.files.sheet import Sheet

NOT_SAMPLES = {"taxid", "taxonomyid", "idlineage"}
ONE_SAMPLE = [("name", "new_est_reads")]
REFUSED = {
    ("tot_all", "lvl_type"): "a combined Kraken report. Make the table with kreport2mpa.py and combine_mpa.py"
}
_RANK_HEADERS = {"rank", "taxrank", "taxonrank", "level", "taxlevel"}


def bracken_table(sheet: Sheet) -> Sheet:
    """`name`, `taxonomy_id` and `taxonomy_lvl`, then each sample twice: as `_num` and as `_frac`."""
    counts = {name: name.removesuffix("_num") for name in sheet.frame.columns if name.endswith("_num")}
    if not counts or not sheet.has("name", "taxonomy_id", "taxonomy_lvl"):
        return sheet
    if len(levels := sheet.ids("taxonomy_lvl").unique()) > 1:
        raise InputError(f"{sheet.name} holds the ranks {listed(levels)}, so reads count twice. Keep one.")
    names = sheet.ids("name")
    names = names.where(~names.duplicated(keep=False), names + " (" + sheet.ids("taxonomy_id") + ")")
    note = "Bracken's counts (the columns _num) were used, and not its fractions."
    return sheet.with_frame(sheet.frame.assign(name=names.astype(object))).of_features("name", counts, note)


def mixed_ranks(sheet: Sheet) -> Sheet:
    """A column of ranks without one of lineages, as taxpasta and Pavian may write."""
    for name in (name for name in sheet.text_columns if fold(name) in _RANK_HEADERS):
        ranks = set(map(fold, sheet.ids(name).unique())) & {*RANKS, *LETTERS}
        if len(ranks) > 1 and not any(mostly_lineages(sheet.frame[each]) for each in sheet.text_columns):
            raise InputError(
                f"{sheet.name} holds taxa of several ranks without their lineages, so reads may count twice. "
                f"Keep the rows of one {name!r}, or add the lineages, as taxpasta's --add-lineage does."
            )
    return sheet
