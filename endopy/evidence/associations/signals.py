"""What the supported features say of each other: which carry one signal, and whose sign the others reverse."""

import numpy as np

from endopy.evidence.associations.null import gram_of
from endopy.evidence.associations.setting import Setting
from endopy.evidence.associations.shapes import ranks_of
from endopy.evidence.fit import solve

# Features whose ranks correlate this closely carry one signal; tuned.
_TWINS = 0.8
# So does one that correlates this closely with a leader, given the target, and adds nothing to it: its deviate,
# given the leader, is below `_NOTHING` or the lesser share of its own, and below the greater share. Tuned.
_RELATED, _NOTHING, _KEPT = 0.7, 2.0, (0.15, 0.5)
# The correlations between which a feature turns from a further finding into a copy; tuned.
_DISTINCT, _COPY = 0.6, 0.9
# The deviate from which a coefficient with the other sign counts; tuned.
_REVERSAL_Z = 3.5


def find_leaders(setting: Setting, lines: np.ndarray, design_effect: float) -> np.ndarray:
    """For each feature, the position of its signal's leader. They come strongest first, with their ranks in `lines`."""
    lines = _unit(setting.centre(lines))
    with_target, correlations = (
        lines @ _unit(setting.centre(ranks_of(setting.response))[None])[0],
        lines @ lines.T,
    )
    leaders, heads = np.arange(len(lines)), [0]
    for i in range(1, len(lines)):
        close, own = np.abs(correlations[i, heads]).round(6), abs(with_target[i])
        related = (
            np.minimum(_partial(correlations[i, heads], with_target[i], with_target[heads]), close)
            >= _RELATED
        )
        nothing = np.clip(_NOTHING * np.sqrt(design_effect / setting.size), _KEPT[0] * own, _KEPT[1] * own)
        spent = _partial(with_target[i], correlations[i, heads], with_target[heads]) <= nothing
        if (same := (close >= _TWINS) | (related & spent)).any():
            leaders[i] = heads[int((close * same).argmax())]
        else:
            heads.append(i)
    return leaders


def novelties(setting: Setting, lines: np.ndarray) -> np.ndarray:
    """How far each feature, strongest first, is a further finding: from 0 for a copy of a stronger one to 1."""
    lines = _unit(setting.centre(lines))
    closest = np.abs(np.tril(lines @ lines.T, -1)).max(axis=1, initial=0)
    return np.interp(closest.round(6), [_DISTINCT, _COPY], [1, 0])


def _partial(ab: np.ndarray, ac: np.ndarray, bc: np.ndarray) -> np.ndarray:
    """The size of the correlation of a and b given c, from their three correlations."""
    return np.abs(ab - ac * bc) / np.sqrt(np.maximum((1 - ac**2) * (1 - bc**2), 1e-12))


def joint_signs(setting: Setting, lines: np.ndarray, design_effect: float) -> np.ndarray:
    """The sign of each feature's line in a regression on all of them, or 0 where that is not clear."""
    lines, y = _unit(setting.centre(lines)), setting.centre(ranks_of(setting.response))
    inverse = solve(gram_of(lines, np.ones(len(y))), np.eye(len(lines)))
    beta = inverse @ (lines @ y)
    noise = np.sum((y - beta @ lines) ** 2) / max(len(y) - len(lines) - len(setting.basis), 1)
    return np.sign(beta) * (beta**2 > _REVERSAL_Z**2 * design_effect * noise * inverse.diagonal())


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)
