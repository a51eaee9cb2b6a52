"""False and missed findings of `endopy run` in made-up studies. Run: python benchmarks/confounders.py [tuned|kept]

The constants of the screen were tuned on the first set of designs, and the second checks them. RUNS sets the
number of studies of each design.
"""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from made_up_studies import MadeUp, made_up, paired, uneven_depth, with_batches, with_drug, with_weight
from parts import run_parts

from endopy._utils.workers import Workers
from endopy.study import Study
from endopy.study.comparison import Comparison
from endopy.study.inputs import read_inputs

RUNS = int(os.environ.get("RUNS", 100))
BOUND = 0.1

Maker = Callable[..., MadeUp]
TUNED: dict[str, Maker] = {
    "no confounder": made_up,
    "a drug, 20 taxa": lambda seed, true: with_drug(made_up(seed, true=true)),
    "a drug, 3 taxa": lambda seed, true: with_drug(made_up(seed, true=true), taxa=3),
    "a drug that 90% of the ill take": lambda seed, true: with_drug(made_up(seed, true=true), uptake=0.9),
    "6 batches": lambda seed, true: with_batches(made_up(seed, true=true)),
    "depth, half": made_up,
    "5 samples a subject": partial(made_up, subjects=60, each=5),
    "a number": lambda seed, true: with_weight(made_up(seed, true=true)),
    "a number and a drug": lambda seed, true: with_weight(with_drug(made_up(seed, 240, true=true))),
    "a weak drug, 60 taxa": lambda seed, true: with_drug(made_up(seed, true=true), 60, effect=0.8),
    "2 batches": lambda seed, true: with_batches(made_up(seed, true=true), 2),
    "16 batches": lambda seed, true: with_batches(made_up(seed, 240, true=true), 16),
    "depth, half and exact": made_up,
    "2 samples a subject": partial(made_up, subjects=80, each=2),
    "20 samples a subject": partial(made_up, subjects=40, each=20),
    "pairs": paired,
}
KEPT: dict[str, Maker] = {
    "10 mild batches": lambda seed, true: with_batches(made_up(seed, 300, true=true), 10, 0.4),
    "30 batches": lambda seed, true: with_batches(made_up(seed, 300, true=true), 30, 1.2),
    "batches, a drug and a number": lambda seed, true: with_batches(
        with_weight(with_drug(made_up(seed, 300, true=true))), 4
    ),
    "a drug, 70 subjects": lambda seed, true: with_drug(made_up(seed, 70, true=true)),
    "batches, 3 samples a subject": lambda seed, true: with_batches(made_up(seed, 80, true=true, each=3)),
}


def standing(study: MadeUp, name: str) -> set[str]:
    depth = uneven_depth(study, 0 if "exact" in name else 0.3) if name.startswith("depth") else None
    with TemporaryDirectory() as folder:
        options = Study(**study.write(Path(folder), depth))
        inputs = read_inputs(options)
    table = Comparison.of(options, inputs, inputs.outcomes[0], Workers()).screened().associations
    return set(table.loc[table["standing"], "feature"])


def measure(designs: dict[str, Maker]) -> bool:
    """Whether some design is over the bound by more than two standard errors."""
    missed = False
    print(f"{'design':34}  found  false  with no true taxon: runs with a finding")
    for name, make in designs.items():
        rows = []
        for seed in range(RUNS):
            study = make(seed, true=6)
            found, blank = standing(study, name), standing(make(seed + RUNS, true=0), name)
            hits = len(found.intersection(study.true))
            rows.append((hits / len(study.true), (len(found) - hits) / max(1, len(found)), bool(blank)))
        means, errors = np.mean(rows, axis=0), np.std(rows, axis=0) / np.sqrt(RUNS)
        print(f"{name:34}  {means[0]:5.0%}  {means[1]:5.0%}  {means[2]:5.0%}", flush=True)
        missed |= bool((means - 2 * errors > BOUND)[1:].any())
    return missed


if __name__ == "__main__":
    run_parts({"tuned": partial(measure, TUNED), "kept": partial(measure, KEPT)})
