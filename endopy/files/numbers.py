"""Numbers as spreadsheets write them: with either decimal mark, in groups of thousands, and with one unit."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

from endopy._utils.errors import InputError

INSDC_MISSING = {"not applicable", "missing", "not collected", "not provided", "restricted access"}
NO_LABEL = {"na", "n/a", "#n/a", "<na>", "nan", "null", "-", "\u2013", "\u2014"} | INSDC_MISSING
NO_NUMBER = NO_LABEL | {"none", "nd", "n.d.", "n.a.", "unknown", ".", "?", "--"}
FEW_LEVELS = 5
"""Up to this many distinct values, such as 5 mg and 10 mg, may be labels."""

NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|[-+]?inf(inity)?", re.ASCII | re.IGNORECASE)
_OTHER_MARK = {".": ",", ",": "."}
_NOTATIONS = {
    mark: re.compile(
        rf"[-+]?(?=[{mark}]?\d)([1-9]\d{{0,2}}([{other}' ]\d{{3}})+|\d*)([{mark}]\d*)?(e[-+]?\d+)?|[-+]?inf(inity)?",
        re.ASCII | re.IGNORECASE,
    )
    for mark, other in _OTHER_MARK.items()
}
_TO_FLOAT = {mark: str.maketrans(mark, ".", f"{other}' ") for mark, other in _OTHER_MARK.items()}
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_QUANTITY = re.compile(
    r"([-+]?)([%$€£¥]?) ?([-.,]?\d(?:[\d.,' ]*\d)?(?:[eE][-+]?\d+)?)"
    r"( ?(?:[%‰$€£¥]|°[CF]?)| [^\W\d][\w/^.]{0,9}|[km\u00b5\u03bcnc]?[gmlL]|yrs?|y|h|min|)"
)
_TYPOGRAPHY = str.maketrans("\u2212\u2013\u2019\u00a0\u202f", "--'  ") | {
    code + 0xFEE0: code for code in b"0123456789.%"
}
_CELLS_SEEN = 20


class Numbers(NamedTuple):
    """The `values` of a column's cells, the `strays` that are no numbers, and the `unit` that the numbers had."""

    values: dict[str, float]
    strays: list[str]
    unit: str = ""


def read_numbers(cells: list[str], decimal: str | None) -> Numbers:
    """Read the distinct cells of a column. `decimal` is None if the file does not show its mark."""
    if not any(map(is_numeral, cells[:_CELLS_SEEN])):
        return Numbers({}, cells)
    if decimal != "," and all(map(NUMBER.fullmatch, cells)):
        return Numbers(dict(zip(cells, map(float, cells), strict=True)), [])
    digits, unit = _without_unit(cells)
    read = _values(set(digits.values()), decimal or _shown_mark(digits.values()))
    values = {cell: read[text] for cell, text in digits.items() if text in read}
    return Numbers(values, [cell for cell in cells if cell not in values], unit)


def is_numeral(cell: str) -> bool:
    """Whether a cell is meant as a number, though it may be none that is read, as <0.1, (5) and 5- are not."""
    return bool(_marks(_split(cell.strip("<>≤≥~=() ").rstrip("-"))[0]))


def are_measurements(cells: Iterable[str]) -> bool:
    """Whether these distinct numerals are too many or too fine for labels like 1, 2, 3+."""
    numerals = [_split(cell.strip("()-")) for cell in cells]
    is_fine = any(
        _marks(text) and not unit[:1].isalpha() and re.search("[.,]", text) for text, unit in numerals
    )
    return is_fine or len(numerals) > FEW_LEVELS


def decimal_mark(columns: Collection[Collection[str]], separator: str) -> str | None:
    """The decimal mark that a file's first cells show, if they show one."""
    mark = _shown_mark(_split(cell)[0] for cell in set().union(*columns))
    for cells in columns if mark is None and separator != "," else ():
        digits = sorted(_split(cell)[0] for cell in set(cells))
        doubtful = [text for text in digits if "." in text and _EITHER.fullmatch(text)]
        if doubtful and (separator == ";" or any(re.fullmatch(r"[1-9]\d{0,2}", text) for text in digits)):
            raise InputError(
                f"the point in {doubtful[0]} may mark decimals or thousands. "
                "Pass --decimal . for decimals, or --decimal , for thousands"
            )
    return mark


def _split(cell: str) -> tuple[str, str]:
    """A cell's digits, and its unit."""
    found = _QUANTITY.fullmatch(cell.translate(_TYPOGRAPHY))
    return (found[1] + found[3], found[2] + found[4].strip()) if found else (cell, "")


def _without_unit(cells: list[str]) -> tuple[dict[str, str], str]:
    """The digits of the cells that have the usual unit, which a zero may lack; and that unit."""
    parts = {cell: _split(cell) for cell in cells}
    units = Counter(unit for text, unit in parts.values() if text != "0" or unit)
    usual = max(units, key=units.__getitem__, default="")
    if usual[:1].isalpha() and len(cells) <= FEW_LEVELS:
        return {}, ""
    return {cell: text for cell, (text, unit) in parts.items() if unit == usual or cell == "0"}, usual


def _marks(text: str) -> list[str]:
    """The decimal marks with which this is a number."""
    return [mark for mark, notation in _NOTATIONS.items() if notation.fullmatch(text)]


def _shown_mark(texts: Iterable[str]) -> str | None:
    """The mark with which more of these are numbers. 1,234 is one with either."""
    votes = Counter(marks[0] for marks in map(_marks, texts) if len(marks) == 1)
    return max(".,", key=votes.__getitem__) if votes else None


def _values(texts: set[str], decimal: str | None) -> dict[str, float]:
    """1,234 is in thousands only if the mark is known, and its column has other groups or no fractions."""
    mark = decimal or "."
    texts = set(filter(_NOTATIONS[mark].fullmatch, texts))
    doubtful = {text for text in texts if mark not in text and _EITHER.fullmatch(text)}
    sure = "".join(texts - doubtful)
    if decimal is None or (mark in sure and _OTHER_MARK[mark] not in sure):
        texts -= doubtful
    return {text: float(text.translate(_TO_FLOAT[mark])) for text in texts}
