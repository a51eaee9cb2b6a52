"""A quick score test of many pairs of features, from two-way histograms of a fit's residuals."""

import numpy as np

from endopy._jit import bare_kernel
from endopy.interactions.fit import JUMP_VARIANCE, Fit
from endopy.interactions.prior import Prior
from endopy.interactions.sample import ABOVE, BOWL, CURVE, LEVEL, LINE, MIN_CELL, Atom, Feature, Sample

# A feature's functions of its bins lie in lanes: 1, then its tests, then two curves and their squares.
LANES, TESTS = 16, 11
FIRST_CURVE = TESTS + 1
_MISSING = LANES - 1
_FEW, _MANY = np.arange(1, 8) / 8, np.r_[0.04, np.arange(1, 8) / 8, 0.96]

EVIDENCE, BEST, FIRST, SECOND, FIRST_TEST, SECOND_TEST, EFFECT, VARIANCE = range(8)
"""The columns of a scan: the log of the weighted sum of 1 / p, and its largest term with its two lanes; the
best two tests, and their double difference with its variance in units of noise."""


class Grid:
    """Each feature in a few bins, whose edges include the cuts that a fit has found."""

    def __init__(self, sample: Sample) -> None:
        size = len(sample.features)
        self.sample = sample
        self.bins = np.empty((size, len(sample.y)), np.uint8)
        self.basis = np.zeros((size, LANES, LANES))
        self.sizes = np.zeros((size, 3), np.int64)
        self.flat = np.zeros((size, LANES))
        self.tests: list[list[Atom]] = [[] for _ in range(size)]
        self.found: dict[int, list[int]] = {}
        for index in range(size):
            self._lay(index, [])
        self.middle = [self._middle(index) for index in range(size)]

    def follow(self, prior: Prior) -> None:
        """Move the edges to the cuts and levels that `prior` knows of."""
        for index in {*self.found, *prior.atoms}:
            found = [atom.at for atom in prior.atoms.get(index, ()) if atom.is_test][:4]
            if found != self.found.get(index, []):
                self.found[index] = found
                self._lay(index, found)

    def atom(self, feature: int, lane: float) -> Atom:
        lane = int(lane)
        return self.tests[feature][lane - 1] if lane <= TESTS else Atom(feature, CURVE, lane - FIRST_CURVE)

    def lane_weights(self, prior: Prior) -> np.ndarray:
        """Each lane's share of its feature's weight. Atoms that already matter take most."""
        weights = self.flat.copy()
        for index, atoms in prior.atoms.items():
            tests = self.tests[index]
            lanes = [1 + tests.index(atom) for atom in atoms if atom in tests]
            lanes += list({FIRST_CURVE + (atom.at == BOWL) for atom in atoms if atom.kind == CURVE})
            if lanes:
                weights[index] *= 0.45
                weights[index, lanes] += 0.55 / len(lanes)
        return weights

    def _middle(self, index: int) -> list[Atom]:
        """The contexts that a feature gives when nothing is known of it."""
        feature, tests = self.sample.features[index], self.tests[index]
        if not feature.ordered or not tests:
            return tests
        below = np.cumsum(feature.counts)
        return [min(tests, key=lambda atom: abs(2 * below[atom.at] - below[-1]))]

    def _lay(self, index: int, found: list[int]) -> None:
        feature, basis, flat = self.sample.features[index], self.basis[index], self.flat[index]
        points, bins = (_cuts if feature.ordered else _levels)(feature, found)
        count, curves = len(points), min(2, feature.n_curves)
        self.tests[index] = [Atom(index, ABOVE if feature.ordered else LEVEL, at) for at in points]
        self.bins[index] = np.append(bins, _MISSING).astype(np.uint8).take(feature.codes)
        self.sizes[index] = count + 1, count, curves
        basis[:], flat[:] = 0, 0
        basis[:, 0] = 1
        basis[:, 1 : count + 1] = (np.tri if feature.ordered else np.eye)(LANES, count, -1)
        flat[1 : count + 1] = 0.6 / max(count, 1)
        rows = np.maximum(np.bincount(bins, feature.counts, LANES), 1)
        for shape, weight in [(LINE, 0.33), (BOWL, 0.07)][:curves]:
            means = np.bincount(bins, feature.counts * feature.curves[shape, :-1], LANES) / rows
            basis[:, FIRST_CURVE + shape], basis[:, FIRST_CURVE + 2 + shape] = means, means**2
            flat[FIRST_CURVE + shape] = weight
        flat /= flat.sum() or 1


def _cuts(feature: Feature, found: list[int]) -> tuple[list[int], np.ndarray]:
    """Cuts at quantiles, each found one in place of its neighbour, and the bin of each code."""
    below = np.cumsum(feature.counts)
    total = feature.counts.sum()
    grid = np.arange(feature.size - 1)
    if len(grid) > len(_FEW):
        spots = np.searchsorted(below, total * (_FEW if total < 2000 else _MANY))
        # A value that many rows share, as 0 is in counts, gets a bin of its own.
        mode = feature.counts.argmax()
        around = [mode - 1, mode] if feature.counts[mode] > total / 8 else []
        grid = np.unique(np.append(spots, around).astype(int).clip(0, feature.size - 2))
    grid = grid[(below[grid] >= 2 * MIN_CELL) & (below[grid] <= total - 2 * MIN_CELL)]
    rows = below.take
    far = [cut for cut in grid.tolist() if all(abs(rows(cut) - rows(at)) > total / 24 for at in found)]
    cuts = sorted((found + far)[:TESTS])
    return cuts, np.searchsorted(cuts, np.arange(feature.size))


def _levels(feature: Feature, found: list[int]) -> tuple[list[int], np.ndarray]:
    """The found and the most frequent levels, and the bin of each code. The others share bin 0."""
    frequent = np.argsort(-feature.counts, kind="stable")[:TESTS]
    frequent = frequent[feature.counts[frequent] >= 2 * MIN_CELL]
    levels = list(dict.fromkeys(found + frequent.tolist()))[:TESTS]
    bins = np.zeros(feature.size, int)
    bins[levels] = np.arange(1, len(levels) + 1)
    return levels, bins


def scan(grid: Grid, fit: Fit, pairs: np.ndarray, rows: np.ndarray, lanes: np.ndarray) -> np.ndarray:
    """Test each pair of lanes of each pair of features, among these rows."""
    out, work = np.empty((len(pairs), 8)), np.empty((3, 3, LANES, LANES))
    scale = fit.dispersion
    # Bernstein's correction keeps a stray row in a nearly pure cell from counting as a large effect.
    prior, skew = (1 / JUMP_VARIANCE, 1 / 3) if fit.sample.classes else (1e-6, 0.0)
    data = np.column_stack([fit.weights[rows], fit.residuals[rows]])
    _scan(grid.bins, grid.basis, grid.sizes, lanes, pairs, rows, data, scale, prior, skew, work, out)
    return out


@bare_kernel
def _scan(
    bins: np.ndarray,
    basis: np.ndarray,
    sizes: np.ndarray,
    lanes: np.ndarray,
    pairs: np.ndarray,
    rows: np.ndarray,
    data: np.ndarray,
    scale: float,
    prior: float,
    skew: float,
    work: np.ndarray,
    out: np.ndarray,
) -> None:
    cells, half, sums = work[0], work[1], work[2]
    flat = work.reshape(-1)
    for pair in range(len(pairs)):
        j, k = pairs[pair, 0], pairs[pair, 1]
        for i in range(len(flat)):
            flat[i] = 0.0
        for i in range(len(rows)):
            row = np.uint32(rows[i])
            a, b = bins[j, row], bins[k, row]
            cells[0, a, b] += data[i, 0]
            cells[1, a, b] += data[i, 1]
            cells[2, a, b] += 1.0
        for q in range(3):
            for a in range(sizes[j, 0]):
                for b in range(sizes[k, 0]):
                    value = cells[q, a, b]
                    for g in range(LANES):
                        half[q, a, g] += value * basis[k, b, g]
                for f in range(LANES):
                    value = basis[j, a, f]
                    if value != 0:
                        for g in range(LANES):
                            sums[q, f, g] += value * half[q, a, g]
        w, r, n = sums[0], sums[1], sums[2]
        best, best_test, total = -np.inf, -np.inf, 0.0
        for i in range(8):
            out[pair, i] = 0.0
        for a in range(sizes[j, 1] + sizes[j, 2]):
            f = a + 1 if a < sizes[j, 1] else FIRST_CURVE + a - sizes[j, 1]
            ff = f if f <= TESTS else f + 2
            mean_f = w[f, 0] / w[0, 0]
            var_f = w[ff, 0] - mean_f * w[f, 0] + 1e-9
            for b in range(sizes[k, 1] + sizes[k, 2]):
                g = b + 1 if b < sizes[k, 1] else FIRST_CURVE + b - sizes[k, 1]
                gg = g if g <= TESTS else g + 2
                # A curve counts as a test that halves every cell.
                n_f = n[f, 0] if f <= TESTS else n[0, 0] / 2
                n_g = n[0, g] if g <= TESTS else n[0, 0] / 2
                n_fg = n_f / 2 if g > TESTS else n_g / 2 if f > TESTS else n[f, g]
                rest = n[0, 0] - n_f - n_g + n_fg
                if n_fg < MIN_CELL or n_f - n_fg < MIN_CELL or n_g - n_fg < MIN_CELL or rest < MIN_CELL:
                    continue
                # Take 1, f and g out of their product, in turn.
                mean_g, mean_h = w[0, g] / w[0, 0], w[f, g] / w[0, 0]
                fg, fh = w[f, g] - mean_f * w[0, g], w[ff, g] - mean_f * w[f, g]
                r_f = r[f, 0] - mean_f * r[0, 0]
                g_on_f, h_on_f = fg / var_f, fh / var_f
                var_g = w[0, gg] - mean_g * w[0, g] - g_on_f * fg + 1e-9
                gh = w[f, gg] - mean_g * w[f, g] - g_on_f * fh
                h_on_g = gh / var_g
                information = w[ff, gg] - mean_h * w[f, g] - h_on_f * fh - h_on_g * gh
                if not information > 1e-7 * w[ff, gg]:
                    continue
                r_g = r[0, g] - mean_g * r[0, 0] - g_on_f * r_f
                score = r[f, g] - mean_h * r[0, 0] - h_on_f * r_f - h_on_g * r_g
                information += prior
                chi2 = score * score / (scale * (information + skew * abs(score)))
                # Within 10%, 1 / p is exp(chi2 / 2) * sqrt(1 + chi2 * pi / 2).
                value = chi2 / 2 + np.log(lanes[j, f] * lanes[k, g] * np.sqrt(1 + chi2 * np.pi / 2))
                if value > best + 1e-6:
                    total = total * np.exp(best - value) + 1
                    best, out[pair, FIRST], out[pair, SECOND] = value, f, g
                elif value > best - 6:
                    total += np.exp(value - best)
                if f <= TESTS and g <= TESTS and value > best_test + 1e-6:
                    best_test, out[pair, FIRST_TEST], out[pair, SECOND_TEST] = value, f, g
                    out[pair, EFFECT], out[pair, VARIANCE] = score / information, scale / information
        out[pair, EVIDENCE], out[pair, BEST] = best + np.log(total), best
