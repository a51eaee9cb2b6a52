"""The columns that R's model.matrix makes of a factor."""

import math
from collections.abc import Hashable, Sequence
from functools import cache

import numpy as np

from endopy.models.nodes import ModelError
from endopy.rformat.value import RValue

_MOST_POLYNOMIALS = 95


def contrast_columns(name: str, kind: RValue | None, labels: Sequence[Hashable]) -> dict[str, np.ndarray]:
    """Each column's suffix, and its value at each level: first the indicators, then the polynomials.

    Which of them a model has depends on its intercept and on whether the factor is ordered; its names tell.
    """
    method = "contr.treatment" if kind is None else kind.text() if kind.kind == "character" else None
    if method not in ("contr.treatment", "contr.poly", "contr_one_hot"):
        raise ModelError(
            f"The factor {name!r} has contrasts other than R's defaults. Fit with those, or on the factor itself."
        )
    columns = {str(label): np.arange(len(labels)) == k for k, label in enumerate(labels)}
    if 1 < len(labels) <= _MOST_POLYNOMIALS:
        suffixes = [".L", ".Q", ".C", *(f"^{degree}" for degree in range(4, len(labels)))]
        columns |= zip(suffixes, _polynomials(len(labels))[1:], strict=False)
    return columns


@cache
def _polynomials(n: int) -> np.ndarray:
    """Orthonormal polynomials on `n` even steps, one a row.

    Trees split between values that differ only by rounding, so this takes the Householder steps in the order
    that R's QR does; LAPACK's order rounds differently.
    """
    powers = (np.arange(n) - (n - 1) / 2) ** np.arange(n)[:, None]
    mirrors = []
    for k in range(n - 1):
        norm = math.copysign(math.hypot(*powers[k, k:]), powers[k, k] or 1.0)
        mirror = powers[k, k:] * (1 / norm)
        mirror[0] += 1
        mirrors.append(mirror)
        for later in powers[k + 1 :]:
            _reflect(later[k:], mirror)
        powers[k, k] = -norm
    basis = np.diag(np.diag(powers))
    for row in basis:
        for k in reversed(range(n - 1)):
            _reflect(row[k:], mirrors[k])
        row /= math.sqrt(math.fsum(row * row))
    return basis


def _reflect(vector: np.ndarray, mirror: np.ndarray) -> None:
    vector += -np.cumsum(mirror * vector)[-1] / mirror[0] * mirror
