"""Matching a second cohort's taxa and units to those of the first."""

import re
from collections import Counter
from collections.abc import Collection

from endopy._utils.errors import InputError
from endopy.files.abundances import WHOLES
from endopy.files.cells import fold
from endopy.study.ranks import ASV, Reads, Taxon

_COUNTS = 0.0
_OWN_NAME = re.compile(r"(?:.*[;|] ?(?=[dkpcofgst]__.))?(?:[dkpcofgst]__?)?(.*)", re.DOTALL)


def whole_of(reads: Reads) -> float | None:
    """What a sample's shares are parts of, though rare taxa may be gone; `_COUNTS`; or None for other units."""
    if reads.are_counts():
        return _COUNTS
    deepest = reads.depths().max()
    return next((whole for whole in WHOLES if 0.1 * whole < deepest < 1.01 * whole), None)


def unit_ratio(whole: float | None, wanted: float | None) -> float:
    """What a table in shares of `whole` is divided by, to be in shares of `wanted`."""
    if whole and wanted:
        return whole / wanted
    if (whole or wanted) and _COUNTS in (whole, wanted):
        raise InputError(
            "One cohort has counts and the other shares, so thresholds do not carry over. Pass both in the "
            "same units, or leave out --as-is and --no-shares."
        )
    return 1.0


def counterparts(ours: list[Taxon], theirs: Collection[Taxon], by_rank: bool) -> dict[Taxon, int]:
    """Each of `theirs` that is one of `ours`, with its position there."""

    def own_name(taxon: Taxon) -> tuple[int, bool, str]:
        name = _OWN_NAME.sub(r"\1", taxon.feature, count=1) if taxon.depth == ASV else taxon.lineage[-1]
        return taxon.depth * by_rank, taxon.is_named, fold(name)

    position = {taxon: at for at, taxon in enumerate(ours)}
    found = {taxon: position.pop(taxon) for taxon in theirs if taxon in position}
    spare = [taxon for taxon in theirs if taxon not in found]
    counts = Counter(map(own_name, [*position, *spare]))
    unmatched = {own_name(taxon): at for taxon, at in position.items() if counts[own_name(taxon)] == 2}
    return found | {taxon: unmatched[own_name(taxon)] for taxon in spare if own_name(taxon) in unmatched}
