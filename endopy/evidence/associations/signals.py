"""What the supported features say of each other: which carry one signal, and whose sign the others reverse."""

import numpy as np

from endopy.evidence.associations.null import gram_of
from endopy.evidence.associations.setting import Setting
from endopy.evidence.associations.shapes import ranks_of
from endopy.evidence.fit import solve

# Features whose ranks correlate this closely carry one signal; tuned.
_TWINS = 0.8
# So does one that correlates this closely with a leader, given the target, and keeps at most this share of its
# deviate, given the leader; tuned.
_RELATED, _KEPT = 0.3, 0.5
# The deviate from which a coefficient with the other sign counts; tuned.
_REVERSAL_Z = 3.5


def find_leaders(setting: Setting, lines: np.ndarray, z: np.ndarray) -> np.ndarray:
    """For each feature, the position of its signal's leader. They come strongest first, with their ranks in
    `lines` and their largest deviates in `z`."""
    lines = _unit(setting.centre(lines))
    target = _unit(setting.centre(ranks_of(setting.y))[None])[0]
    with_target, correlations = lines @ target, lines @ lines.T
    spread = np.sqrt(np.maximum(1 - with_target**2, 1e-12))
    leaders, heads = np.arange(len(lines)), [0]
    for i in range(1, len(lines)):
        close = np.abs(correlations[i, heads]).round(6)
        partial = (correlations[i, heads] - with_target[i] * with_target[heads]) / (spread[i] * spread[heads])
        kept = (z[i] - close * z[heads]) / np.sqrt(np.maximum(1 - close**2, 1e-6))
        same = (close >= _TWINS) | ((np.minimum(np.abs(partial), close) >= _RELATED) & (kept <= _KEPT * z[i]))
        if same.any():
            leaders[i] = heads[int((close * same).argmax())]
        else:
            heads.append(i)
    return leaders


def joint_signs(setting: Setting, lines: np.ndarray, design_effect: float) -> np.ndarray:
    """The sign of each feature's line in a regression on all of them, or 0 where that is not clear."""
    lines, y = _unit(setting.centre(lines)), setting.centre(ranks_of(setting.y))
    inverse = solve(gram_of(lines, np.ones(len(y))), np.eye(len(lines)))
    beta = inverse @ (lines @ y)
    noise = np.sum((y - beta @ lines) ** 2) / max(len(y) - len(lines) - len(setting.basis), 1)
    return np.sign(beta) * (beta**2 > _REVERSAL_Z**2 * design_effect * noise * inverse.diagonal())


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)
