"""The heat map of influence by level."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection

from endopy._utils.errors import InputTypeError
from endopy.plots.style import INK, MUTED, NOTE_SIZE, number, plain, shorten, text_size

_SCALE = ("veryLow", "Very_Low", "Low", "Medium", "High", "veryHigh", "Very_High")
_MOST_CELLS, _MOST_WITH_NUMBERS = 6, 3
_LONGEST_LEVEL = 18


class _Cell(NamedTuple):
    """`left` and `width` are shares of the row. `name` is empty where a column names the level."""

    left: float
    width: float
    name: str
    influence: float


def _rank(level: str) -> tuple[int, float, str]:
    """Sorts the levels of a cut column from low to high, then `Missing`, then numbers, then other names."""
    if level in _SCALE:
        return 0, _SCALE.index(level), ""
    if re.fullmatch(r"L\d{1,3}", level):
        return 0, len(_SCALE) + int(level[1:]), ""
    if level == "Missing":
        return 1, 0, ""
    return (2, float(level), level) if re.fullmatch(r"-?\d+(\.\d+)?", level) else (3, 0, level)


def check_order(levels_order: Iterable[object] | None) -> list[str]:
    """`levels_order` as names."""
    if levels_order is None:
        return []
    if isinstance(levels_order, str) or not isinstance(levels_order, Iterable):
        raise InputTypeError(f"levels_order must be a list, such as ['Low', 'High']; got {levels_order!r}.")
    return list(map(str, levels_order))


class LevelMap:
    """Where each node of some features goes in the heat map.

    The levels of cut columns, and those in `order`, get a column each. Any other feature shares out its own
    row and has its levels named in the cells, so that many categories do not make many empty columns.
    Those follow `order` first, and then `known`, which is `de.levels`.
    """

    def __init__(
        self, nodes: pd.DataFrame, order: Sequence[str], known: pd.DataFrame, label_length: int | None
    ) -> None:
        self._longest = label_length and min(label_length, _LONGEST_LEVEL)
        self._levels: dict[object, list[str]] = {}
        self._named: set[object] = set()
        self.left_out = 0
        shared: set[str] = set()
        ranked = nodes.dropna(subset="level").sort_values("importance", ascending=False, kind="stable")
        for feature, group in ranked.groupby("feature", sort=False, observed=True):
            levels = list(dict.fromkeys(map(str, group["level"])))
            if all(level in order or _rank(level)[0] < 2 for level in levels):
                shared.update(levels)
            else:
                self.left_out += len(levels[_MOST_CELLS:])
                levels = levels[:_MOST_CELLS]
                self._named.add(feature)
            self._levels[feature] = _ordered(
                levels, [*order, *known.loc[known["feature"] == feature, "level"]]
            )
        self.columns = _ordered(shared, order)
        self._headings = shorten(self.columns, self._longest)
        rows = [shorten(self._levels[feature], self._longest) for feature in self._named]
        rows = [[f"{name}  +0.00" for name in row] if len(row) <= _MOST_WITH_NUMBERS else row for row in rows]
        crowded = len(self.columns) > 7
        self.width = max(
            104.0, 16.0 * len(self.columns), *map(_row_width, rows + [self._headings] * (not crowded))
        )
        self.label_height = _row_width(self._headings) / len(self.columns) if crowded else 12.0
        self.heading = "Influence by level" if self._levels else "Influence"
        self._rotation = 90 if crowded else 0

    def _cell(self, feature: object, level: object, influence: float) -> _Cell | None:
        if pd.isna(level):
            return _Cell(0, 1, "higher values", influence)
        named = feature in self._named
        levels = self._levels[feature] if named else self.columns
        if str(level) not in levels:
            return None
        place = levels.index(str(level))
        name = shorten(levels, self._longest)[place] if named else ""
        return _Cell(place / len(levels), 1 / len(levels), name, influence)

    def draw(
        self,
        ax: Axes,
        nodes: pd.DataFrame,
        features: Sequence[object],
        scale: ScalarMappable,
        own: Sequence[object],
    ) -> None:
        """Draw the `nodes` of one result, with a row for each of `features`. The result's `own` may have none."""
        row_of = {feature: row for row, feature in enumerate(features)}
        for row in sorted(row_of[feature] for feature in set(own).difference(nodes["feature"])):
            ax.text(0.5, row, "in no rule", ha="center", va="center", size=NOTE_SIZE - 0.5, color=MUTED)
        boxes, values = [], []
        for feature, level, influence in nodes[["feature", "level", "influence"]].itertuples(index=False):
            if (cell := self._cell(feature, level, influence)) is None:
                continue
            left, right, row = cell.left, cell.left + cell.width, row_of[feature]
            boxes.append([(left, row - 0.5), (right, row - 0.5), (right, row + 0.5), (left, row + 0.5)])
            values.append(influence)
            self._label(ax, cell, row, scale)
        tiles = PolyCollection(boxes, array=values, cmap=scale.cmap, norm=scale.norm, edgecolors="white")
        ax.add_collection(tiles, autolim=False)
        centres = (np.arange(len(self.columns)) + 0.5) / max(1, len(self.columns))
        ax.set_xticks(centres, map(plain, self._headings), size=NOTE_SIZE, color=INK, rotation=self._rotation)
        ax.set(xlim=(0, 1), ylim=(len(features) - 0.5, -0.5), yticks=[])
        ax.tick_params(length=0, pad=3)
        ax.spines[:].set_visible(False)

    def _label(self, ax: Axes, cell: _Cell, row: int, scale: ScalarMappable) -> None:
        size = NOTE_SIZE - 0.5
        text = f"{cell.name}  {number(cell.influence, True, scale.get_clim()[1])}".strip()
        if text_size(text, size)[0] > cell.width * self.width:
            text = cell.name
        if text:
            dark = np.dot(scale.to_rgba(np.array([cell.influence]))[0, :3], (0.299, 0.587, 0.114)) < 0.48
            colour = "white" if dark else "black"
            ax.text(
                cell.left + cell.width / 2,
                row,
                plain(text),
                ha="center",
                va="center",
                size=size,
                color=colour,
            )


def _ordered(levels: Iterable[str], order: Sequence[str]) -> list[str]:
    present = set(levels)
    return [level for level in dict.fromkeys(order) if level in present] + sorted(
        present - set(order), key=_rank
    )


def _row_width(names: list[str]) -> float:
    """The width of a row of equal cells that hold these names."""
    return len(names) * max([34.0, *(text_size(name, NOTE_SIZE)[0] + 4 for name in names)])
