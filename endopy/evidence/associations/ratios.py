"""Rate ratios and hazard ratios of many contrasts, each at the maximum of its own likelihood.

The models are fitted side by side, by Newton's method with the exact information. A hazard ratio has the variance of
Cox's model. Counts, case weights and subjects get the sandwich variance, which allows for any overdispersion.
"""

import numpy as np
from scipy import sparse

from endopy.evidence.associations.null import gram_of, sandwich
from endopy.evidence.family import JUMP_VARIANCE, Cox, LogLinear
from endopy.evidence.fit import Fit, solve
from endopy.evidence.sample import Sample

# Newton's method stops when the next step would gain less deviance than this. No step moves a row's log rate by more
# than `_LONGEST_STEP`.
_TOLERANCE, _MOST_STEPS, _LONGEST_STEP = 1e-6, 60, 2.0
# A log ratio that passes this has no maximum, as when one side has no event. The family's prior then keeps it finite.
_ENDLESS = 9.0
# A contrast that keeps less than this share of its information, given the other columns, has no estimate.
_COLLINEAR = 1e-6
# The numbers that are held at a time: they stay in the processor's cache.
_CHUNK_CELLS = 1 << 16


def log_ratios(
    sample: Sample, sides: np.ndarray, null: Fit | None = None, refit: np.ndarray | None = None
) -> np.ndarray:
    """The fields of `Effects` for each row of `sides`, which is 1, 0, or NaN for a row that it leaves out.

    `null` is the fit of other columns that the ratios are adjusted for. Where `refit` is false, their coefficients
    are kept, and the contrast is made orthogonal to them instead.
    """
    found, adjusted = np.full((4, len(sides)), np.nan), null is not None and len(null.beta) > 1
    x, eta = (null.x, null.eta) if null and adjusted else (np.ones((1, sample.size)), np.zeros(sample.size))
    whole = np.ones(len(sides), bool) if refit is None or not adjusted else refit
    usable, gappy = (sides == 0).any(axis=1) & (sides == 1).any(axis=1), np.isnan(sides).any(axis=1)
    batches: list[tuple[slice | np.ndarray, np.ndarray]]
    batches = [(slice(None), np.flatnonzero(usable & ~gappy & (whole == own))) for own in (True, False)]
    batches += [(np.flatnonzero(~np.isnan(sides[i])), np.array([i])) for i in np.flatnonzero(usable & gappy)]
    for rows, which in batches:
        part, columns = sample if isinstance(rows, slice) else sample.among(rows), x[:, rows]
        if not len(which) or not part.y.any():
            continue
        h = sides[which][:, rows]
        if not whole[which[0]]:
            assert null
            weights = null.weights[rows]
            h -= solve(gram_of(columns, weights), (columns * weights) @ h.T).T @ columns
            h[np.abs(h).max(axis=1) < _COLLINEAR] = 0
            columns = np.ones((1, part.size))
        if len(columns) == 1 and isinstance(part.family, Cox):
            columns = columns[:0]
        step = max(1, _CHUNK_CELLS // (part.size * (len(columns) + 1)))
        for at in range(0, len(which), step):
            found[:, which[at : at + step]] = _fitted(part, columns, eta[rows], h[at : at + step])
    return found


def _fitted(sample: Sample, x: np.ndarray, offset: np.ndarray, h: np.ndarray) -> np.ndarray:
    """Fit each row of `h` beside the columns `x`."""
    family, weights = sample.family, sample.weights
    assert isinstance(family, LogLinear)
    z = np.concatenate([np.broadcast_to(x, (len(h), *x.shape)), h[:, None]], axis=1)
    beta, ridge, eta = np.zeros(z.shape[:2]), np.zeros(len(h)), np.tile(offset, (len(h), 1))
    residuals, row_information = np.empty((2, *h.shape))
    gram, going = np.empty((*beta.shape, z.shape[1])), np.arange(len(h))
    for _ in range(_MOST_STEPS):
        own = z[going]
        scores, information, _ = family.working(sample.y, eta[going])
        residuals[going], row_information[going] = weights * scores, weights * information
        plain = (own * row_information[going, None]) @ own.swapaxes(1, 2)
        jitter = 1e-10 * (1 + plain.trace(axis1=1, axis2=2))[:, None, None] * np.eye(z.shape[1])
        gram[going] = plain - family.absorbed(own, eta[going]) + jitter
        gram[going, -1, -1] += ridge[going]
        score = own @ residuals[going, :, None]
        score[:, -1, 0] -= (ridge * beta[:, -1])[going]
        step = np.linalg.solve(gram[going], score).swapaxes(1, 2)
        change = (step @ own)[:, 0]
        shrink = _LONGEST_STEP / np.maximum(np.abs(change).max(axis=1, keepdims=True), _LONGEST_STEP)
        beta[going] += shrink * step[:, 0]
        endless = (np.abs(beta[going, -1]) > _ENDLESS) & (ridge[going] == 0)
        ridge[going[endless]] = 1 / JUMP_VARIANCE
        more = ((step @ score)[:, 0, 0] > _TOLERANCE) | endless
        going = going[more]
        eta[going] += (shrink * change)[more]
        if not len(going):
            break
    last = np.linalg.inv(gram)[:, -1]
    variance, influence = last[:, -1], (last[:, None] @ z)[:, 0]
    usable = (1 / variance - ridge > _COLLINEAR * (h * h * row_information).sum(axis=1)) & h.any(axis=1)
    df, inflation = np.full(len(h), np.inf), np.ones(len(h))
    if family.dispersed or sample.groups is not None or sample.case_weights is not None:
        scores = influence * residuals - family.baseline_scores(influence, eta)
        shares = _by_subject(sample, influence**2 * row_information * weights)
        robust, df = sandwich(
            _by_subject(sample, scores), shares / shares.sum(axis=1, keepdims=True).clip(1e-300)
        )
        if sample.groups is not None or sample.case_weights is not None:
            inflation = robust / (scores**2 @ (1 / weights)).clip(1e-300)
        # A side without events has no residuals to show its noise.
        variance = np.maximum(robust, variance * (ridge > 0))
    return np.where(usable, [beta[:, -1], np.sqrt(variance), df, inflation], np.nan)


def _by_subject(sample: Sample, values: np.ndarray) -> np.ndarray:
    if sample.groups is None:
        return values
    return values @ sparse.csr_array((np.ones(sample.size), (np.arange(sample.size), sample.groups)))
