"""Opening what was saved."""

import os
from collections.abc import Callable
from typing import Any

from endopy._utils.errors import InputTypeError
from endopy.result import saved
from endopy.result.archive import read_archive
from endopy.result.content import Resamples
from endopy.result.runs import Runs


def load(path: str | os.PathLike[str], *, transform: Callable[[Any], Any] | None = None) -> Any:
    """Read what the `save` of a result, of runs or of a rule model wrote. No code is run from the file.

    Parameters
    ----------
    path
        The saved file.
    transform
        Makes the model's columns from new rows, such as `pipeline[:-1].transform`. It is used only where the
        rules are in a pipeline's transformed columns, as after `PCA`.

    Returns
    -------
    DecisionEnsemble, Runs or RuleModel

    Examples
    --------
    >>> import endopy, pandas as pd
    >>> X = pd.DataFrame({"age": range(100)})
    >>> y = 10.0 * (X["age"] > 49)
    >>> rules = pd.DataFrame({"condition": ["X[,1]>49.5"]})
    >>> endopy.model2de(data=X, target=y, rules=rules).save("age.endopy")
    >>> endopy.load("age.endopy").rules["condition"].tolist()
    ['age >= 50']
    """

    def build(content: dict[str, Any]) -> Any:
        if content["kind"] == "rule_model":
            from endopy.distillation.model import unpack

            return unpack(content)
        return saved.unpack(content, transform)

    return read_archive(path, build)


def resamples_of(runs: Any) -> Resamples:
    """What `runs`, or the file that it was saved to, holds."""
    if isinstance(runs, str | os.PathLike):
        runs = load(runs)
    if not isinstance(runs, Runs):
        raise InputTypeError(
            f"Expected what model2de_resampling, pre_cluster or model2de_cluster gives, not a {type(runs).__name__}."
        )
    return runs._content
