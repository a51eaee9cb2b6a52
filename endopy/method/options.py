"""The options of the method. Each one's default and range stands here, for every interface."""

import math
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from endopy._utils import limits
from endopy._utils.errors import InputError
from endopy._utils.workers import Workers
from endopy.method.compat import Choices, choices

LEVELS = 2
"""`k`, where levels are asked for and it is not given."""

ENDOR_DEFAULTS = {"discretize": False, "k": LEVELS, "times": 10, "p": 0.5, "alpha_error": 1}
"""endoR's defaults, where ours differ. Its resampling function alone discretizes unless told not to."""


class Range(NamedTuple):
    """The values that an option may take, in words and as a test. If `whole`, 3.0 becomes 3."""

    words: str
    holds: Callable[[Any], bool]
    whole: bool = False

    def checked(self, name: str, given: Any) -> Any:
        """`given` as a plain Python value."""
        value = given.item() if isinstance(given, np.generic) else given
        if not (value is None or isinstance(value, str | Real)) or not self.holds(value):
            raise InputError(f"{name} must be {self.words}; got {given!r}.")
        if self.whole and isinstance(value, Real) and not isinstance(value, Integral):
            return None if value == math.inf else math.floor(value)
        return value


def _number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and not math.isnan(value)


def _whole(value: Any, least: float, most: float = math.inf) -> bool:
    return _number(value) and math.isfinite(value) and value == int(value) and least <= value <= most


def _option(default: Any, words: str, holds: Callable[[Any], bool], whole: bool = False) -> Any:
    return field(default=default, metadata={"range": Range(words, holds, whole)})


def _switch(default: bool) -> Any:
    return _option(default, "True or False", lambda v: isinstance(v, bool))


@dataclass(frozen=True, kw_only=True)
class _Checked:
    """Options that are in range, or else are refused when they are made."""

    def __post_init__(self) -> None:
        for own in fields(self):
            if "range" in own.metadata:
                value = own.metadata["range"].checked(own.name, getattr(self, own.name))
                object.__setattr__(self, own.name, value)

    @classmethod
    def given(cls, choices: Choices, **values: Any) -> Self:
        """From a function's arguments, where None leaves an option to the default of these `choices`."""
        for name in ENDOR_DEFAULTS.keys() & values.keys():
            if values[name] is None:
                values[name] = ENDOR_DEFAULTS[name] if choices.endor_method else getattr(cls, name)
        return cls(**values)

    @classmethod
    def among(cls, values: Mapping[str, Any]) -> Self:
        """From those of `values` that are its options."""
        return cls(**cls.own(values))

    @classmethod
    def own(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        return {own.name: values[own.name] for own in fields(cls) if own.name in values}


@dataclass(frozen=True, kw_only=True)
class Preparing(_Checked):
    """Steps 1 to 4: which branches become rules, and how numbers are cut into levels.

    Unless `discretize` says otherwise, they are cut if `k` is given or `mode` is "model".
    """

    ntree: int | str = _option(
        "all", '"all" or a whole number from 1', lambda v: v == "all" or _whole(v, 1), True
    )
    maxdepth: int | None = _option(
        None, "None or a whole number from 1", lambda v: v is None or v == math.inf or _whole(v, 1), True
    )
    discretize: bool | None = _option(None, "True, False or None", lambda v: v is None or isinstance(v, bool))
    k: int | None = _option(
        None,
        f"a whole number from 2 to {limits.LEVELS}",
        lambda v: v is None or _whole(v, 2, limits.LEVELS),
        True,
    )
    mode: str = _option("data", '"data" or "model"', lambda v: v in ("data", "model"))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.discretize is None:
            object.__setattr__(self, "discretize", self.k is not None or self.mode == "model")
        if self.discretize and self.k is None:
            object.__setattr__(self, "k", LEVELS)

    @property
    def trees(self) -> int | None:
        """How many trees are used, or None for all."""
        return None if isinstance(self.ntree, str) else self.ntree


@dataclass(frozen=True, kw_only=True)
class Scoring(_Checked):
    """Steps 5 to 8: how rules are pruned and filtered."""

    prune: bool = _switch(True)
    max_decay: float = _option(0.05, "a number", _number)
    type_decay: int = _option(2, "1 (absolute) or 2 (relative)", lambda v: _whole(v, 1, 2), True)
    filter: bool = _switch(True)
    min_imp: float = _option(0.7, "a number from 0 to 1", lambda v: _number(v) and 0 <= v <= 1)
    light: bool = _switch(False)


@dataclass(frozen=True, kw_only=True)
class Drawing(_Checked):
    """Step 10: the resamples. Once they are drawn, `seed` is None only if the user gave the partitions."""

    times: int = _option(
        100, f"a whole number from 1 to {limits.RESAMPLES:,}", lambda v: _whole(v, 1, limits.RESAMPLES), True
    )
    p: float = _option(0.75, "a number above 0, up to 1", lambda v: _number(v) and 0 < v <= 1)
    seed: int | None = _option(0, "None or a whole number from 0", lambda v: v is None or _whole(v, 0), True)
    weighted: bool = _switch(False)


@dataclass(frozen=True, kw_only=True)
class Selecting(_Checked):
    """Step 10: which rules are stable."""

    alpha_error: float = _option(5, "a number above 0", lambda v: _number(v) and 0 < v < math.inf)
    pi_thr: float = _option(0.7, "a number above 0.5, up to 1", lambda v: _number(v) and 0.5 < v <= 1)


@dataclass(frozen=True, kw_only=True)
class Running(_Checked):
    """How the work is done, which never changes its result."""

    n_jobs: int | None = _option(
        None,
        "None or a whole number other than 0",
        lambda v: v is None or (_whole(v, -math.inf) and v != 0),
        True,
    )
    progress: bool | Literal["auto"] = _option(
        "auto", 'True, False or "auto"', lambda v: v in (True, False, "auto")
    )

    def workers(self) -> Workers:
        return Workers(self.n_jobs, self.progress)


@dataclass(frozen=True, kw_only=True)
class Options(_Checked):
    """All that shapes a result. A step that has not been asked for is None.

    `model` is the library's name for the model, or None for rules that the user gave. `format_1` marks an analysis
    that was begun in that saved format, and so goes on with its method.
    """

    model: str | None = None
    compat: bool = _switch(False)
    format_1: bool = False
    fdr: float | None = _option(
        0.1, "None or a number above 0, below 1", lambda v: v is None or (_number(v) and 0 < v < 1)
    )
    aggregate_taxa: bool | str = _option(
        False,
        'True, False, "coarse", "fine" or "both"',
        lambda v: v in (True, False, "coarse", "fine", "both"),
    )
    preparing: Preparing = Preparing()
    scoring: Scoring | None = None
    drawing: Drawing | None = None
    selecting: Selecting | None = None

    @property
    def choices(self) -> Choices:
        return choices(self.compat, self.format_1)

    @property
    def resampled(self) -> bool:
        """Whether the rules come from stability selection, and not from one run."""
        return self.selecting is not None

    @property
    def tested(self) -> bool:
        """Whether only supported features enter rules."""
        return self.fdr is not None and not self.choices.endor_method

    @property
    def level(self) -> float:
        """The false discovery rate of `associations` and `interactions`, which exist even where `fdr` is None."""
        level = self.fdr or Options.fdr
        assert level
        return level

    @property
    def light(self) -> bool:
        return self.scoring is not None and self.scoring.light

    def settings(self) -> dict[str, Any]:
        """The options under their public names, as users see them and as they are saved."""
        flat: dict[str, Any] = {}
        for name, value in asdict(self).items():
            flat |= (value or {}) if name in _STEPS else {name: value}
        return {name: value for name, value in flat.items() if name != "format_1" or value}

    @classmethod
    def of_call(cls, arguments: Mapping[str, Any], format_1: bool = False) -> "Options":
        """From the arguments of a public function, where None leaves an option to the default of its method."""
        chosen = choices(arguments["compat"], format_1)
        steps = {name: step.given(chosen, **step.own(arguments)) for name, step in _steps_in(arguments)}
        return cls.among({**arguments, **steps, "model": None, "format_1": format_1})

    @classmethod
    def of_settings(cls, settings: Mapping[str, Any]) -> "Options":
        """The inverse of `settings`."""
        return cls.among({**settings, **{name: step.among(settings) for name, step in _steps_in(settings)}})


def _steps_in(values: Mapping[str, Any]) -> list[tuple[str, type[_Checked]]]:
    """The steps that `values` hold options of."""
    return [(name, step) for name, step in _STEPS.items() if fields(step)[0].name in values]


_STEPS: dict[str, type[_Checked]] = {
    "preparing": Preparing,
    "scoring": Scoring,
    "drawing": Drawing,
    "selecting": Selecting,
}
RANGES: dict[str, Range] = {
    own.name: own.metadata["range"]
    for group in (Options, Running, *_STEPS.values())
    for own in fields(group)
    if "range" in own.metadata
}


def checked(**options: Any) -> dict[str, Any]:
    """Single options as plain Python values, once each is in range."""
    return {name: RANGES[name].checked(name, given) for name, given in options.items()}
