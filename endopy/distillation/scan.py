"""The best test to add to a rule, on each column, from one histogram of the rule's rows."""

import numpy as np

from endopy._utils.jit import bare_kernel, inline
from endopy.distillation.grid import MISSING


@bare_kernel
def scan(
    codes: np.ndarray,
    rows: np.ndarray,
    channels: np.ndarray,
    outputs: int,
    sizes: np.ndarray,
    categorical: np.ndarray,
    prices: np.ndarray,
    level_price: float,
    fewest: float,
    sums: np.ndarray,
    work: np.ndarray,
    order: np.ndarray,
    worth: np.ndarray,
    gains: np.ndarray,
    chosen: np.ndarray,
) -> None:
    """For each column, the test that is `worth` most on these `rows`, as the flags of its bins in `chosen`.

    A row's `channels` are its weight, and that times its residual for each of the `outputs`, and times each
    vector of an orthonormal basis of the other rules. A test `gains` the fall in the sum of squares. It is worth
    that, less `prices[column, last bin below the cut]`, or less `level_price` for each further level on its
    shorter side. The other rules must leave more than the weight `fewest` of it unexplained. Levels are tried in
    the order of their mean residual. `sums`, `work` and `order` are scratch space.
    """
    width = channels.shape[1]
    for j in range(len(sizes)):
        for code in range(sizes[j] + 1):
            for c in range(width):
                sums[j, code if code < sizes[j] else MISSING, c] = 0.0
    for row in rows:
        for j in range(len(sizes)):
            code = codes[row, j]
            for c in range(width):
                sums[j, code, c] += channels[row, c]
    for j in range(len(sizes)):
        own, held = sums[j], 0
        for c in range(width):
            work[0, c] = work[1, c] = work[2, c] = 0.0
        below, total, nothing = work[0], work[1], work[2]
        for code in range(sizes[j]):
            if own[code, 0] > 0:
                order[held] = code
                held += 1
                for c in range(width):
                    total[c] += own[code, c]
        worth[j] = -np.inf
        for output in range(1, outputs + 1 if categorical[j] else 2):
            if categorical[j]:
                _sort_by_mean(order, held, own, output)
            best, best_place, best_above, best_missing = worth[j], -2, 0, 0
            for c in range(width):
                below[c] = 0.0
            for place in range(held):
                for c in range(width):
                    below[c] += own[order[place], c]
                price = prices[j, order[place]]
                if categorical[j]:
                    price = level_price * max(min(place, held - place - 2), 0)
                for above in range(2):
                    for missing in range(2 if own[MISSING, 0] > 0 else 1):
                        if place == held - 1 and (above != missing or own[MISSING, 0] == 0):
                            continue
                        gaps = own[MISSING] if missing else nothing
                        gain = _gain(below, total, gaps, above, width, outputs, fewest)
                        if gain - price > best:
                            best, gains[j] = gain - price, gain
                            best_place, best_above, best_missing = place, above, missing
            if best_place >= 0:
                worth[j] = best
                last = order[best_place] if best_place < held - 1 else MISSING
                for code in range(MISSING):
                    chosen[j, code] = code < sizes[j] and (code <= last and not categorical[j]) != best_above
                for place in range(best_place + 1 if categorical[j] else 0):
                    chosen[j, order[place]] = not best_above
                chosen[j, MISSING] = best_missing


@inline
def _gain(
    below: np.ndarray,
    total: np.ndarray,
    gaps: np.ndarray,
    above: int,
    width: int,
    outputs: int,
    fewest: float,
) -> float:
    sign = 1.0 - 2.0 * above
    weight = above * total[0] + sign * below[0] + gaps[0]
    pull, unexplained = 0.0, weight
    for c in range(1, outputs + 1):
        pull += (above * total[c] + sign * below[c] + gaps[c]) ** 2
    for c in range(outputs + 1, width):
        unexplained -= (above * total[c] + sign * below[c] + gaps[c]) ** 2
    return pull / unexplained if unexplained > fewest else -np.inf


@inline
def _sort_by_mean(order: np.ndarray, held: int, sums: np.ndarray, channel: int) -> None:
    for i in range(1, held):
        code, place = order[i], i
        mean = sums[code, channel] / sums[code, 0]
        while place and sums[order[place - 1], channel] / sums[order[place - 1], 0] > mean:
            order[place] = order[place - 1]
            place -= 1
        order[place] = code
