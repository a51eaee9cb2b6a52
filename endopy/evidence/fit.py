"""Least squares and logistic regression on terms, and the test of one more term."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dposv
from scipy.special import expit, ndtri, stdtr

from endopy.evidence.sample import CURVE, Sample, Term

# Prior variances of log odds. They keep fits finite where a cell holds one class only.
JUMP_VARIANCE, SLOPE_VARIANCE = 6.0, 25.0
# The least noise that is assumed, as a share of the target's variance: below it, misfit would pass for signal.
NOISE_FLOOR = 1e-3
# The rows' worth of trust in equal noise, when a small cell's own noise is estimated.
_POOLED_ROWS = 4
# The most that one row can add to a squared deviate.
_ROW_LIMIT = 2.5
# The change in any weight for which the Gram matrix is computed anew.
_DRIFT = 0.3
_FLOORS_PRICE, _HIGHEST_FLOOR = 6.0, 0.4


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted model. `x` is terms by rows, and `gram` its penalized information at these `weights`.

    `residuals` are weighted, so that a term's score is its product with them.
    """

    sample: Sample
    terms: list[Term]
    x: np.ndarray
    beta: np.ndarray
    eta: np.ndarray
    residuals: np.ndarray
    weights: np.ndarray
    gram: np.ndarray
    deviance: float

    @cached_property
    def inverse(self) -> np.ndarray:
        return solve(self.gram, np.eye(len(self.terms)))

    @cached_property
    def freedom(self) -> float:
        """Residual degrees of freedom. A term that was searched for uses up more than one."""
        return max(1.0, len(self.eta) - 1.5 * len(self.terms))

    @cached_property
    def noise(self) -> float:
        return 1.0 if self.sample.classes else max(self.deviance / self.freedom, NOISE_FLOOR)

    @property
    def spread(self) -> float:
        """The prior variance of a double difference, by which its evidence is weighed."""
        return JUMP_VARIANCE if self.sample.classes else 3 * self.noise

    @cached_property
    def dispersion(self) -> float:
        """The noise, times the loss of information from rows that share a subject."""
        if self.sample.groups is None:
            return self.noise
        sums = np.bincount(self.sample.groups, self.residuals)
        return self.noise * max(1.0, float(sums @ sums / (self.residuals @ self.residuals + 1e-300)))

    def plus(self, terms: list[Term]) -> "Fit":
        """The fit with these terms too."""
        known = set(self.terms)
        new = [term for term in dict.fromkeys(terms) if term not in known]
        if not new:
            return self
        size, x = len(self.terms), np.concatenate([self.x, self.sample.matrix(new)])
        gram = np.empty((len(x), len(x)))
        gram[:size, :size] = self.gram
        gram[size:] = (x[size:] * self.weights) @ x.T
        gram[size:, size:] += np.diag(ridge(self.sample, new))
        gram[:size, size:] = gram[size:, :size].T
        return _converge(
            self.sample, self.terms + new, x, np.append(self.beta, np.zeros(len(new))), (gram, self.weights)
        )

    def only(self, keep: list[int]) -> "Fit":
        """The fit with the terms at these positions."""
        gram = self.gram[keep]
        start, gram = gram @ self.beta, gram[:, keep]
        beta = solve(gram, start)
        terms = [self.terms[i] for i in keep]
        return _converge(self.sample, terms, self.x[keep], beta, (gram, self.weights))

    def swap(self, old: list[Term], new: list[Term]) -> "Fit":
        """The fit with `new` terms in place of `old` ones."""
        start = {term: beta for term, beta in zip(self.terms, self.beta, strict=True) if term not in old}
        start |= {term: 0.0 for term in new if term not in start}
        return fit_terms(self.sample, list(start), np.array(list(start.values())))

    def to(self, sample: Sample) -> "Fit":
        """The fit of the same terms to another target on the same rows."""
        start = (self.gram, self.weights) if sample.classes == self.sample.classes else None
        return _converge(sample, self.terms, self.x, self.beta, start)

    def among(self, rows: np.ndarray) -> "Fit":
        """The fit to these rows alone."""
        sample = self.sample
        groups = None if sample.groups is None else np.unique(sample.groups[rows], return_inverse=True)[1]
        part = replace(sample, y=sample.y[rows], groups=groups, precision=sample.weights[rows], rows=rows)
        return _converge(part, self.terms, self.x[:, rows], self.beta, None)


def solve(gram: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Solve a positive definite system, without NumPy's cost a call."""
    return dposv(gram, right)[1]


def chunks(rows: int) -> list[slice]:
    """Runs of rows whose terms fit in the processor's cache."""
    return [slice(start, start + 1024) for start in range(0, rows, 1024)]


def ridge(sample: Sample, terms: list[Term]) -> np.ndarray:
    """The penalty on each term's squared coefficient. In regression it only makes equal terms harmless."""
    if not sample.classes:
        return np.full(len(terms), 1e-9 * len(sample.y))
    return np.array([_penalty(term) for term in terms])


@lru_cache(maxsize=1024)
def _penalty(term: Term) -> float:
    return 1 / (SLOPE_VARIANCE if not term or any(atom.kind == CURVE for atom in term) else JUMP_VARIANCE)


def losses(sample: Sample, eta: np.ndarray) -> np.ndarray:
    """Each row's share of the deviance."""
    if not sample.classes:
        return sample.weights * (sample.y - eta) ** 2
    low, high = sample.floors
    return -2 * np.log(1 - np.abs(sample.y - low - (1 - low - high) * expit(eta.clip(-30, 30))))


def find_floors(fit: Fit) -> tuple[float, float] | None:
    """The shares of wrong labels, if the model fits clearly better with some.

    Wrong labels level the chances off short of 0 and 1, and on the log odds that would look like interaction.
    """
    sample, floored, floors = fit.sample, fit, (0.05, 0.05)
    for _ in range(3):
        floored = floored.to(replace(sample, floors=floors))
        chance = expit(floored.eta)
        for _ in range(10):
            # Expectation and maximization, with the true class of each row as what is hidden.
            one = chance * np.abs(sample.y - floors[1])
            one /= one + (1 - chance) * np.abs(1 - sample.y - floors[0])
            low, high = (1 - one) @ sample.y / (1 - one).sum(), one @ (1 - sample.y) / one.sum()
            floors = (min(float(low), _HIGHEST_FLOOR), min(float(high), _HIGHEST_FLOOR))
    return floors if fit.deviance - floored.deviance > _FLOORS_PRICE * fit.dispersion else None


def fit_terms(sample: Sample, terms: list[Term], beta: np.ndarray | None = None) -> Fit:
    """Fit from `beta`, or from 0."""
    return _converge(
        sample, terms, sample.matrix(terms), np.zeros(len(terms)) if beta is None else beta, None
    )


def _converge(
    sample: Sample,
    terms: list[Term],
    x: np.ndarray,
    beta: np.ndarray,
    start: tuple[np.ndarray, np.ndarray] | None,
) -> Fit:
    """Newton's method from `beta`. `start` is a Gram matrix near there with its weights, if one is known."""
    y, penalty = sample.y, ridge(sample, terms)
    gram, weights = start or (np.diag(penalty), np.zeros(len(y)))
    if not sample.classes:
        if not np.array_equal(weights, sample.weights):
            gram, weights = _gram(x, sample.weights, penalty), sample.weights
        beta = solve(gram, x @ (weights * y))
        eta = beta @ x
        residuals = weights * (y - eta)
        return Fit(sample, terms, x, beta, eta, residuals, weights, gram, residuals @ (y - eta))
    low, high = sample.floors
    step, before = np.zeros(len(beta)), np.inf
    for left in reversed(range(100)):
        eta = np.minimum(np.maximum(beta @ x, -30), 30)
        chance = expit(eta)
        p = low + (1 - low - high) * chance if low or high else chance
        residuals, current = y - p, p * (1 - p)
        deviance = beta @ (penalty * beta) - 2 * np.log(1 - np.abs(residuals)).sum()
        if deviance > before + 1e-6 and left:
            step /= 2
            beta = beta - step
            continue
        if low or high:
            slope = (1 - low - high) * chance * (1 - chance) / current
            residuals, current = residuals * slope, current * slope**2
        if (np.abs(current - weights) > _DRIFT * current).any():
            gram, weights = _gram(x, current, penalty), current
        score = x @ residuals - penalty * beta
        step = solve(gram, score)
        if step @ score < 0.02 or not left:
            break
        beta, before = beta + step, deviance
    return Fit(sample, terms, x, beta, eta, residuals, weights, gram, deviance)


def _gram(x: np.ndarray, weights: np.ndarray, penalty: np.ndarray) -> np.ndarray:
    root = np.sqrt(weights)
    scaled = (x[:, part] * root[part] for part in chunks(len(root)))
    return sum((block @ block.T for block in scaled), np.diag(penalty))


class Verdict(NamedTuple):
    """What one more term adds. `chi2` is the square of the normal deviate with the same p-value."""

    chi2: float
    effect: float
    error: float
    freedom: float


def weigh_last(null: Fit, full: Fit) -> Verdict:
    """Test the one term that `full` has beyond `null`.

    Classes get a likelihood-ratio test. Numbers get a t-test that must pass with equal noise and with
    each row's own. With groups, subjects take the place of rows.
    """
    sample, effect, variance = full.sample, full.beta[-1], full.inverse[-1, -1]
    chi2 = max(0.0, null.deviance - full.deviance) / full.noise
    if sample.classes and sample.groups is None:
        return Verdict(chi2, effect, np.sqrt(variance), np.inf)
    influence = full.inverse[-1] @ full.x
    own, freedom = _sandwich(full, influence)
    pooled = variance * full.noise
    if sample.groups is None:
        own = (freedom * own + _POOLED_ROWS * pooled) / (freedom + _POOLED_ROWS)
        freedom = min(freedom + _POOLED_ROWS, full.freedom)
    else:
        own = max(own, pooled if sample.classes else variance * NOISE_FLOOR)
    robust = _student(chi2 * pooled / own, freedom)
    if sample.groups is None:
        # An effect that a handful of rows carry may be their own noise, however large it is.
        scores = influence * null.residuals
        carried = _ROW_LIMIT * scores.sum() ** 2 / max(scores @ scores, 1e-300)
        robust = min(robust, _student(chi2, full.freedom), carried)
    return Verdict(robust, effect, np.sqrt(own), freedom)


def _sandwich(full: Fit, influence: np.ndarray) -> tuple[float, float]:
    """The variance of the last coefficient from the residuals themselves, and its degrees of freedom."""
    scores, shares = influence * full.residuals, influence**2 * full.weights
    if (groups := full.sample.groups) is not None:
        scores, shares = np.bincount(groups, scores), np.bincount(groups, shares)
    shares /= shares.sum() or 1.0
    spent = min(0.5, 1 - full.freedom / len(full.eta) if groups is None else len(full.terms) / len(shares))
    variance = (scores**2 / (1 - shares.clip(max=0.9))).sum() / (1 - spent)
    return variance, max(1.0, 1 / max(shares @ shares, 1e-12) - 1)


def _student(t2: float, freedom: float) -> float:
    """The square of the normal deviate that is as rare as this square of Student's t."""
    p = stdtr(freedom, -np.sqrt(t2))
    return float(ndtri(p) ** 2 if p > 1e-300 else max(1372.0, freedom * np.log1p(t2 / freedom)))
