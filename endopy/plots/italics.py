"""Italics within plain strings, so that one sentence serves a figure, a page and a terminal.

Two of Unicode's noncharacters, which are reserved for a program's own use, mark where italics start and end.
"""

import re

START, END = "\ufdd0", "\ufdd1"
_MARKS = re.compile(f"([{START}{END}])")


def italic(text: str) -> str:
    return f"{START}{text}{END}"


def unmarked(text: str) -> str:
    return text.replace(START, "").replace(END, "")


def runs(text: str) -> list[tuple[str, bool]]:
    """The stretches of `text`, each with whether it is italic."""
    stretches, slanted = [], False
    for part in _MARKS.split(text):
        if part in (START, END):
            slanted = part == START
        elif part:
            stretches.append((part, slanted))
    return stretches


def excerpt(text: str, spans: list[tuple[int, int]]) -> str:
    """The `spans` of the unmarked text, with their italics, and an ellipsis for each gap between them."""
    letters = [italic(letter) if slanted else letter for part, slanted in runs(text) for letter in part]
    return "…".join("".join(letters[start:stop]) for start, stop in spans).replace(END + START, "")
