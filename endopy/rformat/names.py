"""What R makes of names: which it changes, and how it sorts them."""

import re


def syntactic_name(name: str) -> str:
    """What R's `make.names`, and so `read.csv` and `data.frame`, make of a column name."""
    return re.sub(r"[^\w.]", ".", name if re.match(r"[^\W\d_]|\.(?!\d)", name) else f"X{name}")


def alphabetical(name: str) -> tuple[str, str]:
    """A key for R's order: by letter, and then lower case first."""
    return name.lower(), name.swapcase()
