"""Generalized linear models of terms.

The fitting is written here because a search makes thousands of fits that differ by a term: each starts from the
last one's columns, Gram matrix and coefficients, which statsmodels and scikit-learn cannot.
"""

from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np
from scipy.linalg.lapack import dposv
from threadpoolctl import ThreadpoolController

from endopy._utils.lazy import lazy
from endopy.evidence.columns import Columns
from endopy.evidence.family import NOISE_FLOOR
from endopy.evidence.sample import CURVE, Sample, Term

# The degrees of freedom that a term uses up, since it was searched for; tuned.
_DF_A_TERM = 1.5
# The relative change in any row's weight at which the Gram matrix is computed anew; tuned.
_DRIFT = 0.3
# Only the rows that drifted are updated, if they are at most this share of those beyond the first few; tuned.
_FEW_DRIFTED, _FEW_ROWS = 0.15, 2000
# Newton's method stops when the next step would gain less deviance than this.
_TOLERANCE, _MOST_STEPS = 0.02, 100
# The same where the Gram matrix overstates the information, and so understates that gain; tuned.
_CAUTIOUS_TOLERANCE = 0.002
_KIND = attrgetter("kind")
_LIBRARIES = ThreadpoolController()


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted model. `gram` is its penalized information `x W x' + ridge`, at these `weights`.

    `deviance` is weighted, and includes the ridge penalty unless the fit is by least squares. Such a fit keeps
    its `moments`, `x W y`, and needs no pass over the rows to lose a term.
    """

    sample: Sample
    terms: list[Term]
    columns: Columns
    beta: np.ndarray
    weights: np.ndarray
    gram: np.ndarray
    deviance: float
    moments: np.ndarray | None = None

    @property
    def x(self) -> np.ndarray:
        """Terms by rows."""
        return self.columns.dense

    @lazy
    def eta(self) -> np.ndarray:
        """The linear predictor, with the sample's offset."""
        return self.columns.combine(self.beta) + self.sample.offset

    @lazy
    def residuals(self) -> np.ndarray:
        """Weighted, so that a term's score is its product with them."""
        return self.sample.weigh(self.sample.family.scores(self.sample.y, self.eta))

    @lazy
    def interleaved(self) -> np.ndarray:
        """Each row's weight and residual in turn."""
        return np.column_stack([self.weights, self.residuals]).ravel()

    @lazy
    def inverse(self) -> np.ndarray:
        return solve(self.gram, np.eye(len(self.terms)))

    @lazy
    def df(self) -> float:
        """Residual degrees of freedom."""
        return max(1.0, self.sample.size - self.sample.offset_df - _DF_A_TERM * len(self.terms))

    @lazy
    def noise(self) -> float:
        """The dispersion parameter: `deviance / df` for numbers, and 1 for classes and survival.

        For counts it is the squared scores over their information, since the deviance of small counts understates it.
        """
        sample, family = self.sample, self.sample.family
        if not family.dispersed:
            return 1.0
        if family.least_squares:
            return max(self.deviance / self.df, NOISE_FLOOR)
        squares = self.residuals @ (
            self.residuals / (1 if sample.case_weights is None else sample.case_weights)
        )
        information = sample.weights @ family.working(sample.y, self.eta).information
        return max(squares / information * sample.size / self.df, NOISE_FLOOR)

    @property
    def effect_variance(self) -> float:
        return self.sample.family.effect_variance(self.noise)

    @lazy
    def weighting_effect(self) -> float:
        """Kish's design effect of case weights `c` on residuals `e`: `sum(c^2 e^2) / sum(c e^2)`, at least 1."""
        cases = self.sample.case_weights
        if cases is None:
            return 1.0
        squares = self.residuals**2 / self.sample.weights
        return max(1.0, float(squares @ cases / (squares.sum() + 1e-300)))

    @lazy
    def dispersion(self) -> float:
        """The noise, times the design effects of case weights and of rows that share a subject.

        The second is `sum((sum of a subject's residuals)^2) / sum(residuals^2)`, at least 1.
        """
        alone = self.noise * self.weighting_effect
        if self.sample.groups is None:
            return alone
        sums = np.bincount(self.sample.groups, self.residuals)
        return alone * max(1.0, float(sums @ sums / (self.residuals @ self.residuals + 1e-300)))

    def plus(self, terms: list[Term]) -> "Fit":
        """The fit with these terms too."""
        known = set(self.terms)
        new = [term for term in dict.fromkeys(terms) if term not in known]
        if not new:
            return self
        wider = self._extended(new)
        return _least_squares(wider) if self.sample.family.least_squares else _newton(wider, self)

    def nested(self, terms: list[Term], last: Term) -> tuple["Fit", "Fit"]:
        """The fit with these terms too, and that with `last` as well."""
        new = [term for term in dict.fromkeys([*terms, last]) if term not in self.terms]
        if not self.sample.family.least_squares or new[-1:] != [last]:
            null = self.plus(terms)
            return null, null.plus([last])
        full = self._extended(new).refit()
        return full.only(list(range(len(full.terms) - 1))), full

    def only(self, keep: list[int]) -> "Fit":
        """The fit with the terms at these positions."""
        return self._reduced(keep).refit()

    def swap(self, old: list[Term], new: list[Term]) -> "Fit":
        """The fit with `new` terms in place of `old` ones."""
        known, gone = set(self.terms), set(old) - set(new)
        added = [term for term in dict.fromkeys(new) if term not in known]
        wide = self._extended(added) if added else self
        return wide.only([i for i, term in enumerate(wide.terms) if term not in gone])

    def to(self, sample: Sample) -> "Fit":
        """The fit of the same terms to another target on the same rows."""
        same = type(sample.family) is type(self.sample.family)
        if same and (not sample.family.least_squares or np.array_equal(self.weights, sample.weights)):
            return replace(self, sample=sample, moments=None).refit()
        return _start(sample, self.terms, self.columns, self.beta)

    def among(self, rows: np.ndarray) -> "Fit":
        """The fit to these rows alone."""
        return _start(self.sample.among(rows), self.terms, Columns.of(self.columns.among(rows)), self.beta)

    def refit(self) -> "Fit":
        """The converged fit that starts from this one's coefficients and Gram matrix."""
        return _least_squares(self) if self.sample.family.least_squares else _newton(self)

    def _extended(self, new: list[Term]) -> "Fit":
        """With new terms at a coefficient of 0."""
        sample, size = self.sample, len(self.terms)
        block = sample.matrix(new)
        columns, weighted = self.columns.plus(block), block * self.weights
        gram = np.empty((size + len(new),) * 2)
        gram[:size, :size] = self.gram
        gram[:, size:] = columns.dot(weighted)
        gram[size:, size:] += np.diag(ridge(sample, new))
        gram[size:, :size] = gram[:size, size:].T
        moments = (
            None if self.moments is None else np.concatenate([self.moments, weighted.dot(sample.less_offset)])
        )
        beta = np.concatenate([self.beta, np.zeros(len(new))])
        return Fit(sample, self.terms + new, columns, beta, self.weights, gram, self.deviance, moments)

    def _reduced(self, keep: list[int]) -> "Fit":
        """With the linear predictor projected on the terms that stay."""
        part = self.gram[keep]
        gram, terms = part[:, keep], [self.terms[i] for i in keep]
        moments = None if self.moments is None else self.moments[keep]
        beta = self.beta[keep] if moments is not None else solve(gram, part @ self.beta)
        return Fit(self.sample, terms, self.columns.take(keep), beta, self.weights, gram, np.inf, moments)


def one_blas_thread() -> AbstractContextManager[object]:
    """The matrices are thin: BLAS's own threads would wait on each other, and change the last digits."""
    return _LIBRARIES.limit(limits=1, user_api="blas")


def solve(gram: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Solve a positive definite system, without NumPy's cost a call."""
    return dposv(gram, right)[1]


def ridge(sample: Sample, terms: list[Term]) -> np.ndarray:
    """The penalty on each term's squared coefficient."""
    smooth = [not term or CURVE in map(_KIND, term) for term in terms]
    return sample.family.ridge(np.array(smooth), sample.size)


def fit_terms(sample: Sample, terms: list[Term], beta: np.ndarray | None = None) -> Fit:
    """Fit from `beta`, or from 0."""
    columns = Columns.of(sample.matrix(terms))
    return _start(sample, terms, columns, np.zeros(len(terms)) if beta is None else beta)


def fit_matrix(sample: Sample, x: np.ndarray, beta: np.ndarray | None = None) -> Fit:
    """Fit columns that are given as numbers, by rows of `x`."""
    return _start(sample, [()] * len(x), Columns.of(x), np.zeros(len(x)) if beta is None else beta)


def null_fit(sample: Sample) -> Fit:
    """The model of the intercept and the covariates."""
    return fit_terms(sample, [(), *sample.fixed])


def _start(sample: Sample, terms: list[Term], columns: Columns, beta: np.ndarray) -> Fit:
    if not sample.family.least_squares:
        # The first step makes the Gram matrix.
        return _newton(Fit(sample, terms, columns, beta, sample.weights, np.empty(0), np.inf))
    gram = columns.gram(sample.weights) + np.diag(ridge(sample, terms))
    return _least_squares(Fit(sample, terms, columns, beta, sample.weights, gram, np.inf))


def _least_squares(start: Fit) -> Fit:
    """Solve the normal equations `gram beta = x W y`."""
    sample, moments = start.sample, start.moments
    if moments is None:
        moments = start.columns.dot(start.weights * sample.less_offset)
    beta = solve(start.gram, moments)
    deviance = max(0.0, sample.sum_of_squares - beta @ (2 * moments - start.gram @ beta))
    return Fit(sample, start.terms, start.columns, beta, start.weights, start.gram, deviance, moments)


def _newton(start: Fit, same: Fit | None = None) -> Fit:
    """Fisher scoring with step halving. The Gram matrix is kept for as long as the weights stay near its own.

    `same` is a converged fit with the linear predictor of `start`, which spares the first pass over the rows.
    """
    sample, columns, beta, gram, weights = start.sample, start.columns, start.beta, start.gram, start.weights
    penalty, step, before = ridge(sample, start.terms), np.zeros(len(beta)), np.inf
    tolerance = _CAUTIOUS_TOLERANCE if sample.family.overstates_information else _TOLERANCE
    secants: list[tuple[np.ndarray, np.ndarray]] = []
    score = step
    for left in reversed(range(_MOST_STEPS)):
        if same:
            eta, residuals, deviance, same = same.eta, same.residuals, same.deviance, None
        else:
            eta = columns.combine(beta) + sample.offset
            scores, information, deviances = sample.family.working(sample.y, eta)
            deviance = beta.dot(penalty * beta) + sample.weights.dot(deviances)
            if deviance > before + 1e-6 and left:
                step /= 2
                beta = beta - step
                continue
            residuals = sample.weigh(scores)
            gram, weights = _followed(columns, gram, weights, sample.weigh(information), penalty)
        last, score = score, columns.dot(residuals) - penalty * beta
        if sample.family.overstates_information and step @ (last - score) > 0:
            secants.append((step, last - score))
        step = _secant_step(gram, score, secants)
        if step.dot(score) < tolerance or not left:
            break
        beta, before = beta + step, deviance
    fit = Fit(sample, start.terms, columns, beta, weights, gram, deviance)
    vars(fit).update(eta=eta, residuals=residuals)
    return fit


def _followed(
    columns: Columns, gram: np.ndarray, weights: np.ndarray, current: np.ndarray, penalty: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The Gram matrix and its weights, brought near enough to the `current` ones."""
    drifted = (np.abs(current - weights) > _DRIFT * current).nonzero()[0]
    if not gram.size or len(drifted) > _FEW_DRIFTED * max(0, len(weights) - _FEW_ROWS):
        gram, weights = columns.gram(current), current
        gram.ravel()[:: len(gram) + 1] += penalty
    elif len(drifted):
        x, weights, change = columns.among(drifted), weights.copy(), (current - weights)[drifted]
        gram, weights[drifted] = gram + (x * change).dot(x.T), current[drifted]
    return gram, weights


def _secant_step(
    gram: np.ndarray, score: np.ndarray, secants: list[tuple[np.ndarray, np.ndarray]]
) -> np.ndarray:
    """Newton's step, with `gram` corrected as in BFGS by each earlier step and the fall in the score along it."""
    if not secants:
        return solve(gram, score)
    *earlier, (step, fall) = secants
    along = step @ score / (step @ fall)
    rest = _secant_step(gram, score - along * fall, earlier)
    return rest + (along - fall @ rest / (step @ fall)) * step
