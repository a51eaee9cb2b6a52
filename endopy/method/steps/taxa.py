"""Step 11: taxa that say the same thing at different ranks become one feature."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError, InputTypeError
from endopy._utils.rounding import significant

KINDS = ("coarse", "fine", "both")


class _Lineage(NamedTuple):
    family: str | None
    genus: str | None = None
    species: str | None = None

    @property
    def parent(self) -> "_Lineage | None":
        """The genus of a species, or the family of a genus."""
        if self.genus is None:
            return None
        return _Lineage(self.family) if self.species is None else _Lineage(self.family, self.genus)


def aggregate_taxa(
    taxa: pd.DataFrame,
    features: Iterable[str] | None = None,
    weights: pd.DataFrame | pd.Series | Mapping[str, float] | None = None,
    thr: float | None = None,
    type: str = "coarse",
) -> pd.DataFrame:
    """Decide which taxa join which.

    Parameters
    ----------
    taxa : DataFrame
        The columns `Feature`, `f`, `g` and `s`. Ranks below a feature's own are missing.
    features : list of str, optional
        The features to consider. By default, all of `taxa`.
    weights : DataFrame, Series or dict, optional
        A weight for each feature: a table of `Feature` and one numeric column. By default, the column `weight`
        of `taxa`. A feature with no weight has 0. Not needed with `type="fine"`.
    thr : float, optional
        The weight up to which a feature may join a coarser one. By default, the median of `weights`.
    type : {"coarse", "fine", "both"}
        "coarse" lets a weak species join its stronger genus, and a weak genus its family. "fine" lets a
        genus or family join its only member. "both" does one after the other.

    Returns
    -------
    DataFrame
        `Feature`, `newFeature` and `changed`.

    Examples
    --------
    >>> import endopy, pandas as pd
    >>> taxa = pd.DataFrame({"Feature": ["g_Dorea", "s_longicatena"], "s": [None, "longicatena"]})
    >>> taxa = taxa.assign(f="Lachnospiraceae", g="Dorea", weight=[5, 1])
    >>> endopy.aggregate_taxa(taxa)["newFeature"].tolist()
    ['g_Dorea', 'g_Dorea']
    """
    if type not in KINDS:
        raise InputError(f"type must be one of {', '.join(KINDS)}; got {type!r}.")
    lineages = read_lineages(taxa, features)
    ranked = {feature: lineage for feature, lineage in lineages.items() if lineage.family is not None}
    coarse = {feature: feature for feature in lineages}
    if type != "fine":
        coarse |= _coarse(ranked, _read_weights(taxa if weights is None else weights), thr)
    fine = (
        _fine({feature: ranked[feature] for feature in ranked if coarse[feature] == feature})
        if type != "coarse"
        else {}
    )
    new = {feature: fine.get(middle, middle) for feature, middle in coarse.items()}
    members = Counter(new.values())

    def change(feature: str) -> str:
        down, up = coarse[feature] != feature, new[feature] != coarse[feature]
        if down or up:
            return "Down&Upgraded" if down and up else "Downgraded" if down else "Upgraded"
        return "Recipient" if members[feature] > 1 else "Unchanged"

    return pd.DataFrame(
        {"Feature": list(new), "newFeature": list(new.values()), "changed": list(map(change, new))}
    )


def read_lineages(taxa: pd.DataFrame | None, features: Iterable[str] | None) -> dict[str, _Lineage]:
    """Check `taxa`, and give the lineage of each of its features that is among `features`."""
    columns = ["Feature", "f", "g", "s"]
    if not isinstance(taxa, pd.DataFrame):
        raise InputTypeError(
            "To aggregate taxa, give taxa: a DataFrame with the columns Feature, f, g and s."
        )
    if absent := [name for name in columns if name not in taxa.columns]:
        raise InputError(f"taxa needs the columns Feature, f, g and s. It lacks {', '.join(absent)}.")
    wanted = None if features is None else set(features)
    lineages: dict[str, _Lineage] = {}
    for feature, *ranks in taxa[columns].astype(object).fillna("").to_numpy().tolist():
        lineage = _Lineage(*(str(rank) or None for rank in ranks))
        if (wanted is None or str(feature) in wanted) and lineages.setdefault(
            str(feature), lineage
        ) != lineage:
            raise InputError(f"taxa gives {feature!r} two different lineages. Keep one.")
    if not lineages:
        raise InputError(
            "No name in the Feature column of taxa is a feature of the data. Use the data's column names."
        )
    return lineages


def _read_weights(weights: pd.DataFrame | pd.Series | Mapping[str, float]) -> dict[str, float]:
    if isinstance(weights, pd.DataFrame):
        numbers = (
            weights[["weight"]]
            if "weight" in weights
            else weights.select_dtypes("number").dropna(axis=1, how="all")
        )
        name = "Feature" if "Feature" in weights else "feature"
        if numbers.shape[1] != 1 or name not in weights:
            raise InputError("Coarse aggregation needs weights: a table of Feature and one numeric column.")
        weights = numbers.iloc[:, 0].set_axis(weights[name])
    weights = pd.Series(weights, dtype=float).dropna()
    return dict(zip(map(str, weights.index), significant(weights.to_numpy()).tolist(), strict=True))


def _coarse(lineages: dict[str, _Lineage], weights: dict[str, float], thr: float | None) -> dict[str, str]:
    thr = float(np.median(list(weights.values()) or [0])) if thr is None else significant(np.array([thr]))[0]
    order = sorted(lineages, key=lambda feature: (weights.get(feature, 0), feature))
    place = {lineages[feature]: i for i, feature in enumerate(order)}
    last = next((i for i, feature in enumerate(order) if weights.get(feature, 0) > thr), len(order) - 1)
    new: dict[str, str] = {}
    # Going down the order, a feature's recipient has already found its own.
    for i in range(last, -1, -1):
        parent = lineages[order[i]].parent
        if parent in place and place[parent] > i:
            new[order[i]] = new.get(order[place[parent]], order[place[parent]])
    return new


def _fine(lineages: dict[str, _Lineage]) -> dict[str, str]:
    species, below_family = defaultdict(list), defaultdict(set)
    for feature, lineage in lineages.items():
        if lineage.species is not None and lineage.genus is not None:
            species[lineage.parent].append(feature)
    new = {
        feature: species[lineage][0] for feature, lineage in lineages.items() if len(species[lineage]) == 1
    }
    for feature, lineage in lineages.items():
        if lineage != _Lineage(lineage.family):
            below_family[_Lineage(lineage.family)].add(new.get(feature, feature))
    return new | {
        feature: min(below_family[lineage])
        for feature, lineage in lineages.items()
        if len(below_family[lineage]) == 1
    }
