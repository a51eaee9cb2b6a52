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
from matplotlib.text import Text
from matplotlib.typing import ColorType

from endopy._utils.checks import check_range
from endopy._utils.errors import InputError, InputTypeError
from endopy.plots.italics import excerpt, runs, unmarked

# Okabe and Ito's palette, which readers with the common kinds of colour blindness can tell apart.
LOW, MID, HIGH = "#E69F00", "#DEDEDE", "#0072B2"
CATEGORIES = (HIGH, LOW, "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#000000")
INK, MUTED, GRID = "#222222", "#666666", "#E8E8E8"
RISKS = (LOW, MUTED, HIGH)  # From low to high, in the colours of influence.
TEXT_SIZE, NOTE_SIZE, TITLE_SIZE = 9.0, 8.0, 11.0
LABEL_LENGTH, _SHORTEST_LABEL = 44, 10

_SIGNS = {" <= ": " ≤ ", " >= ": " ≥ ", " != ": " ≠ "}
_WORDS = re.compile(r"[A-Za-z]+(?: [A-Za-z]+)*")
_ALL_ITALIC = re.compile(r"\$\\mathit\{([A-Za-z\\ ]+)\}\$")


def one_line(text: object) -> str:
    """`text` with a space for each line break or other control character."""
    return "".join(" " if unicodedata.category(char) in ("Cc", "Cs") else char for char in str(text))


def plain(text: object) -> str:
    """`text` in the form that matplotlib draws as it is, with its italics and no formula. Use it once, last."""
    whole = "\n".join(one_line(line) for line in str(text).split("\n"))
    if not mpl.rcParams["text.parse_math"]:
        return unmarked(whole)
    return "".join(
        _WORDS.sub(_math_italic, part.replace("$", r"\$")) if slanted else part.replace("$", r"\$")
        for part, slanted in runs(whole)
    )


def _math_italic(words: re.Match[str]) -> str:
    return r"$\mathit{" + words[0].replace(" ", r"\ ") + "}$"


def slant(text: Text) -> None:
    """Set a text that is all italics in the font's own italic, which is quicker than a formula and stays text."""
    lines = [_ALL_ITALIC.fullmatch(line) for line in text.get_text().split("\n")]
    if all(lines):
        text.set(text="\n".join(line[1].replace("\\", "") for line in lines if line), fontstyle="italic")


def shorten(names: Iterable[object], width: int | None = LABEL_LENGTH) -> list[str]:
    """Labels of about `width` characters at most, which differ wherever the names do. None keeps them whole.

    A long name keeps its start, its end, and the place where it first differs from the name most like it.
    """
    given = [str(name) for name in names]
    ordered = sorted(set(given), key=lambda name: (unmarked(name), name))
    bare = ["", *map(unmarked, ordered), ""]
    labels: dict[str, str] = {}
    for place, name in enumerate(ordered, 1):
        length = len(bare[place])
        if width is None or length <= width:
            labels[name] = one_line(name)
        else:
            shared = max(_shared_length(bare[place], bare[place + step]) for step in (-1, 1))
            labels[name] = one_line(excerpt(name, _kept_spans(length, width, shared)))
    taken: set[str] = set()
    for name in sorted(labels, key=lambda name: labels[name] != name):
        stem, copies = labels[name], 1
        while labels[name] in taken:
            copies += 1
            labels[name] = f"{stem} ({copies})"
        taken.add(labels[name])
    return [labels[name] for name in given]


def _shared_length(first: str, second: str) -> int:
    differences = (place for place, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))


def _kept_spans(length: int, width: int, differs_at: int) -> list[tuple[int, int]]:
    head, tail = width // 2, length - (width - 1) // 2
    if differs_at < head - 2 or differs_at >= tail:
        return [(0, head), (tail, length)]
    head, window, tail = width // 4, width // 3, length - width // 3
    start = differs_at - window // 4
    if start <= head:
        return [(0, width - 1 - window), (tail, length)]
    stop = start + window
    return (
        [(0, head), (start, stop), (tail, length)] if stop < tail else [(0, head), (min(start, tail), length)]
    )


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
    lines = unmarked(text).split("\n")
    width = max(sum(_advance(font_file, char) for char in line) for line in lines)
    return 1.05 * width * size + 2, 1.25 * len(lines) * size


def widest(texts: Iterable[str], size: float = TEXT_SIZE) -> float:
    return max((text_size(text, size)[0] for text in texts), default=0.0)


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


def check_limits(label_length: object, max_features: object = None) -> None:
    check_range("max_features", max_features, 1, optional=True)
    check_range("label_length", label_length, _SHORTEST_LABEL, optional=True)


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
    return name if de.task != "classification" else f"{name} = {shorten([de.class_pos])[0]}"


def number(value: float, signed: bool = False, like: float | None = None) -> str:
    """`value` in a few characters, with the decimals that give `like` (itself) two significant digits."""
    size = abs(value if like is None else like)
    if 1e-4 <= size < 1e6:
        decimals = max(0, 1 - int(np.floor(np.log10(size))))
        value = round(value, decimals)
        form = f"{_separator(value)}.{decimals}f"
    else:
        form = ".2g"
    return format(value or 0.0, ("+" if signed and value else "") + form).replace("-", "\N{MINUS SIGN}")


def _separator(value: float) -> str:
    """Four digits stand together, as in the SI's style, since they may be a year."""
    return "," if abs(value) >= 10_000 else ""


def percent(share: float) -> str:
    """A share as a whole percentage, which is 0% or 100% only if it is exactly that."""
    text = f"{share:.0%}"
    return text if share in (0, 1) else {"0%": "<1%", "100%": ">99%"}.get(text, text)


def shares(importance: pd.Series) -> pd.Series:
    """Each importance as a share of their sum. A negative one, which only noise gives, counts as none."""
    positive = importance.astype(float).fillna(0).clip(lower=0)
    return positive / (positive.sum() or 1)


def p_text(value: float) -> str:
    """A p-value or a q-value as journals print it."""
    if pd.isna(value):
        return ""
    return "< 0.001" if value < 0.001 else f"{value:.3f}" if value < 0.01 else f"{value:.2f}"


def stated(symbol: str, value: float) -> str:
    """For example "q = 0.03" or "p < 0.001"."""
    text = p_text(value)
    return f"{symbol} {text}" if text.startswith("<") else f"{symbol} = {text}"


def typeset(text: str) -> str:
    """A rule's text with the signs of print."""
    for typed, printed in _SIGNS.items():
        text = text.replace(typed, printed)
    return text


def tick_text(value: float) -> str:
    """A round number with the digits that it has."""
    return f"{value + 0.0:{_separator(value)}.12g}".replace("-", "\N{MINUS SIGN}")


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
