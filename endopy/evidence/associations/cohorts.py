"""Each finding's effect in each cohort, under one contrast."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from endopy.data.design import Design
from endopy.data.target import Target
from endopy.evidence.associations.contrasts import choose_contrasts
from endopy.evidence.associations.effects import Effects, Estimator
from endopy.evidence.associations.null import Null
from endopy.evidence.associations.setting import Setting
from endopy.evidence.associations.shapes import Shapes
from endopy.evidence.associations.single import examine
from endopy.evidence.covariates import Covariate
from endopy.evidence.fit import one_blas_thread
from endopy.evidence.source import feature_columns
from endopy.rules.ruleset import RuleSet


def cohort_effects(
    branches: RuleSet, target: Target, design: Design, features: list[str], cohort: np.ndarray
) -> pd.DataFrame:
    """Estimate each feature's effect in each cohort.

    Parameters
    ----------
    branches, target, design
        As for `find_associations`. The cohort need not be among the covariates.
    features
        Names of features.
    cohort
        Each row's label. Rows without one are left out.

    Returns
    -------
    pandas.DataFrame
        One row for each `feature` and `cohort`, with its `n` rows, the `contrast` that is chosen in all cohorts
        together, and `effect`, `effect_low` and `effect_high`, which are NaN where a cohort cannot tell. Each
        feature's `heterogeneity_p` and `i_squared` are from Cochran's Q.
    """
    codes, labels = pd.factorize(np.asarray(cohort, object), sort=True)
    found = np.full((len(Effects._fields), len(features), len(labels)), np.nan)
    texts, sizes = [""] * len(features), np.zeros(len(labels), int)
    with one_blas_thread():
        setting, by_name = Setting.of(branches, target, design), feature_columns(branches)
        setting = setting.given(" cohort", Covariate(np.where(codes < 0, np.nan, codes)[setting.rows], False))
        if len(features) and setting.testable:
            columns, shapes = np.array([by_name[name] for name in features]), Shapes.for_rows(setting.size)
            null, ranked = Null(setting, setting.basis), setting.read(columns)
            contrasts = choose_contrasts(null, ranked, columns, shapes, examine(null, ranked, shapes).scores)
            texts = contrasts.text
            for code in range(len(labels)):
                rows = np.flatnonzero(codes[setting.rows] == code)
                sizes[code] = len(rows)
                if (part := setting.among(rows).without(" cohort")).testable:
                    found[:, :, code] = Estimator(part, part.basis)(contrasts.sides[:, rows])
    effects = Effects(*found)
    p, i_squared = _heterogeneity(effects)
    low, high = effects.interval
    table = {"feature": np.array(features, object)[:, None], "cohort": labels, "n": sizes}
    table |= {"contrast": np.array(texts, object)[:, None], "effect": effects.effect}
    table |= {
        "effect_low": low,
        "effect_high": high,
        "heterogeneity_p": p[:, None],
        "i_squared": i_squared[:, None],
    }
    return pd.DataFrame({name: np.broadcast_to(values, low.shape).ravel() for name, values in table.items()})


def _heterogeneity(effects: Effects) -> tuple[np.ndarray, np.ndarray]:
    """The p-value of Cochran's Q, and Higgins and Thompson's `1 - df / Q`, for effects by feature and cohort."""
    known = np.isfinite(effects.effect) & (effects.error > 0)
    precision = known / np.where(known, effects.error, 1) ** 2
    values = np.where(known, effects.effect, 0)
    pooled = (precision * values).sum(axis=1) / np.maximum(precision.sum(axis=1), 1e-300)
    q = (precision * (values - pooled[:, None]) ** 2).sum(axis=1)
    df = np.where(known.sum(axis=1) > 1, known.sum(axis=1) - 1, np.nan)
    return chdtrc(df, q), np.maximum(1 - df / np.maximum(q, 1e-12), 0)
