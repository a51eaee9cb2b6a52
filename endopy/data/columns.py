"""Matching the names of columns and the labels of levels."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from numbers import Real

import numpy as np

from endopy._utils.errors import InputError
from endopy._utils.phrases import listed

_TRUTH = {"true": 1.0, "false": 0.0}


def refuse_duplicates(names: Sequence[str], owner: str = "data") -> None:
    """Raise if a column name occurs twice."""
    if len(set(names)) < len(names):
        twice = [name for name, count in Counter(names).items() if count > 1]
        raise InputError(f"The {owner} has duplicated column names: {listed(twice)}. Give each its own name.")


def find_columns(
    own: Sequence[str], wanted: Sequence[str], alias: Callable[[str], str] | None = None
) -> np.ndarray:
    """The place of each `wanted` name in `own`, where `alias` says how a library rewrites names."""
    place = {name: j for j, name in enumerate(own)}
    known = set(wanted)
    if alias is not None and not known <= place.keys():
        spare = {name: alias(name) for name in own if name not in known}
        counts = Counter(spare.values())
        place = {new: place[name] for name, new in spare.items() if counts[new] == 1} | place
    absent = [name for name in wanted if name not in place]
    if not absent:
        return np.array([place[name] for name in wanted], np.intp)
    taken = {place[name] for name in wanted if name in place}
    extra = [name for j, name in enumerate(own) if j not in taken]
    message = f"Columns used in fitting are missing from the data: {listed(absent, 20)}."
    if extra:
        message += f" The data has these instead: {listed(extra, 20)}."
    if any(name.startswith(f"{stem}_") for name in absent[:20] for stem in extra):
        message += " The model seems to be fitted on dummy columns, as from pandas.get_dummies."
    if any(place.keys() & re.split(r"[:(),]", name) for name in absent[:20]):
        message += " A formula's terms, such as log(x) or a:b, must be columns of their own."
    raise InputError(f"{message} Pass the columns used in fitting, under the same names.")


def label_codes(labels: Sequence[Hashable], known: Sequence[Hashable]) -> np.ndarray:
    """The place of each label in `known`, or -1.

    A file may hold as text what the table holds as a number, so 4 finds "4" and True finds "TRUE".
    Text is only ever equal to the same text: "01" does not find "1". Any other label, such as an interval or a
    date, finds its own text, which is how a saved result holds it.
    """
    place = {label: code for code, label in enumerate(known)}
    if any(label not in place for label in labels):
        spelled = [(_number(label), code) for code, label in enumerate(known) if isinstance(label, str)]
        counts = Counter(number for number, _ in spelled)
        numbers = {label: code for label, code in place.items() if not isinstance(label, str)}
        place = {number: code for number, code in spelled if counts[number] == 1} | place
        for label in labels:
            if isinstance(label, str) and label not in place:
                place[label] = numbers.get(_number(label), -1)
            elif label not in place and not isinstance(label, Real):
                place[label] = place.get(str(label), -1)
    return np.array([place.get(label, -1) for label in labels], np.intp)


def find_label(label: Hashable, known: Sequence[Hashable], any_case: bool = False) -> int:
    """The place of the class that a user named, as `label_codes` finds it, or -1.

    With `any_case`, text that finds nothing finds the one label that differs from it in letter case alone.

    Examples
    --------
    >>> find_label("1", [0.0, 1.0]), find_label("crc", ["control", "CRC"], any_case=True)
    (1, 1)
    """
    place = int(label_codes([label], known)[0])
    if place >= 0 or not any_case:
        return place
    alike = [i for i, each in enumerate(known) if str(each).casefold() == str(label).casefold()]
    return alike[0] if len(alike) == 1 else -1


def _number(text: str) -> Hashable:
    try:
        return float(text)
    except ValueError:
        return _TRUTH.get(text.lower(), text)
