"""Each feature's test, contrast and effect in one view, as columns of the table."""

import numpy as np

from endopy.evidence.associations.contrasts import choose_contrasts
from endopy.evidence.associations.effects import Estimator
from endopy.evidence.associations.null import Null, Scores
from endopy.evidence.associations.shapes import BOWL, LINE, MISSING, Ranked, Shapes
from endopy.evidence.associations.single import Tested, examine
from endopy.evidence.associations.tails import from_cauchy

# In a wide table, a feature's other shapes are tested, and its effect is fitted in full, only below this p-value.
PROMISING = 0.05

Columns = dict[str, np.ndarray]


def blank(size: int, shapes: Shapes) -> Columns:
    """The columns for features that cannot be tested."""
    columns = {name: np.full(size, np.nan) for name in ("effect", "error", "df", "inflation", "cut")}
    columns |= {name: np.full(size, "", object) for name in ("contrast", "level")}
    columns |= {name: np.zeros(size) for name in ("evidence", "sign", "varied")}
    return columns | {"z": np.zeros((size, shapes.size)), "testable": np.zeros(size, bool)}


def describe(
    null: Null,
    estimator: Estimator,
    features: Ranked,
    columns: np.ndarray,
    shapes: Shapes,
    quick: bool = False,
) -> Columns:
    """Test and measure the features, which are in these `columns` of the table. If `quick`, a feature that does
    not look promising in three shapes is spared the others."""
    tested = _screened(null, features, shapes) if quick else examine(null, features, shapes)
    return measure(null, estimator, features, columns, shapes, tested, quick)


def measure(
    null: Null,
    estimator: Estimator,
    features: Ranked,
    columns: np.ndarray,
    shapes: Shapes,
    tested: Tested,
    quick: bool = False,
) -> Columns:
    """The second half of `describe`, for features that have been `tested`."""
    evidence, scores = tested
    contrasts = choose_contrasts(null, features, columns, shapes, scores)
    effects = estimator(contrasts.sides, from_cauchy(evidence) < (PROMISING / 50 if quick else PROMISING))
    return effects._asdict() | {
        "evidence": evidence,
        "z": scores.z,
        "varied": features.varied / null.setting.size,
        "testable": features.testable & scores.score.any(axis=1),
        "sign": contrasts.sign * (np.sign(effects.effect) == contrasts.sign),
        "cut": contrasts.cut,
        "level": np.array(contrasts.level, object),
        "contrast": np.array(contrasts.text, object),
    }


def describe_columns(null: Null, columns: np.ndarray, shapes: Shapes) -> Columns:
    """The same for a few columns of the table, against a model of their own."""
    return describe(null, Estimator(null.setting, null.columns), null.setting.read(columns), columns, shapes)


def _screened(null: Null, features: Ranked, shapes: Shapes) -> Tested:
    first = [LINE, BOWL, MISSING] if np.isnan(features.ranks.sum()) else [LINE, BOWL]
    evidence, few = examine(null, features, shapes, first)
    scores = np.zeros((len(few), len(features), shapes.size))
    scores[Scores._fields.index("variance")] = 1
    scores[:, :, first] = few
    scores[0, :, shapes.step_shapes] = 1e-9 * few.z[:, :1]
    again = np.flatnonzero((np.abs(few.z).max(axis=1) > 2) | ~features.ordered)
    evidence[again], scores[:, again] = examine(null, features.take(again), shapes)
    return Tested(evidence, Scores(*scores))


def assign(whole: Columns, where: slice | list[int] | np.ndarray, part: Columns) -> None:
    for name, values in part.items():
        whole[name][where] = values
