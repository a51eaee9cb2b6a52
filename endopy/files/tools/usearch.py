"""Taxonomies without a header: those of USEARCH's and VSEARCH's SINTAX, of Greengenes and of QIIME 1."""

from endopy.files.lineages import Lineages
from endopy.files.paths import is_lineage
from endopy.files.sheet import Sheet


def headless_taxonomy(sheet: Sheet) -> Lineages | None:
    """An ID and a lineage. SINTAX adds the strand, and then the lineage as far as it is confident."""
    key, lineage, *rest = sheet.frame.columns
    if not is_lineage(lineage):
        return None
    if len(rest) == 2 and rest[0] in ("+", "-"):
        lineage = rest[1]
    return Lineages([(key, lineage), *zip(sheet.ids(key), sheet.ids(lineage), strict=True)])
