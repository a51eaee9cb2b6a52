"""Numbers as people write them: with a decimal comma, in groups of thousands, or with a sign or unit."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from endopy._utils.errors import InputError

INSDC_MISSING = {"not applicable", "missing", "not collected", "not provided", "restricted access"}
NO_LABEL = {"na", "n/a", "#n/a", "<na>", "nan", "null", "-", "\u2013", "\u2014"} | INSDC_MISSING
NO_NUMBER = NO_LABEL | {"none", "nd", "n.d.", "n.a.", "unknown", ".", "?", "--"}
FEW_LEVELS = 5
"""Up to this many distinct values, such as 5 mg and 10 mg, may be labels."""

NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|[-+]?inf(inity)?", re.ASCII | re.IGNORECASE)
_DRESSED = re.compile(
    r"(?P<bound>[<>≤≥~]=?\s?)?(?P<minus>[-\u2212\u2013])?\+?(?P<currency>[$€£¥]\s?)?(?P<minus_too>-)?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,'\u2019\s]*[0-9])?)(?P<power>[eE][-+]?[0-9]+)?"
    r"(?P<unit>\s?(?:[%‰$€£¥]|°[CF]?)|\s[^\W\d][\w/²³^.]{0,9}|[kmµnc]?[gmlL]|yrs?|y|h|min)?"
)
_OWED = re.compile(r"\((.+)\)|(.*[\d%])-")
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,'\u2019\s])\d{3}(?:\1\d{3})*(?:(?!\1)([.,])\d+)?")
_ONE_MARK = re.compile(r"\d*([.,])\d+")
_POINTED = re.compile(r"[-+]?\d*\.\d+")
_SWAPPED = str.maketrans(",.", ".,")
_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
_EITHER = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Numbers:
    """What the distinct cells of one column hold.

    Attributes
    ----------
    values
        Each cell that is a number, with that number.
    strays
        The cells that are neither a number nor missing.
    near
        The strays that are nearly numbers, such as <0.5, or 1,5 among decimal points.
    unit
        The sign or unit that all numbers had.
    """

    values: dict[str, float]
    strays: list[str]
    near: set[str]
    unit: str


def is_numeral(cell: str) -> bool:
    """Whether a cell is a number in any of these ways."""
    return bool(NUMBER.fullmatch(cell) or _DRESSED.fullmatch(_usual(cell)))


def read_numbers(cells: Iterable[str], decimal: str | None, missing: Collection[str]) -> Numbers:
    """Read the distinct cells of a column. `decimal` is None if the file does not show its mark."""
    cells = [cell for cell in cells if cell.casefold() not in missing]
    texts = {cell: cell if NUMBER.fullmatch(cell) else _usual(cell) for cell in cells}
    if decimal is None and any("," in text for text in texts.values()):
        shown = {_shown_mark(found["digits"]) for found in map(_DRESSED.fullmatch, texts.values()) if found}
        decimal = "," if shown - {None} == {","} and not any(map(_POINTED.fullmatch, cells)) else None
    if decimal == ",":
        texts = {cell: text.translate(_SWAPPED) for cell, text in texts.items()}
    values = {cell: float(text) for cell, text in texts.items() if NUMBER.fullmatch(text)}
    dressed = {c: found for c in cells if c not in values and (found := _DRESSED.fullmatch(texts[c]))}
    digits = [found["digits"] for found in dressed.values()]
    # 1,234 is in thousands if another cell shows it, or among whole numbers in a file of decimal points.
    whole = not any("." in each for each in (*digits, *map(texts.__getitem__, values))) if dressed else False
    thousands = any(map(_shown_mark, filter(_GROUPED.fullmatch, digits))) or (decimal is not None and whole)
    units = {cell: "" for cell, value in values.items() if value} if dressed else {}
    for cell, found in dressed.items():
        text = found["digits"]
        if (group := _GROUPED.fullmatch(text)) and group[1] != "." and (group[1] != "," or thousands):
            text = text.replace(group[1], "")
        if NUMBER.fullmatch(text) and not found["bound"]:
            sign = "-" if found["minus"] or found["minus_too"] else ""
            values[cell] = float(sign + text + (found["power"] or ""))
            units[cell] = (found["currency"] or "").strip() + (found["unit"] or "").strip()
    unit = next((each for each, _ in Counter(units.values()).most_common(1)), "")
    # Grades such as 1, 2- and 3 are no debts.
    is_graded = any(cell.endswith("-") for cell in values) and all(v % 1 == 0 for v in values.values())
    are_labels = (unit[:1].isalpha() or is_graded) and len(values) <= FEW_LEVELS
    values = {c: value for c, value in values.items() if units.get(c, unit) == unit and not are_labels}
    near = {cell for cell in cells if cell not in values and _is_near(cell, len(cells))}
    return Numbers(values, [cell for cell in cells if cell not in values], near, unit)


def _usual(cell: str) -> str:
    """With ASCII's digits, and the minus in front that accountants write as (5) or 5-."""
    cell = cell.translate(_FULL_WIDTH)
    owed = _OWED.fullmatch(cell)
    return f"-{owed[1] or owed[2]}" if owed else cell


def _is_near(cell: str, n_cells: int) -> bool:
    found = _DRESSED.fullmatch(cell)
    if not found or not any(form.fullmatch(found["digits"]) for form in (NUMBER, _ONE_MARK, _GROUPED)):
        return False
    is_range_or_dose = found["bound"] or (found["unit"] or "").strip()[:1].isalpha() or cell.isdigit()
    return n_cells > FEW_LEVELS or not is_range_or_dose


def _shown_mark(digits: str) -> str | None:
    """The decimal mark that these digits leave no doubt of."""
    if _EITHER.fullmatch(digits):
        return None
    if group := _GROUPED.fullmatch(digits):
        return group[2] or {".": ",", ",": "."}.get(group[1])
    return found[1] if (found := _ONE_MARK.fullmatch(digits)) else None


def decimal_mark(columns: Iterable[Collection[str]], separator: str) -> str | None:
    """The decimal mark that a file's first cells show, if they show one."""
    shown: Counter[str | None] = Counter()
    suspect = None
    for cells in columns:
        found = filter(None, map(_DRESSED.fullmatch, set(cells) - {""}))
        digits = sorted(each["digits"] for each in found)
        shown.update(_shown_mark(each) for each in digits if not each.isdigit())
        has_counts = any(each.isdigit() and 0 < len(each.lstrip("0")) <= 3 for each in digits)
        if separator == ";" or (separator != "," and has_counts):
            suspect = suspect or next(
                (each for each in digits if "." in each and _EITHER.fullmatch(each)), None
            )
    if shown[","] or shown["."]:
        return "," if shown[","] > shown["."] else "."
    if suspect:
        raise InputError(
            f"the point in {suspect} may mark decimals or thousands. "
            "Pass --decimal . for decimals, or --decimal , for thousands"
        )
    return None
