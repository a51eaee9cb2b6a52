"""Forward selection and backward elimination of terms, and the search for the best place of each cut."""

from collections.abc import Callable
from functools import partial

import numpy as np

from endopy._utils.jit import bare_kernel
from endopy._utils.threads import each, pieces, spans
from endopy.evidence.fit import Fit, ridge
from endopy.evidence.sample import (
    ABOVE,
    CURVE,
    KNOWN,
    LEVEL,
    LINEAR,
    MIN_CELL,
    MOST_LEVELS,
    Atom,
    Feature,
    Sample,
    Term,
    members,
)

# All the constants here were tuned. Gains are drops in deviance over the dispersion: chi-squares on 1 df.
# The gain that keeps a term: a product, a step whose cut was searched for, a curve, and a line or level.
_PRODUCT_GAIN, _STEP_GAIN, _CURVE_GAIN, _PLAIN_GAIN = 6.0, 9.0, 7.0, 5.0
# A term needs this much more to enter, and one of a new feature `2 log(features) - _FREE_ENTRY` more still.
_ENTRY_MARGIN, _FREE_ENTRY = 1.0, 3.0
# The gain that is beyond a search through noise, and that for a term that was not searched for.
_SIGNIFICANT, _SIGNIFICANT_UNSOUGHT = 9.0, 3.5
# A model has at most this many terms, and no more than a few plus one for each few rows.
_MOST_TERMS, _FEW_TERMS, _ROWS_A_TERM = 250, 8, 5
# What one pass of forward selection is offered.
_PASSES, _FEATURES_A_PASS, _LEVELS_A_PASS = 8, 20, 30
# The gain that a curve needs alone to be offered, unless its feature is in the model and still has a step
# that gains `_MISFIT_GAIN`.
_OFFERED_GAIN, _MISFIT_GAIN = 4.0, 10.0
# A pass ends at a term this many times weaker than its best, since the weights may have moved by then.
_PASS_RANGE = 300
# A column is collinear with the model when less than this share of its variance is left.
_COLLINEAR = 1e-4
# A coefficient from which Wald's test understates the evidence (the Hauck-Donner effect).
_LARGE = 2.5
# Information that is added to each step's, so that a nearly pure one does not count for much.
_STEP_RIDGE = 0.1
# The terms that a thread weighs at a time.
_BATCH = 32


def terms_left(fit: Fit) -> int:
    """How many more terms the rows can bear."""
    most = min(_MOST_TERMS, _FEW_TERMS + fit.sample.size // _ROWS_A_TERM)
    return most + len(fit.sample.fixed) - len(fit.terms)


def min_deviance_gain(sample: Sample, term: Term) -> float:
    """The deviance that a term must explain to stay."""
    if not term or term in sample.fixed:
        return 0.0
    if len(term) > 1:
        return _PRODUCT_GAIN
    atom = term[0]
    if atom.kind == ABOVE and sample.features[atom.feature].size > 2:
        return _STEP_GAIN
    return _CURVE_GAIN if atom.kind == CURVE and atom.at != LINEAR else _PLAIN_GAIN


def add_main_effects(fit: Fit, passes: int = _PASSES, refresh: Callable[[Fit], Fit] = lambda fit: fit) -> Fit:
    """Add steps and curves of single features, for as long as they pay. Each new fit goes through `refresh`."""
    for _ in range(passes):
        chosen = forward_select(fit, _candidates(fit), terms_left(fit))
        if not chosen:
            break
        fit = refresh(fit.plus(chosen))
    return fit


def _candidates(fit: Fit) -> list[Term]:
    """Terms for the features whose residuals still show a pattern."""
    features, residuals = fit.sample.features, fit.residuals / np.sqrt(fit.dispersion)
    gains, cuts = best_steps(features, fit.weights, residuals)
    active = {index for term in fit.terms for index in members(term)}

    def offered(index: int) -> list[Atom]:
        # Beside other curves, one that is weak alone may be strong.
        least = 0 if index in active and gains[index] > _MISFIT_GAIN else _OFFERED_GAIN
        atoms = promising_atoms(fit.sample, index, cuts[index], fit.weights, residuals, least)
        return [Atom(index, KNOWN)] * features[index].has_missing + atoms

    leading = [
        i for i in np.argsort(-gains, kind="stable")[:_FEATURES_A_PASS].tolist() if gains[i] > _PLAIN_GAIN
    ]
    known = set(fit.terms)
    return [
        (atom,) for atoms in each(offered, leading, len(residuals)) for atom in atoms if (atom,) not in known
    ]


def best_steps(
    features: list[Feature], weights: np.ndarray, residuals: np.ndarray
) -> tuple[np.ndarray, list[int]]:
    """Each feature's largest score statistic of a cut or a level, and its code."""
    found = np.empty((len(features), 2))

    def seek(span: slice) -> None:
        work = np.empty((max(feature.size for feature in features[span]) + 1, 3))
        for feature, out in zip(features[span], found[span], strict=True):
            _best_step(feature.codes, feature.size, feature.ordered, weights, residuals, work, out)

    each(seek, pieces(len(features), len(weights)), len(weights))
    return found[:, 0].round(6), found[:, 1].astype(int).tolist()


def promising_atoms(
    sample: Sample, index: int, cut: int, weights: np.ndarray, residuals: np.ndarray, least: float
) -> list[Atom]:
    """A feature's step at `cut` and the curves that gain at least this much alone, or its best levels.

    Of very many levels, one must gain more than the best of them would by chance.
    """
    feature = sample.features[index]
    if feature.ordered:
        shapes = np.flatnonzero(
            feature.curves.dot(residuals.astype(np.float32)) ** 2 >= least * weights.sum()
        )
        return [*(Atom(index, CURVE, shape) for shape in shapes.tolist()), Atom(index, ABOVE, cut)]
    sums, mass = (np.bincount(feature.codes, own)[: feature.size] for own in (residuals, weights))
    scores, bar = sums**2 / (mass + 1e-9), 2 * np.log(feature.size) * (feature.size > MOST_LEVELS)
    levels = np.argsort(-scores.round(6), kind="stable")[:_LEVELS_A_PASS].tolist()
    return [Atom(index, LEVEL, at) for at in levels if feature.counts[at] >= MIN_CELL and scores[at] >= bar]


def forward_select(fit: Fit, pool: list[Term], most: int) -> list[Term]:
    """Forward selection under the fit's weights, by a Cholesky factor that grows."""
    if not pool:
        return []
    sample, root = fit.sample, np.sqrt(fit.weights)
    z = np.empty((len(pool), sample.size), np.float32)

    def weighed(span: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        block = sample.matrix(pool[span])
        scores = block.dot(fit.residuals)
        block *= root
        z[span], whole = block, np.einsum("ij,ij->i", block, block)
        block *= root
        return scores, whole, fit.columns.dot(block).T

    parts = each(weighed, spans(len(pool), min(_BATCH, -(-len(pool) // 2))), sample.size)
    scores, whole, cross = map(np.concatenate, zip(*parts, strict=True))
    slopes = cross @ fit.inverse
    left = whole - np.einsum("ij,ij->i", cross, slopes) + ridge(sample, pool)
    owner = np.array([term[0].feature for term in pool])
    active = {feature for term in fit.terms for feature in members(term)}
    new = np.array([term[0].feature not in active for term in pool])
    penalties = np.array([min_deviance_gain(sample, term) for term in pool]) + _ENTRY_MARGIN
    entry = max(0.0, 2 * np.log(sample.n_features) - _FREE_ENTRY)
    chosen: list[Term] = []
    factor, first = np.empty((0, len(pool))), 0.0
    while len(chosen) < most:
        gains = np.where(left > _COLLINEAR * whole, scores**2 / (np.abs(left) + 1e-12), 0) / fit.dispersion
        net = (gains - penalties - entry * new).round(6)
        best = int(net.argmax())
        first = max(first, net[best])
        if net[best] <= first / _PASS_RANGE:
            break
        column = z @ z[best] - cross @ slopes[best] - factor[:, best] @ factor
        column /= np.sqrt(left[best])
        scores -= column * scores[best] / np.sqrt(left[best])
        left -= column**2
        left[best], new[owner == owner[best]] = 0, False
        factor = np.vstack([factor, column])
        chosen.append(pool[best])
    return chosen


def backward_eliminate(fit: Fit) -> Fit:
    """Drop the terms that no longer pay, the weakest first."""
    safe: set[Term] = set()
    while True:
        penalties = np.array(
            [0 if term in safe else min_deviance_gain(fit.sample, term) for term in fit.terms]
        )
        dropped = _eliminate(fit, penalties)
        # Wald's test understates large log odds, so those go one by one, by a likelihood-ratio test.
        exact = fit.sample.family.least_squares
        large = [i for i, (_, beta) in enumerate(dropped) if not exact and abs(beta) > _LARGE]
        gone = [position for position, _ in dropped[: max(1, min(large, default=len(dropped)))]]
        if not gone:
            return fit
        smaller = fit.only([i for i in range(len(penalties)) if i not in gone])
        if 0 in large and smaller.deviance - fit.deviance > penalties[gone[0]] * fit.dispersion:
            safe.add(fit.terms[gone[0]])
        else:
            fit = smaller


def significant_terms(fit: Fit, easy: list[Term]) -> list[Term]:
    """The terms that are beyond what a search through noise turns up. The `easy` ones were not searched for."""
    penalties = np.array([_SIGNIFICANT_UNSOUGHT if term in easy else _SIGNIFICANT for term in fit.terms])
    penalties[[not term or term in fit.sample.fixed for term in fit.terms]] = 0
    dropped = {position for position, _ in _eliminate(fit, penalties)}
    return [term for i, term in enumerate(fit.terms) if i not in dropped]


def _eliminate(fit: Fit, penalties: np.ndarray) -> list[tuple[int, float]]:
    """Backward elimination by Wald's test: the position of each term that goes, and its last coefficient."""
    beta, inverse, penalties = fit.beta.copy(), fit.inverse.copy(), penalties * fit.dispersion
    dropped: list[tuple[int, float]] = []
    while True:
        short = penalties - beta**2 / inverse.diagonal()
        worst = int((short / fit.dispersion).round(6).argmax())
        if short[worst] <= 0:
            return dropped
        dropped.append((worst, beta[worst]))
        ratio = inverse[worst] / inverse[worst, worst]
        beta -= ratio * beta[worst]
        inverse -= np.outer(ratio, inverse[worst])
        inverse[worst, worst], penalties[worst] = 1, 0


def move_cuts(fit: Fit, only: int | None = None) -> Fit:
    """Move each cut, or those of one feature, to where it fits best in all the terms that share it."""
    sample, terms, eta = fit.sample, fit.terms, fit.eta
    losses = partial(sample.family.near(eta).deviances, sample.y)
    for cut in sorted({atom.side(False) for term in terms for atom in term if atom.kind == ABOVE}):
        feature, flipped = sample.features[cut.feature], cut.side(True)
        if feature.size <= 2 or only not in (None, cut.feature):
            continue
        jump = np.zeros(len(eta))
        for term, beta in zip(terms, fit.beta, strict=True):
            if cut in term or flipped in term:
                rest = tuple(atom for atom in term if atom.feature != cut.feature)
                jump += (beta if cut in term else -beta) * sample.matrix([rest])[0]
        low = eta - jump * sample.atom(cut)
        change = sample.weigh(losses(low) - losses(low + jump))
        loss = np.cumsum(np.bincount(feature.codes, change)[: feature.size - 1])
        below = feature.below
        at = int(
            np.where(np.minimum(below, below[-1] - below)[:-1] < MIN_CELL, np.inf, loss).round(6).argmin()
        )
        if loss[at] < loss[cut.at] - fit.dispersion:
            moved = {cut.side(flip): cut._replace(at=at, flip=flip) for flip in (False, True)}
            terms = [tuple(moved.get(atom, atom) for atom in term) for term in terms]
            eta = low + jump * sample.atom(moved[cut])
    if terms is fit.terms:
        return fit
    return fit.swap(fit.terms, terms)


@bare_kernel
def _best_step(
    codes: np.ndarray,
    size: int,
    ordered: bool,
    weights: np.ndarray,
    residuals: np.ndarray,
    sums: np.ndarray,
    out: np.ndarray,
) -> None:
    """The largest score statistic of a cut or level of one feature, and its code.

    With `r` and `w` the sums of residuals and weights on one side, it is `r^2 / (w (1 - w / total))`.
    """
    for code in range(size + 1):
        sums[code, 0], sums[code, 1], sums[code, 2] = 0.0, 0.0, 0.0
    total = 0.0
    for row in range(len(codes)):
        sums[codes[row], 0] += weights[row]
        sums[codes[row], 1] += residuals[row]
        sums[codes[row], 2] += 1.0
        total += weights[row]
    out[0], out[1] = 0.0, 0.0
    w, r, n = 0.0, 0.0, 0.0
    for code in range(size):
        w, r, n = w * ordered + sums[code, 0], r * ordered + sums[code, 1], n * ordered + sums[code, 2]
        gain = r * r / (w * (total - w) / total + _STEP_RIDGE)
        if n >= MIN_CELL and len(codes) - n >= MIN_CELL and gain > out[0] * (1 + 1e-9):
            out[0], out[1] = gain, code
