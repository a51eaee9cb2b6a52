"""Which samples are compared with which."""

import re

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError
from endopy._utils.phrases import listed
from endopy.data.columns import find_label
from endopy.files.cells import fold, tidy
from endopy.files.sheet import is_text
from endopy.models.forest import Forest
from endopy.models.objectives import variance_power
from endopy.report.context import Choice
from endopy.study.cohort import Cohort
from endopy.study.options import Study
from endopy.study.outcome import Classes, Number, Outcome, labels
from endopy.study.rates import Counts, Survival

MOST_CLASSES = 20
NOT_ASKED_FOR = "were not asked for"
_FEWEST_IN_CLASS = 3
_FEWEST_SAMPLES = 8
_CONTROL_WORD = re.compile(
    r"\b(controls?|ctrl?|ctl|cntrl|healthy?|hc|normal|benign|negative|neg|no|not|none|never|without|absent|false"
    r"|non\w*|un(treated|affected|infected|exposed)|placebo|sham|vehicle|mock|naive|baseline|reference"
    r"|wt|wild ?type|lean|alive|adjacent)\b|^(n|h|con|nc)$"
)


_CENSORED = re.compile(r"^0\b|censor|living|surviv|free", re.IGNORECASE)


def pick_samples(cohort: Cohort, conditions: list[str], strict: bool = True) -> tuple[Cohort, list[Choice]]:
    """Apply `--where`. Values of one column are alternatives.

    Unless `strict`, a condition on a column or a value that the cohort lacks is passed over.
    """
    wanted: dict[tuple[str, bool], list[str]] = {}
    for condition in conditions:
        name, equals, value = condition.partition("=")
        if not (equals and name.strip("! ")):
            raise InputError(f"--where takes COLUMN=VALUE or COLUMN!=VALUE; got {condition!r}.")
        try:
            column = cohort.column(name.removesuffix("!"))
            parts = [value] if _place(value, column) >= 0 else value.split(",")
            found = [_label(part, column, "--where") for part in parts]
        except InputError:
            if strict:
                raise
            continue
        wanted.setdefault((str(column.name), name.endswith("!")), []).extend(found)
    if not wanted:
        return cohort, []
    passing = [
        labels(cohort.column(name)).isin(values) != negated for (name, negated), values in wanted.items()
    ]
    words = " and ".join(
        f"{name} is {'not ' * negated}{' or '.join(values)}" for (name, negated), values in wanted.items()
    )
    kept = np.all(passing, axis=0)
    if not kept.any():
        raise InputError(f"--where leaves no sample: there is none where {words}.")
    choice = Choice(f"Only samples where {words} were used ({kept.sum():,} of {len(kept):,}).", "--where")
    return _set_aside(cohort, ~kept), [choice]


def compared_samples(cohort: Cohort, outcomes: list[Outcome]) -> Cohort:
    """Without the samples that are in no comparison."""
    unused = np.ones(len(cohort.ids), bool)
    for outcome in outcomes:
        unused[outcome.rows(cohort.column(cohort.target_name))] = False
    return _set_aside(cohort, unused)


def _set_aside(cohort: Cohort, unwanted: np.ndarray) -> Cohort:
    earlier, rest = cohort.left_out.get(NOT_ASKED_FOR, []), cohort.without(unwanted, NOT_ASKED_FOR)
    if earlier and rest is not cohort:
        rest.left_out[NOT_ASKED_FOR] += earlier
    return rest


def settle_outcomes(
    column: pd.Series, study: Study, forest: Forest | None, span: pd.Series | None = None
) -> tuple[list[Outcome], list[str]]:
    """What to explain, with the cases first, and warnings about classes that are too small for that.

    Text, two distinct numbers or a named class make a classification, unless a model says otherwise. `span` is
    the time or the exposure.
    """
    if (rates := _rates(column, study, forest)) is not None:
        _check_size(len(column))
        if np.ptp(rates.over(span).numbers(column)) == 0:
            raise InputError(
                f"Column {column.name!r} is alike in all samples, so there is nothing to explain."
            )
        return [rates.over(span)], []
    name, counts = str(column.name), labels(column.sort_values()).value_counts(sort=False)
    if len(counts) == 1:
        raise InputError(
            f"Column {name!r} has one value, {counts.index[0]!r}, so there is nothing to explain."
        )
    named = study.class_pos is not None or study.reference is not None
    classify = is_text(column) or len(counts) == 2 or named
    if forest is not None and forest.task is not None:
        classify = forest.task == "classification"
    if named and not classify:
        raise InputError(
            "The model is a regression, so it has no classes. Leave out --class-pos and --reference."
        )
    if not classify:
        _check_size(len(column))
        return [Number(name)], []

    reference = None if study.reference is None else _label(study.reference, column, "--reference")
    cases = _cases(column, counts, study, forest, reference)
    outcomes: list[Outcome] = []
    small = [case for case in cases if counts[case] < _FEWEST_IN_CLASS]
    for case in [case for case in cases if case not in small] or cases:
        rest = sorted(counts.index.drop(case))
        others = rest if reference is None else [reference]
        _check_size(counts[case] + counts[others].sum())
        if min(counts[case], counts[others].sum()) < _FEWEST_IN_CLASS:
            raise InputError(
                f"{counts[case]} samples have {name} = {case!r}, against {counts[others].sum()}. Each side needs "
                f"at least {_FEWEST_IN_CLASS}. The classes are {listed(counts.index, 10)}."
            )
        outcomes.append(
            Classes(name, case, tuple(others), tuple(each for each in rest if each not in others))
        )
    warning = f"Classes of under {_FEWEST_IN_CLASS} samples are not explained: {listed(small)}."
    return outcomes, [warning] if small else []


def _rates(column: pd.Series, study: Study, forest: Forest | None) -> Outcome | None:
    """Survival or counts, if an option or the model asks for them."""
    power = None if forest is None else variance_power(forest.family, forest.power)
    if study.time is None and study.exposure is None and power is None:
        return None
    if forest is not None and forest.task == "classification":
        raise InputError("The model predicts classes, so it cannot go with --time or --exposure.")
    if study.reference is not None or (study.class_pos is not None and study.time is None):
        raise InputError(
            "Counts and survival have no classes. Leave out --reference, and --class-pos but for an event."
        )
    return (
        Counts(str(column.name), power or 1.0)
        if study.time is None
        else Survival(str(column.name), _event(column, study))
    )


def _event(column: pd.Series, study: Study) -> str:
    """The label of the event: 1 against 0, 2 against 1 as in R, or the one word that does not read as its absence."""
    if study.class_pos is not None:
        return _label(study.class_pos, column, "--class-pos")
    seen = sorted(set(labels(column)))
    if seen == ["1", "2"]:
        return "2"
    events = [label for label in seen if not (reads_as_control(label) or _CENSORED.search(label))]
    if not events:
        raise InputError(f"Column {column.name!r} has only {listed(seen)}, so there is no event to explain.")
    if events[1:] or re.search("censor", str(column.name), re.IGNORECASE):
        raise InputError(
            f"With --time, --target says which samples had the event, and {column.name!r} has {listed(seen)}. "
            "Name the event's value with --class-pos; the other samples count as censored."
        )
    return events[0]


def _cases(
    column: pd.Series, counts: pd.Series, study: Study, forest: Forest | None, reference: str | None
) -> list[str]:
    if study.class_pos is not None:
        case = _label(study.class_pos, column, "--class-pos")
        if case == reference:
            raise InputError(f"{case!r} is both --class-pos and --reference. Name two classes.")
        return [case]
    classes = [label for label in counts.index if label != reference]
    if len(classes) > MOST_CLASSES:
        raise InputError(
            f"Column {column.name!r} has {len(counts):,} classes, such as {listed(classes, 4)}, and at most "
            f"{MOST_CLASSES} are explained in one run. Choose one with --class-pos."
        )
    if reference is not None or len(classes) > 2:
        return sorted(classes, key=lambda label: (reads_as_control(label), -counts[label]))
    if forest is None:
        return [max(reversed(classes), key=lambda label: not reads_as_control(label))]
    known = forest.classes or ()
    return [classes[find_label(known[1], classes) if len(known) == 2 else -1]]


def reads_as_control(label: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", label).casefold().strip()
    return bool(_CONTROL_WORD.search(words) or _CONTROL_WORD.fullmatch(fold(label))) or label == "-"


def _check_size(count: int) -> None:
    if count < _FEWEST_SAMPLES:
        raise InputError(f"Only {count} samples have a target; at least {_FEWEST_SAMPLES} are needed.")


def _place(wanted: object, column: pd.Series) -> int:
    return find_label(tidy(str(wanted)), column.dropna().drop_duplicates().tolist(), any_case=True)


def _label(wanted: object, column: pd.Series, option: str) -> str:
    known = labels(column.dropna().drop_duplicates())
    if (place := _place(wanted, column)) < 0:
        raise InputError(
            f"No sample has {column.name} = {str(wanted)!r}. Give {option} one of {listed(sorted(known), 20)}."
        )
    return str(known.iloc[place])
