"""How good and how short a rule list is."""

from collections.abc import Hashable
from dataclasses import dataclass


@dataclass(frozen=True)
class Report:
    """The measures of a rule list on one set of rows. Print it for a table.

    Attributes
    ----------
    n_training_rows, n_rows : int
        The rows that the rules were made from, and those measured here.
    class_accuracy : dict
        For each class among these rows, the share of its rows that the rules get right.
    accuracy : float
    fidelity : float
        The share of rows on which the rules agree with the pruned network.
    n_rules : int
        Without the default.
    conditions_per_rule, literals_per_rule : float
        An m-of-n term is one condition of n literals.

    Examples
    --------
    >>> from endopy.neural import Rebc
    >>> X, y = [[0], [1], [2], [3]] * 5, ["low", "low", "high", "high"] * 5
    >>> model = Rebc(n_init=1, random_state=0).fit(X, y)
    >>> model.report().n_rules
    1
    """

    n_training_rows: int
    n_rows: int
    class_accuracy: dict[Hashable, float]
    accuracy: float
    fidelity: float
    n_rules: int
    conditions_per_rule: float
    literals_per_rule: float

    def __str__(self) -> str:
        lines = [
            ("Training rows", f"{self.n_training_rows:,}"),
            ("Rows measured", f"{self.n_rows:,}"),
            ("Accuracy", f"{self.accuracy:.3f}"),
            *((f"  on class {label}", f"{share:.3f}") for label, share in self.class_accuracy.items()),
            ("Fidelity to the network", f"{self.fidelity:.3f}"),
            ("Rules", str(self.n_rules)),
            ("Conditions per rule", f"{self.conditions_per_rule:.1f}"),
            ("Literals per rule", f"{self.literals_per_rule:.1f}"),
        ]
        width = max(len(name) for name, _ in lines)
        return "\n".join(f"{name:<{width}}  {value:>7}" for name, value in lines)
