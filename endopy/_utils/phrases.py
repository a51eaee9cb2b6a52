"""Counts, lists and quotations as they read in a message or a sentence."""

from collections.abc import Iterable, Sequence

_LONGEST_QUOTE = 60


def counted(n: int, noun: str) -> str:
    """For example "1 rule" or "1,200 rules"."""
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def in_words(items: Sequence[str]) -> str:
    """For example "a, b and c"."""
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)


def listed(items: Iterable[object], most: int = 8) -> str:
    """The first few `items` for a message."""
    items = list(items)
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(map(repr, items[:most])) + more


def quoted(text: object) -> str:
    """A stretch of a user's file, short and without control characters."""
    text = str(text)
    return repr(text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}...")
