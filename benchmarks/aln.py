"""Error, size and speed of adaptive logic networks. Run: python benchmarks/aln.py [accuracy|speed|memory]"""

import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from parts import run_parts
from sklearn.ensemble import HistGradientBoostingRegressor
from timing import cpu_seconds

from endopy.neural import ALN

SEEDS = range(100, 103)
NOISE = 0.25  # as a share of the truth's standard deviation

# Inputs are uniform on [0, 1]. Each truth has the direction of each input (0: not given) and a concave flag.
TRUTHS: dict[str, tuple[Callable[..., np.ndarray], list[int], bool]] = {
    "dose with threshold and plateau": (lambda a: np.clip(4 * a - 1, 0, 1.6), [1], False),
    "scarcest of three nutrients": (
        lambda a, b, c: np.min([a + 0.1, 1.5 * b, 0.8 * c + 0.2], 0),
        [1] * 3,
        True,
    ),
    "two routes, four idle inputs": (
        lambda a, b, c, d, *_: np.maximum(np.minimum(a + b, 1.2 - c / 2), 1.5 * d - c),
        [1, 1, -1, 1, 0, 0, 0, 0],
        False,
    ),
    "tent on a slope": (lambda a, b: np.minimum(3 * a, 2 - 2 * a) + b / 2, [0, 1], True),
    "saturation (smooth)": (lambda a, b: a / (0.2 + a) * (1 + b), [1, 1], False),
    "log of a sum (smooth)": (
        lambda a, b, c, d: np.log(0.1 + a + 2 * b + c / 2) - d * d,
        [1, 1, 1, -1],
        True,
    ),
}


def contest(name: str, n: int, seed: int) -> dict[str, Any]:
    truth, directions, concave = TRUTHS[name]
    rng = np.random.default_rng(seed)
    X, fresh = rng.random((n, len(directions))), rng.random((5000, len(directions)))
    wanted = truth(*fresh.T)
    y = truth(*X.T) + rng.normal(0, NOISE * wanted.std(), n)
    bounds = {j: (0, None) if way > 0 else (None, 0) for j, way in enumerate(directions) if way}
    aln = ALN(slope_bounds=bounds, random_state=seed)
    if concave:
        aln.set_params(tree="AND(16)", simplify=True)
    boosting = HistGradientBoostingRegressor(monotonic_cst=directions, random_state=seed)
    seconds = [cpu_seconds(partial(model.fit, X, y), repeats=1) for model in (aln, boosting)]
    errors = [np.sqrt(np.mean((model.predict(fresh) - wanted) ** 2)) for model in (aln, boosting)]
    return {
        "truth": name,
        "rows": n,
        "ALN error": errors[0],
        "boosting error": errors[1],
        "error ratio": errors[0] / errors[1],
        "pieces": aln.n_pieces_,
        "leaves": sum(tree.get_n_leaf_nodes() for (tree,) in boosting._predictors),
        "ALN s": seconds[0],
        "time ratio": seconds[0] / seconds[1],
    }


def accuracy() -> None:
    """RMS distance from the noise-free truth, beside boosting with the same monotonic constraints."""
    contest(next(iter(TRUTHS)), 100, 0)
    runs = pd.DataFrame([contest(name, n, seed) for name in TRUTHS for n in (300, 3000) for seed in SEEDS])
    print(runs.groupby(["truth", "rows"], sort=False).mean().to_string(float_format="{:.3f}".format))


def wavy(n: int, d: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (n, d))
    return X, np.sin(3 * X[:, 0]) + X[:, 0] * X[:, 1] + (X**2).sum(axis=1) + rng.normal(0, 0.02, n)


def speed() -> None:
    """Row updates of a whole `fit`, and prediction by a DTREE against its ALN."""
    model = ALN(target_rms=0, n_init=1, simplify=False, random_state=0).fit(*wavy(100, 5))
    for n in (1000, 10_000, 100_000):
        rate = (
            n * model.max_epochs / cpu_seconds(partial(model.fit, *wavy(n, 5)), repeats=max(2, 10_000 // n))
        )
        print(f"training, 16 pieces, 5 inputs, {n} rows: {rate / 1e6:.1f} million row updates a second")
    X = wavy(500_000, 2)[0]
    for tree in ("OR(64)", f"OR({', '.join(['AND(8)'] * 8)})"):
        model = ALN(tree, target_rms=0, n_init=1, random_state=0).fit(*wavy(5000, 2))
        whole = cpu_seconds(partial(model.predict, X))
        for depth in (8, 10):
            dtree, converting = model.to_dtree(depth), cpu_seconds(partial(model.to_dtree, depth), repeats=1)
            print(
                f"{tree[:18]}, depth {depth}: {dtree.n_blocks} blocks in {converting:.2f} s,",
                f"{whole / cpu_seconds(partial(dtree.predict, X)):.1f} times as fast as the ALN",
                f"({whole / len(X) * 1e9:.0f} ns a row)",
            )


def memory() -> None:
    """The peak of what a default fit allocates."""
    model = ALN(max_epochs=10, n_init=1, random_state=0).fit(*wavy(100, 5))
    for n in (10_000, 100_000):
        X, y = wavy(n, 5)
        tracemalloc.start()
        model.fit(X, y)
        print(f"{n} rows of 5 inputs: {tracemalloc.get_traced_memory()[1] / n:.0f} bytes a row")
        tracemalloc.stop()


if __name__ == "__main__":
    run_parts({"accuracy": accuracy, "speed": speed, "memory": memory})
