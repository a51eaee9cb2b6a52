"""The test of one feature at a time against a null model."""

from itertools import product
from typing import NamedTuple

import numpy as np

from endopy._utils.threads import each, spans
from endopy.evidence.associations.levels import level_test
from endopy.evidence.associations.null import Null, Scores
from endopy.evidence.associations.setting import Setting
from endopy.evidence.associations.shapes import BOWL, LINE, VALUE, Ranked, Shapes, mid_ranks
from endopy.evidence.associations.tails import p_values, to_cauchy

# The numbers that a thread tests at a time.
_CHUNK_CELLS = 1 << 19
# Each chunk reads the whole of the null model's basis, so it is at most this many times smaller; tuned.
_BASIS_TO_CHUNK = 3
# The share of the test of a category that goes to all its levels at once; tuned.
_LEVELS_SHARE = 0.85


class Tested(NamedTuple):
    """Each feature's evidence, which is standard Cauchy if it has no effect, and the scores of its shapes."""

    evidence: np.ndarray
    scores: Scores


def score_shapes(null: Null, features: Ranked, shapes: Shapes, which: np.ndarray | list[int]) -> Scores:
    """The scores of these shapes, by feature and shape."""
    size = features.ranks.shape[1]
    out = np.zeros((len(Scores._fields), len(features), len(which)))
    untied = (2 * features.varied / size - 1).clip(min=0) * features.ordered

    def test(piece: tuple[slice, slice]) -> None:
        some = list(which[piece[1]])
        columns = features.take(piece[0]).shapes(shapes, some)
        if null.units.within and not null.setting.covariates and VALUE in some:
            _signed_ranks(null.setting, columns[:, some.index(VALUE)])
        lines = np.outer(untied[piece[0]], np.equal(some, LINE)).ravel()
        found = np.array(null.test(columns.reshape(-1, size), untied=lines))
        out[:, *piece] = found.reshape(len(found), *columns.shape[:2])

    at_once = max(_CHUNK_CELLS // size, len(null.x) // _BASIS_TO_CHUNK)
    runs = spans(len(features), at_once // len(which)) if len(features) else []
    each(test, product(runs, spans(len(which), at_once)))
    return Scores(*out)


def _signed_ranks(setting: Setting, values: np.ndarray) -> None:
    """Replace each difference from a subject's mean by its signed rank, as Wilcoxon's test of pairs does."""
    changes = (values - setting.means(values)[:, setting.subjects]).round(12)
    ranks = mid_ranks(np.where(changes == 0, np.nan, np.abs(changes)))[0]
    varied = changes.any(axis=1)
    values[varied] = np.nan_to_num(np.sign(changes) * ranks)[varied]


def examine(null: Null, features: Ranked, shapes: Shapes, which: list[int] | None = None) -> Tested:
    """Test every shape of each feature, or only those in `which`, and join the tests by their weights."""
    which = list(range(shapes.size)) if which is None else which
    scores = score_shapes(null, features, shapes, which)
    # The bowl of a feature with two values is its line again, or nothing.
    flat = scores.score[:, which.index(BOWL)] == 0
    z = np.where(flat[:, None] & np.equal(which, BOWL), scores.z[:, [which.index(LINE)]], scores.z)
    evidence = to_cauchy(p_values(z)) @ (shapes.weights[which] / shapes.weights[which].sum())
    for i in np.flatnonzero(many_levels(features)):
        levels = to_cauchy(level_test(null, features.ranks[i]).p)
        evidence[i] += _LEVELS_SHARE * (levels - evidence[i])
    return Tested(evidence, scores)


def many_levels(features: Ranked) -> np.ndarray:
    return ~features.ordered & (features.ends[:, 1] >= 2)
