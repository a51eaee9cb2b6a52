"""Everything that can be said of a study."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, fields
from numbers import Integral, Real
from os import PathLike

from endopy._utils.errors import InputError
from endopy.method.options import RANGES, Drawing, Options, Preparing, Range, Selecting

File = str | PathLike[str]


def _count_from(least: int) -> Range:
    return Range(f"a whole number from {least}", lambda v: isinstance(v, Integral) and int(v) >= least)


_RANGES = RANGES | {
    "min_prevalence": Range("a number from 0 to 1", lambda v: isinstance(v, Real) and 0 <= float(v) <= 1),
    "unnamed": Range('"keep" or "drop"', lambda v: v in ("keep", "drop")),
    "fdr": Range("a number between 0 and 1", lambda v: isinstance(v, Real) and 0 < float(v) < 1),
    "trees": _count_from(1),
    "select": _count_from(0),
}


@dataclass(frozen=True, kw_only=True)
class Study:
    """A study's files and choices. Each attribute is the option of `endopy run` that has its name.

    An option that the command takes several times, such as `where` or `covariates`, is a list.

    Examples
    --------
    >>> study = Study(table="taxa.tsv", metadata="samples.tsv", target="disease", where=["site=ileum"])
    >>> study.fdr
    0.1
    """

    table: File
    target: str
    time: str | None = None
    exposure: str | None = None
    metadata: File | None = None
    taxonomy: File | None = None
    class_pos: str | None = None
    reference: str | None = None
    where: Sequence[str] = ()
    covariates: Sequence[str] = ()
    exclude: Sequence[str] = ()
    groups: str | None = None
    independent: bool = False
    cohort: str | None = None

    id_column: str | None = None
    samples_in: str | None = None
    sheet: str | None = None
    metadata_sheet: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    missing: Sequence[str] = ()
    categorical: Sequence[str] = ()

    abundances: bool | None = None
    lineage_ranks: str | Sequence[str] | None = None
    ranks: str | Sequence[str] | None = None
    stacked: bool | None = None
    shares: bool = True
    min_prevalence: float = 0.1
    unnamed: str = "keep"
    keep_duplicates: bool = False
    as_is: bool = False
    aggregate_taxa: bool = False

    model: File | None = None
    trees: int = 500
    select: int = 64
    fdr: float = Options.fdr or 0
    times: int = Drawing.times
    p: float = Drawing.p
    k: int | None = Preparing.k
    alpha_error: float = Selecting.alpha_error
    pi_thr: float = Selecting.pi_thr
    seed: int = Drawing.seed or 0
    n_jobs: int | None = -1

    validate: File | None = None
    validate_metadata: File | None = None
    validate_taxonomy: File | None = None

    def __post_init__(self) -> None:
        if self.seed is None:
            object.__setattr__(self, "seed", secrets.randbits(32))
        for name in (own.name for own in fields(self) if own.name in _RANGES):
            object.__setattr__(self, name, _RANGES[name].checked(name, getattr(self, name)))
        for name in ("where", "covariates", "exclude", "missing", "categorical"):
            if isinstance(value := getattr(self, name), str):
                object.__setattr__(self, name, [value])
        if self.time is not None and self.exposure is not None:
            raise InputError("--time is for survival, and --exposure for counts. Pass one.")
        if self.independent and self.groups is not None:
            raise InputError(
                "--independent says that there are no subjects, and --groups names them. Pass one."
            )
