"""Running the parts of a benchmark that the command line names."""

import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import pandas as pd


def run_parts(parts: Mapping[str, Callable[[], bool | None]]) -> None:
    """Run the named parts, or else all. A part that returns True has missed a bound, and sets the exit status."""
    if unknown := set(sys.argv[1:]) - set(parts):
        sys.exit(f"Unknown part {unknown.pop()!r}. Choose from: {', '.join(parts)}.")
    missed = [parts[name]() for name in sys.argv[1:] or parts]
    sys.exit(int(any(missed)))


def show_table(part: Callable[[], Iterable[dict[str, Any]]]) -> None:
    """Print the rows that a part yields, under its docstring."""
    table = pd.DataFrame(part()).to_string(
        index=False, float_format=lambda x: f"{x:,.0f}" if x >= 100 else f"{x:.3g}"
    )
    print(part.__doc__, table, sep="\n", end="\n\n", flush=True)
