"""A few rules that stand in for any model."""

from collections.abc import Hashable, Iterable
from typing import Any

from endopy.distillation.model import RuleModel
from endopy.models.predictor import Predictor


def distill(
    model: Any,
    X: Any,
    y: Any = None,
    max_rules: int = 10,
    *,
    features: Iterable[Hashable] | None = None,
    sample_weight: Any = None,
    exposure: Any = None,
    random_state: Any = 0,
) -> RuleModel:
    """Find a few rules, of up to three tests each, whose amounts add up to a model's predictions.

    The rules describe the model. Which features the data supports is the question of `model2de`.

    Parameters
    ----------
    model : predictor
        A fitted estimator or pipeline, a PyTorch module, a function from rows to predictions, or the path of a
        model file.
    X : frame, array or sparse matrix
        Rows as the model takes them, usually those that it was fitted on.
    y : array-like, optional
        The target. With it, `fidelity` has the scores of the rules and of the model, the outputs of a function
        are read as its classes, and no rule is given if no column predicts it beyond chance. For survival
        it has the forms of `model2de`.
    max_rules : int
        The most rules, up to 100. There are fewer when more would not help.
    features : list of str, optional
        The columns that rules may test. By default, all.
    sample_weight : array-like, optional
        The weight of each row. Only their ratios matter.
    exposure : array-like, optional
        What the counts in `y` were counted over, if the model predicts their rate.
    random_state : int, RandomState or None
        Draws the rows that are held out, and the mixed copies of the others.

    Returns
    -------
    RuleModel

    Examples
    --------
    >>> import endopy
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> short = endopy.distill(RandomForestClassifier(30, random_state=0).fit(X, y), X, y, max_rules=5)
    >>> list(short.rules), bool(short.fidelity["agreement"] > 0.9)
    (['condition', 'len', 'support', 'amount'], True)
    """
    fitted = Predictor(model).model
    return RuleModel(fitted, max_rules, features=features, random_state=random_state).fit(
        X, y, sample_weight, exposure
    )
