"""The colours, and the handling of users' text, that all figures share."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize, is_color_like, to_rgba
from matplotlib.figure import Figure, SubFigure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.typing import ColorType

from endopy._utils.errors import InputError, InputTypeError

# Okabe and Ito's palette, which readers with the common kinds of colour blindness can tell apart.
LOW, MID, HIGH = "#E69F00", "#DEDEDE", "#0072B2"
CATEGORIES = (HIGH, LOW, "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#000000")
INK, MUTED, GRID = "#222222", "#666666", "#E8E8E8"
TEXT_SIZE, NOTE_SIZE, TITLE_SIZE = 9.0, 8.0, 11.0


def one_line(text: object) -> str:
    """`text` with a space for each line break or other control character."""
    return "".join(" " if unicodedata.category(char) in ("Cc", "Cs") else char for char in str(text))


def plain(text: object) -> str:
    """`text` in the form that matplotlib draws as it is, never as a formula. Use it once, last."""
    lines = "\n".join(one_line(line) for line in str(text).split("\n"))
    return lines.replace("$", r"\$") if mpl.rcParams["text.parse_math"] else lines


def shorten(names: Iterable[object], width: int = 44) -> list[str]:
    """Labels of about `width` characters at most, which differ wherever the names do.

    The middle of a long name goes, since a lineage says most at its end.
    """
    given = [str(name) for name in names]
    head = width // 4
    labels: dict[str, str] = {}
    taken: set[str] = set()
    for name in sorted(set(given), key=lambda name: (len(name) > width, name)):
        label = stem = one_line(name if len(name) <= width else f"{name[:head]}…{name[head + 1 - width :]}")
        copies = 1
        while label in taken:
            copies += 1
            label = f"{stem} ({copies})"
        taken.add(label)
        labels[name] = label
    return [labels[name] for name in given]


@lru_cache(maxsize=4096)
def _advance(font_file: str, char: str) -> float:
    font = get_font(font_file)
    if not font.get_char_index(ord(char)):
        return 1.2
    font.set_size(100, 72)
    return font.load_char(ord(char)).linearHoriAdvance / 65536 / 100


def text_size(text: str, size: float = TEXT_SIZE) -> tuple[float, float]:
    """The width and height, in points, that `text` fits in. It needs no figure."""
    font_file = findfont(FontProperties())
    lines = text.split("\n")
    width = max(sum(_advance(font_file, char) for char in line) for line in lines)
    return 1.05 * width * size + 2, 1.25 * len(lines) * size


def wrap(text: str, points: float, size: float = TEXT_SIZE) -> str:
    """`text` broken into lines that are at most `points` wide."""
    lines = []
    for paragraph in text.split("\n"):
        columns = max(1, int(1.1 * len(paragraph) * points / text_size(paragraph, size)[0]))
        while columns > 8 and text_size(textwrap.fill(paragraph, columns), size)[0] > points:
            columns -= 1
        lines.append(textwrap.fill(paragraph, max(columns, 8)))
    return "\n".join(lines)


def clip(text: str, points: float, size: float = TEXT_SIZE) -> str:
    """`text`, shortened as far as it takes to be at most `points` wide."""
    labels = (shorten([text], width)[0] for width in range(min(len(text), 200), 3, -1))
    return next((label for label in labels if text_size(label, size)[0] <= points), text[:4])


def check_result(de: object) -> None:
    """Refuse what is not a result."""
    if not hasattr(de, "nodes"):
        raise InputTypeError(
            f"Expected the result of model2de or stability_selection; got {type(de).__name__}."
        )


def check_table(name: str, table: object, columns: Sequence[str], source: str) -> None:
    """Refuse a `table` that lacks one of the `columns` which `source` gives."""
    if not isinstance(table, pd.DataFrame):
        raise InputTypeError(
            f"{name} must be the DataFrame that {source} returns; got {type(table).__name__}."
        )
    if missing := [column for column in columns if column not in table]:
        raise InputError(f"{name} lacks the columns {', '.join(missing)}. Give what {source} returns.")


def outcome(de: Any) -> str:
    """What a result explains: "Status = Cirrhosis", or the name of a numeric target."""
    name = shorten([de._content.target.name])[0]
    return name if de.task == "regression" else f"{name} = {shorten([de.class_pos])[0]}"


def number(value: float, signed: bool = False, like: float | None = None) -> str:
    """`value` in a few characters, with the decimals that give `like` (itself) two significant digits."""
    size = abs(value if like is None else like)
    if 1e-4 <= size < 1e6:
        decimals = max(0, 1 - int(np.floor(np.log10(size))))
        value, form = round(value, decimals), f",.{decimals}f"
    else:
        form = ".2g"
    return format(value or 0.0, ("+" if signed and value else "") + form).replace("-", "\N{MINUS SIGN}")


def _rgba(colour: ColorType) -> tuple[float, float, float, float]:
    if isinstance(colour, str) and (grey := re.fullmatch(r"gr[ae]y(\d\d?|100)", colour)):
        colour = str(int(grey[1]) / 100)
    if not is_color_like(colour):
        raise InputError(f"{colour!r} is not a colour. Use a matplotlib name or a code like '#0072B2'.")
    return to_rgba(colour)


def influence_scale(
    values: Iterable[float], low: ColorType = LOW, mid: ColorType = MID, high: ColorType = HIGH
) -> ScalarMappable:
    """Colours from `low` to `high` that span `values`, with `mid` at 0. R's "grey87" is understood."""
    sizes = np.abs(np.fromiter(values, float))
    limit = sizes[np.isfinite(sizes)].max(initial=0) or 1.0
    colours = LinearSegmentedColormap.from_list("influence", [_rgba(low), _rgba(mid), _rgba(high)], N=255)
    return ScalarMappable(Normalize(-limit, limit), colours)


def new_figure(width: float, height: float, layout: str = "constrained") -> Figure:
    """A figure of that many inches, which notebooks and `plt.show()` know of."""
    from matplotlib import pyplot as plt

    return plt.figure(figsize=(width, height), layout=layout, facecolor="white")


def in_points(space: Axes | Figure | SubFigure) -> np.ndarray:
    """The width and height of `space`."""
    return np.array(space.bbox.size) * 72 / space.figure.dpi


def tidy(ax: Axes) -> None:
    """Give `ax` the shared look: two thin spines and small tick labels."""
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set(color=MUTED, linewidth=0.8)
    ax.tick_params(labelsize=TEXT_SIZE, color=MUTED, labelcolor=INK)
    ax.set_axisbelow(True)


def advise(ax: Axes, headline: str, notes: Sequence[str], points: float | None = None) -> None:
    """Fill `ax`, which has nothing to show, with the reason and the advice, at most `points` wide."""
    points = points or 0.9 * in_points(ax)[0]
    text = plain(wrap("\n\n".join([headline, *notes]), points))
    ax.text(0.5, 0.5, text, transform=ax.transAxes, ha="center", va="center", size=TEXT_SIZE, color=INK)
    ax.set_axis_off()
