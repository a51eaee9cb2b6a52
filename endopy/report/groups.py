"""The data behind a finding, a node or an edge, as counts and mean outcomes of groups of samples."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from endopy._utils.decimals import shortest_between
from endopy.plots.style import one_line
from endopy.report.wording import Wording

_MOST_LEVELS = 6
# A range is split further only into parts that hold this share of the samples, or their bars would be noise.
_SMALLEST_PART = 0.08

# A label, and the rows that it stands for.
Part = tuple[str, np.ndarray]


class Group(NamedTuple):
    """Some of the samples: what they share, how many they are, and their mean outcome."""

    label: str
    n: int
    mean: float


def measured(parts: Sequence[Part], words: Wording) -> list[Group]:
    return [Group(label, int(rows.sum()), words.mean_of(rows)) for label, rows in parts]


def crossed(names: Sequence[str], first: Sequence[Part], second: Sequence[Part]) -> list[Part]:
    """The samples split both ways."""
    return [
        (f"{names[0]}: {label}\n{names[1]}: {other}", rows & others)
        for label, rows in first
        for other, others in second
    ]


def split_feature(
    feature: str, words: Wording, parts: int = 4, cut: float = np.nan, level: str = ""
) -> list[Part]:
    """The samples by a feature's levels, or from its low values to its high; those that lack it come last.

    A `cut` is among the cuts, and a `level` among the levels shown.
    """
    data = words.data
    values, levels = data.values(feature), data.levels(feature)
    if levels is not None:
        split = _levels(values, levels, level, _MOST_LEVELS if parts > 2 else 2)
    elif data.is_switch(feature):
        split = [("no", values == 0), ("yes", values == 1)]
    else:
        split = _ranges(feature, values, _cuts(feature, values, parts, cut, words), words)
    missing = np.isnan(values)
    return split + [("missing", missing)] * bool(missing.any())


def heading_of(feature: str, words: Wording) -> str:
    """What stands above the labels of `split_feature`."""
    return "Abundance" if words.data.is_abundance(feature) else "Value"


def _levels(values: np.ndarray, levels: list[str], wanted: str, most: int) -> list[Part]:
    counts = np.bincount(values[~np.isnan(values)].astype(int), minlength=len(levels))
    present = sorted(
        np.flatnonzero(counts).tolist(), key=lambda code: (levels[code] != wanted, -counts[code])
    )
    shown = sorted(present if len(present) <= most else present[: most - 1])
    others = ~np.isin(values, shown) & ~np.isnan(values)
    return [(one_line(levels[code]), values == code) for code in shown] + [("others", others)] * bool(
        others.any()
    )


def _cuts(feature: str, values: np.ndarray, parts: int, first: float, words: Wording) -> list[float]:
    """`first`, presence, and then the middle of the largest range, until there are that many `parts`."""
    known = np.sort(values[np.isfinite(values)])
    least = max(words.min_group, _SMALLEST_PART * len(known))
    cuts = [] if np.isnan(first) else [first]
    while len(cuts) < parts - 1:
        ranges = np.split(known, np.searchsorted(known, cuts, "right"))
        if words.data.is_abundance(feature) and least <= (ranges[0] == 0).sum() <= len(ranges[0]) - least:
            cuts = [0.0, *cuts]
            continue
        middles = (_middle(part, least if cuts else 1) for part in sorted(ranges, key=len, reverse=True))
        if (cut := next((middle for middle in middles if middle is not None), None)) is None:
            break
        cuts = sorted([*cuts, cut])
    return cuts


def _middle(ordered: np.ndarray, least: float) -> float | None:
    """A short number near the median of `ordered` that leaves at least `least` values on each side."""
    steps = np.flatnonzero(np.diff(ordered)) + 1
    steps = steps[(steps >= least) & (steps <= len(ordered) - least)]
    if not len(steps):
        return None
    distance = np.abs(steps - len(ordered) / 2)
    near = steps[distance <= max(distance.min(), len(ordered) / 10)]
    return shortest_between(ordered[near[0] - 1], ordered[near[-1]])


def _ranges(feature: str, values: np.ndarray, cuts: list[float], words: Wording) -> list[Part]:
    known = ~np.isnan(values)
    if not cuts:
        return [("its one value", known)]
    shown = [words.data.amount(feature, cut) for cut in cuts]
    labels = [
        f"up to {shown[0]}",
        *(f"over {low}, up to {high}" for low, high in pairwise(shown)),
        f"over {shown[-1]}",
    ]
    places = np.searchsorted(cuts, values)
    parts = [known & (places == place) for place in range(len(labels))]
    if not words.data.is_abundance(feature):
        for place, rows in enumerate(parts):
            if rows.sum() >= max(words.min_group, 2) and not np.ptp(values[rows]):
                labels[place] = words.data.amount(feature, values[rows][0])
    elif not values[parts[0]].any():
        labels[:2] = ["absent", f"present, up to {shown[1]}" if len(cuts) > 1 else "present"]
    return list(zip(labels, parts, strict=True))
