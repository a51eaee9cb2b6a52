"""What was saved in an earlier format, in today's. An analysis keeps its method, through `Options.format_1`."""

from typing import Any

import numpy as np


def from_format_1(content: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had no tests of features, covariates, weights or triples, and one level a test. Its method is kept."""
    if content["kind"] == "checkpoint":
        return content | {"fingerprint": _settings(content["fingerprint"]), "rows": None}
    prepared = content["prepared"]
    prepared |= {
        "settings": _settings(prepared["settings"]),
        "covariates": None,
        "adjusted": [],
        "merged": 0,
        "associations": None,
    }
    prepared["table"] |= {"fill": []}
    prepared["target"] |= dict.fromkeys(["weights", "power", "exposure", "times"])
    if terms := content.get("terms"):
        terms |= {
            "levels": np.ones(len(terms["rule"]), np.int64),
            "later_levels": np.zeros(len(terms["rule"]), np.int64),
        }
    if content["kind"] == "ensemble" and "interactions" in content["tables"]:
        columns = content["tables"]["interactions"]["columns"]
        pairs = len(columns[0][2])
        columns += [["size", "float64", np.full(pairs, np.nan)], ["third", "object", [""] * pairs]]
    return content | {"settings": _settings(content["settings"])}


def _settings(settings: dict[str, Any]) -> dict[str, Any]:
    return settings if settings["compat"] else settings | {"format_1": True}
