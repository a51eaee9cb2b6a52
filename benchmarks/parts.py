"""Running the parts of a benchmark that the command line names."""

import sys
from collections.abc import Callable, Mapping


def run_parts(parts: Mapping[str, Callable[[], bool | None]]) -> None:
    """Run the named parts, or else all. A part that returns True has missed a bound, and sets the exit status."""
    if unknown := set(sys.argv[1:]) - set(parts):
        sys.exit(f"Unknown part {unknown.pop()!r}. Choose from: {', '.join(parts)}.")
    missed = [parts[name]() for name in sys.argv[1:] or parts]
    sys.exit(int(any(missed)))
