"""`endopy run` on real and large studies. Run: python benchmarks/study.py [time|large|seeds|shuffled]

ENDOPY_DATA names the folder of reference data. For the timings, ENDOPY_PEER may name a checkout of another
version, which is then timed beside this one.
"""

import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil
from parts import run_parts

import endopy
from endopy.study import Study, analyse

DATA = Path(os.environ["ENDOPY_DATA"])
VERSIONS = {"this": str(Path(__file__).parents[1])}
if "ENDOPY_PEER" in os.environ:
    VERSIONS["peer"] = os.environ["ENDOPY_PEER"]
TURN_SECONDS = 0.1


def _study(folder: str, table: str, metadata: str, target: str, **options: object) -> Study:
    return Study(table=DATA / folder / table, metadata=DATA / folder / metadata, target=target, **options)


STUDIES = {
    "cirrhosis": _study("cirrhosis/raw", "taxatable.txt", "mapping.txt", "Cirrhotic"),
    "crc": _study("studies/crc", "species.csv.gz", "samples.csv", "study_condition", cohort="studyID"),
    "hmp2": _study("studies/hmp2", "species.tsv.gz", "samples.tsv", "age"),
    "tumours": _study("studies/tumours", "taxa.txt.gz", "samples.txt", "Var"),
    "gevers": _study(
        "studies/gevers", "taxa.txt.gz", "samples.tsv", "DIAGNOSIS", class_pos="CD", reference="no"
    ),
    "sokol": _study("studies/sokol", "taxa.txt.gz", "samples.txt", "Var", reference="Healthy"),
}


def _in_turns(arguments: list, cache: Path) -> np.ndarray:
    """One command in each version, on one thread: the CPU seconds, and the MB at the peak and written.

    The processes run for a moment each in turn, so that a machine whose speed varies treats them alike.
    """
    command = [
        sys.executable,
        "-c",
        "from endopy.cli import main; main()",
        *arguments,
        "--quiet",
        "--out",
        ".",
    ]
    costs, running = np.zeros((len(VERSIONS), 3)), {}
    with ExitStack() as stack:
        for at, (version, path) in enumerate(VERSIONS.items()):
            out = Path(stack.enter_context(TemporaryDirectory()))
            settings = {
                "NUMBA_CACHE_DIR": str(cache / version),
                "PYTHONPATH": path,
                "LOKY_MAX_CPU_COUNT": "1",
            }
            process = subprocess.Popen(command, env=os.environ | settings, cwd=out, stdout=subprocess.DEVNULL)
            stack.callback(process.kill)
            process.send_signal(signal.SIGSTOP)
            running[at] = process, out
        while running:
            for at, (process, out) in list(running.items()):
                before = sum(os.times()[2:4])  # A child's time is added when it is found to have ended.
                process.send_signal(signal.SIGCONT)
                time.sleep(TURN_SECONDS)
                process.send_signal(signal.SIGSTOP)
                if process.poll() is None:
                    costs[at, 1] = max(costs[at, 1], psutil.Process(process.pid).memory_info().rss / 1e6)
                elif process.returncode:
                    sys.exit(f"The command failed in {list(VERSIONS)[at]}.")
                else:
                    written = sum(file.stat().st_size for file in out.iterdir())
                    costs[at, ::2] = sum(os.times()[2:4]) - before, written / 1e6
                    del running[at]
    return costs


def timed(name: str, arguments: list, caches: list[Path]) -> None:
    """The median of a run for each of numba's `caches`."""
    runs = [_in_turns(arguments, cache) for cache in caches]
    for version, (seconds, peak, written) in zip(VERSIONS, np.median(runs, axis=0), strict=True):
        print(f"{name}, {version}: {seconds:.1f} CPU s, {peak:.0f} MB, {written:.1f} MB written", flush=True)
    if "peer" in VERSIONS:
        ratios = ", ".join(f"{this[0] / peer[0]:.2f}" for this, peer in runs)
        print(f"{name}: {ratios} of the peer's time", flush=True)


def _cirrhosis() -> list:
    study = STUDIES["cirrhosis"]
    return [
        "run",
        study.table,
        "--metadata",
        study.metadata,
        "--target",
        study.target,
        "--class-pos",
        "Cirrhosis",
    ]


def time_the_commands(repeats: int = 3) -> None:
    with TemporaryDirectory() as folder:
        caches = [Path(folder, str(number)) for number in range(repeats)]
        timed("the first demo, which compiles", ["demo"], caches)
        timed("cirrhosis, after the demo", _cirrhosis(), caches)


def write_large(folder: Path, n_samples: int, n_features: int) -> list:
    """Sparse counts with lineages, or a plain table if it is narrow. Ten features go with the target."""
    rng = np.random.default_rng(0)
    ill = rng.integers(2, size=n_samples)
    logs = rng.normal(0, 1, (n_samples, n_features))
    logs[:, :10] += 0.5 * ill[:, None]
    status = np.where(ill, "ill", "healthy")
    if n_features < 100:
        pd.DataFrame(logs.round(4)).add_prefix("x").assign(status=status).to_csv(
            folder / "table.csv", index=False
        )
        return ["run", folder / "table.csv", "--target", "status"]
    ids = pd.Index([f"S{number}" for number in range(n_samples)], name="sample-id")
    lineages = [
        f"k__Bacteria;f__Family{at // 400};g__Genus{at // 20};s__species{at}" for at in range(n_features)
    ]
    pd.DataFrame(rng.poisson(np.exp(1.5 * logs - 1)).T, lineages, ids).to_csv(
        folder / "taxa.tsv", sep="\t", index_label="#OTU ID"
    )
    pd.DataFrame({"status": status, "age": rng.integers(20, 70, n_samples)}, ids).to_csv(
        folder / "samples.csv"
    )
    return ["run", folder / "taxa.tsv", "--metadata", folder / "samples.csv", "--target", "status"]


def time_large_tables() -> None:
    with TemporaryDirectory() as folder:
        timed("cirrhosis, which compiles", _cirrhosis(), [Path(folder)])
        for shape in ((1300, 25_000), (10_000, 2000), (200_000, 30)):
            timed("{:,} x {:,}".format(*shape), write_large(Path(folder), *shape), [Path(folder)])


def five_seeds() -> None:
    for name, study in STUDIES.items():
        runs = [analyse(replace(study, seed=seed)) for seed in range(5)]
        sets = [set(each.associations.query("standing")["feature"]) for each in runs]
        jaccard = np.mean([len(a & b) / len(a | b) if a | b else 1 for a, b in combinations(sets, 2)])
        scores = [each.score.value for each in runs]
        print(
            f"{name}: {len(sets[0])} findings, mean Jaccard index {jaccard:.2f}, "
            f"score {min(scores):.2f} to {max(scores):.2f}"
        )


def shuffled_labels(count: int = 40) -> None:
    study = replace(STUDIES["cirrhosis"], times=5)
    sheet, rng, rows = endopy.read_metadata(study.metadata), np.random.default_rng(0), []
    with TemporaryDirectory() as folder:
        path = Path(folder, "shuffled.csv")
        for _ in range(count):
            sheet.assign(Cirrhotic=rng.permutation(sheet["Cirrhotic"].to_numpy())).to_csv(path)
            findings = analyse(replace(study, metadata=path))
            paired = findings.de.interactions["supported"].any()
            rows.append(
                (findings.associations["standing"].any(), paired, not findings.score.no_better_than_chance)
            )
    print(
        "Of {} shuffles, {} have a finding, {} an interaction, and {} a score above chance".format(
            count, *np.sum(rows, axis=0)
        )
    )


if __name__ == "__main__":
    run_parts(
        {
            "time": time_the_commands,
            "large": time_large_tables,
            "seeds": five_seeds,
            "shuffled": shuffled_labels,
        }
    )
