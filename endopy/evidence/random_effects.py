"""The effects of categories with too many levels for a term each, as random intercepts."""

from dataclasses import replace

import numpy as np

from endopy.evidence.fit import Fit
from endopy.evidence.sample import MOST_LEVELS, Sample

# The passes of backfitting over the categories, and the standard errors by which levels must differ; tuned.
_PASSES, _LEAST_DEVIATE = 2, 3.0


def absorb_levels(fit: Fit, sample: Sample) -> Fit:
    """Refit with each level's best linear unbiased prediction added to the offset of `sample`.

    With `U` a level's score and `I` its information, the variance between `k` levels is estimated as
    `tau^2 = (sum(U^2 / I) - k noise) / sum(I)`, and the level's effect as `U / (I + noise / tau^2)`.
    """
    codes = [f.codes.astype(np.intp) for f in sample.features if not f.ordered and f.size > MOST_LEVELS]
    if not codes:
        return fit
    scores = fit.residuals + fit.weights * (fit.sample.offset - sample.offset)
    effects, df = np.zeros((len(codes), sample.size)), np.zeros(len(codes))
    noise = fit.noise * fit.weighting_effect
    for i in [*range(len(codes))] * _PASSES:
        scores += fit.weights * effects[i]
        information = np.bincount(codes[i], fit.weights) + 1e-12
        score, levels = (
            np.bincount(codes[i], scores - fit.weights * scores.sum() / fit.weights.sum()),
            len(information),
        )
        excess = (score**2 / information).sum() - levels * noise
        variance = excess / information.sum() * (excess > _LEAST_DEVIATE * np.sqrt(2 * levels) * noise)
        shrinkage = variance / (variance * information + noise)
        effects[i], df[i] = (shrinkage * score)[codes[i]], shrinkage @ information
        scores -= fit.weights * effects[i]
    return fit.to(replace(fit.sample, offset=sample.offset + effects.sum(axis=0), offset_df=df.sum()))
