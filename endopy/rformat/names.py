"""What R makes of names: which it changes, and how it sorts them."""

import re

_RESERVED = {
    *("if", "else", "repeat", "while", "function", "for", "in", "next", "break"),
    *("TRUE", "FALSE", "NULL", "Inf", "NaN", "NA"),
}


def syntactic_name(name: str) -> str:
    """What R's `make.names`, and so `read.csv` and `data.frame`, make of a column name."""
    name = re.sub(r"[^\w.]", ".", name if re.match(r"[^\W\d_]|\.(?!\d)", name) else f"X{name}")
    return f"{name}." if name in _RESERVED else name


def alphabetical(name: str) -> tuple[str, str]:
    """A key for R's order: by letter, and then lower case first."""
    return name.lower(), name.swapcase()
