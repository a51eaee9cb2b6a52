"""`endopy run` on the cirrhosis study. Run: python benchmarks/study.py [time|seeds|shuffled]

ENDOPY_DATA names the folder that holds cirrhosis/raw/taxatable.txt and mapping.txt.
"""

import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from parts import run_parts

import endopy
from endopy.study import Study, analyse
from endopy.study.forest import Ranks, Recipe
from endopy.study.score import cross_validate

RAW = Path(os.environ["ENDOPY_DATA"], "cirrhosis", "raw")
STUDY = Study(
    table=RAW / "taxatable.txt", metadata=RAW / "mapping.txt", target="Cirrhotic", class_pos="Cirrhosis"
)
GENERA = ("Megasphaera", "Veillonella", "Streptococcus")


def time_the_command() -> None:
    """The whole command in a new process: with no kernel compiled yet, and again."""
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-c", "from endopy.cli import main; main()", "run", STUDY.table]
        command += ["--metadata", STUDY.metadata, "--target", STUDY.target, "--class-pos", STUDY.class_pos]
        for name in ("first", "later"):
            start, peak, seconds = time.perf_counter(), 0, 0.0
            process = psutil.Popen(
                [*command, "--quiet", "--out", Path(folder, name)],
                env=os.environ | {"NUMBA_CACHE_DIR": folder},
                stdout=subprocess.DEVNULL,
            )
            while process.poll() is None:
                with suppress(psutil.NoSuchProcess):
                    peak, seconds = max(peak, process.memory_info().rss), sum(process.cpu_times()[:2])
                time.sleep(0.02)
            if process.returncode:
                sys.exit("The command failed.")
            print(
                f"{name} run: {seconds:.1f} CPU s, {time.perf_counter() - start:.1f} s, {peak / 1e6:.0f} MB"
            )


def five_seeds() -> None:
    rankings = []
    for seed in range(5):
        findings = analyse(replace(STUDY, seed=seed))
        names = list(findings.de.features["feature"])
        places = {
            genus: next((at for at, name in enumerate(names, 1) if genus in name), None) for genus in GENERA
        }
        print(
            f"seed {seed}: AUC {findings.score.value:.2f}, {len(findings.de.rules)} rules, {len(names)} taxa, "
            f"{len(findings.de.edges)} edges, best places {places}"
        )
        rankings.append(names)
    for label, sets in (
        ("stable taxa", map(set, rankings)),
        ("top ten", (set(each[:10]) for each in rankings)),
    ):
        sets = list(sets)
        jaccard = np.mean([len(a & b) / len(a | b) for a, b in combinations(sets, 2)])
        print(
            f"{label}: {len(set.intersection(*sets))} under all seeds, {len(set.union(*sets))} under any, "
            f"mean Jaccard index {jaccard:.2f}"
        )


def shuffled_labels(whole: int = 5, scored: int = 100) -> None:
    """A few whole analyses; then the score alone, with fewer trees, for how often it misleads."""
    sheet, rng = endopy.read_metadata(STUDY.metadata), np.random.default_rng(0)
    with TemporaryDirectory() as folder:
        path = Path(folder, "shuffled.csv")
        for _ in range(whole):
            sheet.assign(Cirrhotic=rng.permutation(sheet["Cirrhotic"].to_numpy())).to_csv(path)
            findings = analyse(replace(STUDY, metadata=path))
            print(
                f"AUC {findings.score.value:.2f}, no better than chance: {findings.score.no_better_than_chance}, "
                f"{len(findings.de.rules)} rules, {len(findings.de.edges)} edges, "
                f"{findings.de.interactions['supported'].sum()} supported interactions"
            )
    ranks, y = Ranks.of(findings.data), (findings.target == STUDY.class_pos).to_numpy(int)
    recipes = (Recipe(True, STUDY.select, seed, 1) for seed in range(scored))
    scores = [cross_validate(recipe, ranks, rng.permutation(y), None, 50) for recipe in recipes]
    print(
        f"{sum(not score.no_better_than_chance for score in scores)} of {scored} shuffles pass for a signal; "
        f"mean AUC {np.mean([score.value for score in scores]):.2f}"
    )


if __name__ == "__main__":
    run_parts({"time": time_the_command, "seeds": five_seeds, "shuffled": shuffled_labels})
