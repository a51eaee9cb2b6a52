"""Microbiome studies whose truth is known, as files. The tests use them too."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit


@dataclass
class MadeUp:
    """Log abundances and a sample sheet. The target is `status`, and only the taxa `true` depend on it."""

    logs: np.ndarray
    sheet: pd.DataFrame
    rng: np.random.Generator
    true: list[str]

    @property
    def ill(self) -> np.ndarray:
        return (self.sheet["status"] == "ill").to_numpy()

    def shift(self, taxa: slice, by: np.ndarray) -> "MadeUp":
        """Raise every other one of `taxa`, and lower the rest."""
        self.logs[:, taxa] += np.outer(by - by.mean(), np.resize([1, -1], self.logs[:, taxa].shape[1]))
        return self

    def counts(self, depth: np.ndarray | None = None) -> pd.DataFrame:
        """Two abundant taxa make up most of each sample, so that one taxon's share hardly moves the others'."""
        amounts = np.exp(self.logs)
        amounts[:, -2:] = 3 * np.exp(self.logs.mean(axis=0) + 1).sum() * np.exp(self.logs[:, -2:] / 10)
        depth = self.rng.lognormal(9.5, 0.3, len(amounts)) if depth is None else depth
        counts = self.rng.multinomial(depth.astype(int), amounts / amounts.sum(axis=1, keepdims=True))
        return pd.DataFrame(counts, self.sheet.index, [_name(at) for at in range(counts.shape[1])])

    def write(self, folder: Path, depth: np.ndarray | None = None) -> dict:
        """The options of `Study` that name the files."""
        folder.mkdir(exist_ok=True)
        self.counts(depth).to_csv(folder / "taxa.csv")
        self.sheet.to_csv(folder / "samples.csv")
        return {"table": folder / "taxa.csv", "metadata": folder / "samples.csv", "target": "status"}


def _name(number: int) -> str:
    return f"g__Genus{number:03}"


def made_up(
    seed: int, subjects: int = 160, taxa: int = 100, true: int = 0, each: int = 1, effect: float = 1.2
) -> MadeUp:
    """Half of the subjects are ill, and each gives `each` samples, which resemble one another."""
    rng = np.random.default_rng(seed)
    subject = np.repeat(np.arange(subjects), each)
    ill = rng.permutation(np.arange(subjects) % 2)[subject]
    logs = rng.normal(0, 1.1, (subjects, taxa))[subject] + rng.normal(0, 0.7, (len(subject), taxa))
    logs += np.where(np.arange(taxa) < true, 0, rng.normal(-1, 1.5, taxa))
    ids = pd.Index([f"S{number:05}" for number in range(len(subject))], name="sample")
    sheet = pd.DataFrame({"status": np.where(ill, "ill", "healthy")}, ids)
    sheet["sex"] = rng.choice(["f", "m"], subjects)[subject]
    sheet["age"] = rng.integers(20, 70, subjects)[subject]
    if each > 1:
        sheet["code"] = [f"K{number:03}" for number in subject]
    return MadeUp(logs, sheet, rng, [_name(at) for at in range(true)]).shift(slice(true), effect * ill)


def with_drug(study: MadeUp, taxa: int = 20, uptake: float = 0.75, effect: float = 1.8) -> MadeUp:
    """A drug that more of the ill take, and that moves `taxa` other taxa."""
    takes = study.rng.random(len(study.ill)) < np.where(study.ill, uptake, 1 - uptake)
    study.sheet["drug"] = np.where(takes, "yes", "no")
    return study.shift(slice(20, 20 + taxa), effect * takes)


def with_weight(study: MadeUp, taxa: int = 15) -> MadeUp:
    """A number that is higher in the ill."""
    excess = 1.2 * study.ill + study.rng.normal(size=len(study.ill))
    study.sheet["bmi"] = (24 + 3 * excess).round(1)
    return study.shift(slice(45, 45 + taxa), 0.8 * excess)


def with_batches(study: MadeUp, count: int = 6, spread: float = 0.9) -> MadeUp:
    """Batches that each move every taxon their own way. The later ones have more of the ill."""
    lateness = expit(1.2 * (study.ill - 0.5) + study.rng.logistic(0, 0.6, len(study.ill)))
    batch = pd.qcut(lateness, count, labels=False)
    study.sheet["batch"] = [f"B{number}" for number in batch]
    study.logs[:, :-2] += study.rng.normal(0, spread, (count, study.logs.shape[1] - 2))[batch]
    return study


def uneven_depth(study: MadeUp, spread: float = 0.3) -> np.ndarray:
    """The ill are sequenced half as deep."""
    return study.rng.lognormal(7.5, spread, len(study.ill)) / np.where(study.ill, 2, 1)


def paired(seed: int, pairs: int = 30, true: int = 0, effect: float = 0.8) -> MadeUp:
    study = made_up(seed, pairs, true=true, each=2, effect=0)
    study.sheet["status"] = np.resize(["ill", "healthy"], 2 * pairs)
    return study.shift(slice(true), effect * study.ill)
