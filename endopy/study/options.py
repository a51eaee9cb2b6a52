"""Everything that can be said of a study."""

from collections.abc import Sequence
from dataclasses import dataclass

from endopy._utils.errors import InputError
from endopy.files.sources import PathLike
from endopy.method.options import checked

_OF_THE_METHOD = ("times", "p", "k", "alpha_error", "pi_thr", "seed", "n_jobs", "aggregate_taxa")


@dataclass(frozen=True, kw_only=True)
class Study:
    """A study's files and choices. Each attribute is the option of `endopy run` that has its name."""

    table: PathLike
    target: str
    metadata: PathLike | None = None
    taxonomy: PathLike | None = None
    class_pos: str | None = None
    covariates: Sequence[str] = ()
    exclude: Sequence[str] = ()
    groups: str | None = None

    id_column: str | None = None
    samples_in: str | None = None
    sheet: str | None = None
    metadata_sheet: str | None = None
    encoding: str = "utf-8"
    decimal: str | None = None
    missing: Sequence[str] = ()
    categorical: Sequence[str] = ()

    ranks: str | Sequence[str] | None = None
    stacked: bool | None = None
    shares: bool = True
    min_prevalence: float = 0.1
    unnamed: str = "keep"
    keep_duplicates: bool = False
    as_is: bool = False
    aggregate_taxa: bool = False

    model: PathLike | None = None
    trees: int = 500
    select: int = 64
    times: int = 100
    p: float = 0.75
    k: int = 3
    alpha_error: float = 5
    pi_thr: float = 0.7
    seed: int = 0
    n_jobs: int | None = -1

    validate: PathLike | None = None
    validate_metadata: PathLike | None = None
    validate_taxonomy: PathLike | None = None

    def __post_init__(self) -> None:
        checked(**{name: getattr(self, name) for name in _OF_THE_METHOD})
        if self.unnamed not in ("keep", "drop"):
            raise InputError(f'unnamed must be "keep" or "drop"; got {self.unnamed!r}.')
        if self.trees < 1 or self.select < 0:
            raise InputError(f"trees starts at 1 and select at 0; got {self.trees!r} and {self.select!r}.")
        for name in ("covariates", "exclude", "missing", "categorical"):
            if isinstance(value := getattr(self, name), str):
                object.__setattr__(self, name, [value])
