"""The upkeep of a model: effects of single features, the place of cuts, and spare terms."""

from itertools import combinations

import numpy as np

from endopy._utils.jit import bare_kernel
from endopy.evidence.fit import Fit, chunks, fit_terms, losses, ridge
from endopy.evidence.sample import ABOVE, CURVE, KNOWN, LEVEL, LINE, MIN_CELL, Atom, Sample, Term, members

_FEATURES_A_PASS, _GATE_TESTS = 20, 10
_LARGE = 2.5
_FIRM, _FIRM_UNSOUGHT = 9.0, 3.5


def room(fit: Fit) -> int:
    """How many more terms the rows can bear."""
    return min(250, 8 + len(fit.eta) // 5) - len(fit.terms)


def price(sample: Sample, term: Term) -> float:
    """The deviance that a term must explain to stay."""
    if len(term) > 1:
        return 6.0
    atom = term[0]
    if atom.kind == ABOVE and sample.features[atom.feature].size > 2:
        return 9.0
    return 7.0 if atom.kind == CURVE and atom.at != LINE else 5.0


def add_effects(fit: Fit, passes: int = 8) -> Fit:
    """Add steps and curves of single features, for as long as they pay."""
    for _ in range(passes):
        chosen = _select(fit, _candidates(fit), room(fit))
        if not chosen:
            break
        fit = fit.plus(chosen)
    return fit


def rebuild(fit: Fit) -> Fit:
    """Start afresh from the gates of the model's tests, and keep that model if it is the simpler account.

    Single effects enter first, so where one gate or another decides, they lead the search to crossed pairs.
    """
    tests = list(dict.fromkeys(atom.side(False) for term in fit.terms for atom in term if atom.is_test))
    sides = sorted(test.side(flip) for test in tests[:_GATE_TESTS] for flip in (False, True))
    gates = [(one, other) for one, other in combinations(sides, 2) if one.feature != other.feature]
    pool = list(dict.fromkeys([*(term for term in fit.terms if 0 < len(term) <= 2), *gates]))
    fresh = fit_terms(fit.sample, [()])
    for _ in fit.terms:
        if not (chosen := _select(fresh, [term for term in pool if term not in fresh.terms], 1)):
            break
        fresh = fresh.plus(chosen)
    return min(fit, prune(move_cuts(fresh)), key=_length)


def _length(fit: Fit) -> float:
    """The deviance, and a charge for each term and each of its features."""
    return round(fit.deviance / fit.dispersion + sum(2 + 7 * len(members(term)) for term in fit.terms), 6)


def _candidates(fit: Fit) -> list[Term]:
    """Terms for the features whose residuals still show a pattern."""
    features = fit.sample.features
    found, work = np.empty((len(features), 2)), np.empty((len(fit.eta) + 1, 3))
    for feature, out in zip(features, found, strict=True):
        _best_step(feature.codes, feature.size, feature.ordered, fit.weights, fit.residuals, work, out)
    gains = (found[:, 0] / fit.dispersion).round(6)
    active = {index for term in fit.terms for index in members(term)}
    atoms = []
    for index in np.argsort(-gains, kind="stable")[:_FEATURES_A_PASS].tolist():
        feature = features[index]
        if gains[index] <= 5:
            break
        atoms += [Atom(index, KNOWN)] * feature.gaps
        sums = np.bincount(feature.codes, fit.residuals, feature.size + 1)
        if feature.ordered:
            # Beside other curves, one that is weak alone may be strong.
            least = 0 if index in active and gains[index] > 10 else 4 * fit.weights.sum() * fit.dispersion
            shapes = np.flatnonzero((feature.curves @ sums.astype(np.float32)) ** 2 >= least).tolist()
            atoms += [
                *(Atom(index, CURVE, shape) for shape in shapes),
                Atom(index, ABOVE, int(found[index, 1])),
            ]
        else:
            scores = sums[:-1] ** 2 / (np.bincount(feature.codes, fit.weights)[: feature.size] + 1e-9)
            levels = np.argsort(-scores.round(6), kind="stable")[:30].tolist()
            atoms += [Atom(index, LEVEL, level) for level in levels if feature.counts[level] >= MIN_CELL]
    return [(atom,) for atom in atoms if (atom,) not in fit.terms]


def _select(fit: Fit, pool: list[Term], most: int) -> list[Term]:
    """Forward selection under the fit's weights, by a Cholesky factor that grows."""
    if not pool:
        return []
    sample, z = fit.sample, fit.sample.matrix(pool, np.float32)
    scores = (z @ fit.residuals.astype(np.float32)).astype(float)
    root = np.sqrt(fit.weights)
    z *= root.astype(np.float32)
    cross = sum(z[:, part].astype(float) @ (fit.x[:, part] * root[part]).T for part in chunks(len(root)))
    slopes = cross @ fit.inverse
    whole = np.einsum("ij,ij->i", z, z, dtype=float)
    left = whole - np.einsum("ij,ij->i", cross, slopes) + ridge(sample, pool)
    owner = np.array([term[0].feature for term in pool])
    new = ~np.isin(owner, [feature for term in fit.terms for feature in members(term)])
    prices = np.array([price(sample, term) for term in pool]) + 1
    entry = max(0.0, 2 * np.log(sample.n_features) - 3)
    chosen: list[Term] = []
    factor, first = np.empty((0, len(pool))), 0.0
    while len(chosen) < most:
        gains = np.where(left > 1e-4 * whole, scores**2 / (np.abs(left) + 1e-12), 0) / fit.dispersion
        net = (gains - prices - entry * new).round(6)
        best = int(net.argmax())
        first = max(first, net[best])
        if net[best] <= first / 300:
            break
        column = z @ z[best] - cross @ slopes[best] - factor[:, best] @ factor
        column /= np.sqrt(left[best])
        scores -= column * scores[best] / np.sqrt(left[best])
        left -= column**2
        left[best], new[owner == owner[best]] = 0, False
        factor = np.vstack([factor, column])
        chosen.append(pool[best])
    return chosen


def prune(fit: Fit) -> Fit:
    """Drop the terms that no longer pay, the weakest first."""
    safe: set[Term] = {()}
    while True:
        prices = np.array([0 if term in safe else price(fit.sample, term) for term in fit.terms])
        dropped = _eliminate(fit, prices)
        # Wald's test understates large log odds, so those go one by one, by a likelihood-ratio test.
        large = [i for i, (_, beta) in enumerate(dropped) if fit.sample.classes and abs(beta) > _LARGE]
        gone = [position for position, _ in dropped[: max(1, min(large, default=len(dropped)))]]
        if not gone:
            return fit
        smaller = fit.only([i for i in range(len(prices)) if i not in gone])
        if 0 in large and smaller.deviance - fit.deviance > prices[gone[0]] * fit.dispersion:
            safe.add(fit.terms[gone[0]])
        else:
            fit = smaller


def firm_terms(fit: Fit, easy: list[Term]) -> list[Term]:
    """The terms that are beyond what a search through noise turns up. The `easy` ones were not searched for."""
    prices = np.array([0 if not term else _FIRM_UNSOUGHT if term in easy else _FIRM for term in fit.terms])
    dropped = {position for position, _ in _eliminate(fit, prices)}
    return [term for i, term in enumerate(fit.terms) if i not in dropped]


def _eliminate(fit: Fit, prices: np.ndarray) -> list[tuple[int, float]]:
    """Backward elimination by Wald's test: the position of each term that goes, and its last coefficient."""
    beta, inverse, prices = fit.beta.copy(), fit.inverse.copy(), prices * fit.dispersion
    dropped: list[tuple[int, float]] = []
    while True:
        short = prices - beta**2 / inverse.diagonal()
        worst = int((short / fit.dispersion).round(6).argmax())
        if short[worst] <= 0:
            return dropped
        dropped.append((worst, beta[worst]))
        ratio = inverse[worst] / inverse[worst, worst]
        beta -= ratio * beta[worst]
        inverse -= np.outer(ratio, inverse[worst])
        inverse[worst, worst], prices[worst] = 1, 0


def move_cuts(fit: Fit, only: int | None = None) -> Fit:
    """Move each cut, or those of one feature, to where it fits best in all the terms that share it."""
    sample, terms, eta = fit.sample, fit.terms, fit.eta
    for cut in sorted({atom.side(False) for term in terms for atom in term if atom.kind == ABOVE}):
        feature = sample.features[cut.feature]
        if feature.size <= 2 or only not in (None, cut.feature):
            continue
        jump = np.zeros(len(eta))
        for term, beta in zip(terms, fit.beta, strict=True):
            if cut in term or cut.side(True) in term:
                rest = tuple(atom for atom in term if atom.feature != cut.feature)
                jump += (beta if cut in term else -beta) * sample.matrix([rest])[0]
        low = eta - jump * sample.atom(cut)
        change = losses(sample, low) - losses(sample, low + jump)
        loss = np.cumsum(np.bincount(feature.codes, change)[: feature.size - 1])
        below = np.cumsum(feature.counts)
        at = int(
            np.where(np.minimum(below, below[-1] - below)[:-1] < MIN_CELL, np.inf, loss).round(6).argmin()
        )
        if loss[at] < loss[cut.at] - fit.dispersion:
            moved = {cut.side(flip): cut._replace(at=at, flip=flip) for flip in (False, True)}
            terms = [tuple(moved.get(atom, atom) for atom in term) for term in terms]
            eta = low + jump * sample.atom(moved[cut])
    if terms is fit.terms:
        return fit
    merged = dict.fromkeys(terms, 0.0)
    for term, beta in zip(terms, fit.beta, strict=True):
        merged[term] += beta
    return fit_terms(sample, list(merged), np.array(list(merged.values())))


def sharpen(fit: Fit, line: Atom, step: Atom) -> Fit:
    """Put a step in place of a line in the interactions that hold it, if that fits better."""
    sample = fit.sample
    old = [term for term in fit.terms if line in term and len(members(term)) > 1]
    new = [tuple(step if atom == line else atom for atom in term) for term in old]
    new += [sample.without(term, line.feature) for term in old]
    other = move_cuts(fit.swap(old, new), line.feature)
    cost = 1 + 2 * (len(other.terms) - len(fit.terms))
    return other if other.deviance + cost * fit.dispersion < fit.deviance else fit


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
    """The largest score statistic of a cut or level of one feature, and its code."""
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
        gain = r * r / (w * (total - w) / total + 0.1)
        if n >= MIN_CELL and len(codes) - n >= MIN_CELL and gain > out[0] * (1 + 1e-9):
            out[0], out[1] = gain, code
