"""The result: rules, their network, and what can be done with them."""

from __future__ import annotations

import html
import os
from collections.abc import Hashable
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from endopy._utils.arrays import offsets_of, ranges
from endopy._utils.errors import InputError
from endopy.result.content import Content
from endopy.rules.bits import unpack
from endopy.rules.variables import variable_values

if TYPE_CHECKING:
    import igraph
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_SHOWN = 5


class DecisionEnsemble:
    """Short rules and the network of their features, as `model2de` and `stability_selection` give them.

    Each table is a copy, so changing it changes nothing else.
    """

    def __init__(self, content: Content) -> None:
        self._content = content

    @property
    def rules(self) -> pd.DataFrame:
        """`condition`, `len`, `support`, `err`, `pred`, `gain`, `imp` and `n`, by falling `imp * n`.

        After stability selection the numbers are means over the `inN` resamples that selected the rule, and
        the columns that end in `_sd` give their spread.

        For counts, `pred` is the rate, and `rate_ratio` compares it with that of the other rows. For survival, `pred`
        is the rule's `events` over those expected if all rows were alike, and `hazard_ratio` is from Cox's model. A
        ratio has a 95% interval in the columns that end in `_low` and `_high`. These, `pred` and `support` then
        come from all rows.
        """
        return self._content.rules.copy()

    @property
    def nodes(self) -> pd.DataFrame:
        """`var`, `feature`, `level`, `importance` and `influence`, by falling importance."""
        return self._content.network.nodes.copy()

    @property
    def edges(self) -> pd.DataFrame:
        """`x`, `y`, `importance`, `influence` and `association_sign`, for the nodes that share a rule."""
        return self._content.network.edges.copy()

    @property
    def features(self) -> pd.DataFrame:
        """`feature` and `importance`, summed over its levels. A supported feature that is in no rule has 0."""
        return self._content.features.copy()

    @property
    def associations(self) -> pd.DataFrame:
        """For each feature of the table, the evidence that it goes with the target, its direction and its effect."""
        return self._content.associations.copy()

    @property
    def new_features(self) -> pd.DataFrame | None:
        """Which taxa joined which, if they were aggregated."""
        return _copy(self._content.network.new_features)

    @property
    def interactions(self) -> pd.DataFrame:
        """For each pair of features in the model's branches, the evidence that they interact."""
        return self._content.interactions.copy()

    @property
    def alphas(self) -> pd.DataFrame | None:
        """After stability selection, what other values of `alpha_error` would give."""
        return _copy(self._content.alphas)

    @property
    def settings(self) -> dict[str, Any]:
        """The options that made it."""
        return self._content.settings()

    @property
    def notes(self) -> list[str]:
        """What the user should know about this result, and what to try if it is empty."""
        return list(self._content.notes)

    @property
    def graph(self) -> igraph.Graph:
        """The network, with the columns of `nodes` and `edges` as attributes."""
        import igraph

        number = pd.Index(self.nodes["var"])
        ends = np.column_stack([number.get_indexer(self.edges[end]) for end in "xy"])
        vertices = self.nodes.rename(columns={"var": "name"}).to_dict("list")
        edges = self.edges.drop(columns=["x", "y"]).to_dict("list")
        return igraph.Graph(len(number), ends.tolist(), vertex_attrs=vertices, edge_attrs=edges)

    @property
    def task(self) -> str:
        """One of "classification", "regression" and "survival"."""
        return self._content.target.task

    @property
    def family(self) -> str:
        """What the tests take the target for: "binomial", "gaussian", "poisson", "gamma", "tweedie" or "cox"."""
        return self._content.target.family

    @property
    def class_pos(self) -> Hashable | None:
        """The class that the rules explain."""
        return self._content.target.class_pos

    @property
    def levels(self) -> pd.DataFrame:
        """`feature` and `level` in their order. A discretized level holds the values with `low < x <= high`."""
        ruleset = self._content.prepared.ruleset
        rows = [
            (
                factor.name,
                level.label,
                *(
                    level[2:]
                    if column == level.column and column not in self._content.table.levels
                    else (np.nan, np.nan)
                ),
            )
            for column, factor in sorted(ruleset.factors.items())
            for level in factor.levels
        ]
        return pd.DataFrame(rows, columns=["feature", "level", "low", "high"])

    @property
    def rule_variables(self) -> list[list[str]]:
        """For each row of `rules`, its nodes."""
        content = self._content
        variables, kept = content.prepared.variables, content.kept
        counts = np.diff(variables.starts)[kept.ids]
        names = content.node_names[variables.named[ranges(variables.starts[kept.ids], counts)]].tolist()
        nodes = set(content.network.nodes["var"])
        return [
            [name for name in dict.fromkeys(names[start:stop]) if name in nodes]
            for start, stop in pairwise(offsets_of(counts)[kept.offsets].tolist())
        ]

    def variable_values(self, var: str) -> np.ndarray:
        """A node's values on the rows of the data: 0 or 1 for a level.

        Parameters
        ----------
        var : str
            A name from the column `var` of `nodes`.

        Returns
        -------
        ndarray of shape (rows,)

        Examples
        --------
        >>> import endopy, numpy as np, pandas as pd
        >>> X = pd.DataFrame({"dose": np.arange(100), "age": np.arange(100) * 37 % 100})
        >>> y = (X.dose > 49) & (X.age > 29)
        >>> de = endopy.model2de(rules={"condition": ["X[,1]>49 & X[,2]>29"]}, data=X, target=y)
        >>> de.variable_values("age")[:3]
        array([ 0., 37., 74.])
        """
        variables = self._content.prepared.variables
        found = [*np.flatnonzero(variables.names == var), *np.flatnonzero(self._content.node_names == var)]
        if not found:
            raise InputError(
                f"{var!r} is no variable of this result. Take one from the column `var` of `nodes`."
            )
        return variable_values(self._content.prepared.ruleset, variables.all[found[0]])

    def matches(self, X: Any = None) -> pd.DataFrame:
        """Which rows pass which rules.

        Parameters
        ----------
        X : frame, array or sparse matrix, optional
            Rows with the training columns. By default, the training rows.

        Returns
        -------
        DataFrame
            Booleans, with a column for each rule, under its condition.

        Examples
        --------
        >>> import endopy, numpy as np, pandas as pd
        >>> X = pd.DataFrame({"dose": np.arange(100), "age": np.arange(100) * 37 % 100})
        >>> y = (X.dose > 49) & (X.age > 29)
        >>> de = endopy.model2de(rules={"condition": ["X[,1]>49 & X[,2]>29"]}, data=X, target=y)
        >>> de.matches(pd.DataFrame({"dose": [10, 90], "age": 50})).iloc[:, 0].tolist()
        [False, True]
        """
        bits, table = self._content.rule_bits(X)
        return pd.DataFrame(unpack(bits, table.n_rows).T, table.index, self.rules["condition"])

    def predict(self, X: Any) -> np.ndarray:
        """Combine the rules into a label or a number for each row.

        Each of the leading 500 rules adds an amount to the rows that pass it, or multiplies their rate or hazard. The
        amounts come from a ridge regression on the training rows, with their weights, and the sum is kept within the
        range seen there.

        Parameters
        ----------
        X : frame, array or sparse matrix
            Rows with the training columns.

        Returns
        -------
        ndarray of shape (rows,)
            For classes, `class_pos` where its probability is above a half, and elsewhere the other class, or
            `"not <class_pos>"` if there are several. For counts, the rate for one unit of exposure. For survival, the
            hazard relative to that of an average training row.

        Examples
        --------
        >>> import endopy, numpy as np, pandas as pd
        >>> X = pd.DataFrame({"dose": np.arange(100), "age": np.arange(100) * 37 % 100})
        >>> y = (X.dose > 49) & (X.age > 29)
        >>> de = endopy.model2de(rules={"condition": ["X[,1]>49 & X[,2]>29"]}, data=X, target=y)
        >>> de.predict(pd.DataFrame({"dose": [10, 90], "age": 50}))
        array([False,  True])
        """
        from endopy.result.prediction import predict

        return predict(self._content, X)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Combine the rules into the probability of `class_pos` for each row, as in `predict`.

        Parameters
        ----------
        X : frame, array or sparse matrix
            Rows with the training columns.

        Returns
        -------
        ndarray of shape (rows,)

        Examples
        --------
        >>> import endopy, numpy as np, pandas as pd
        >>> X = pd.DataFrame({"dose": np.arange(100), "age": np.arange(100) * 37 % 100})
        >>> y = (X.dose > 49) & (X.age > 29)
        >>> de = endopy.model2de(rules={"condition": ["X[,1]>49 & X[,2]>29"]}, data=X, target=y)
        >>> de.predict_proba(pd.DataFrame({"dose": [10, 90], "age": 50})).round()
        array([0., 1.])
        """
        from endopy.result.prediction import predict_proba

        return predict_proba(self._content, X)

    def validate(
        self,
        X: Any,
        y: Any,
        *,
        groups: Any = None,
        by: str = "rule",
        sample_weight: Any = None,
        exposure: Any = None,
    ) -> pd.DataFrame:
        """Check the rules on a second cohort, with the cuts and levels of the training data.

        A rule's effect is the mean of the target on the rows that pass it, less the mean on the others. A test's
        effect is the same among the rows that pass the rule's other tests. A rule replicates if its own effect
        and that of each of its tests do. For counts and survival, an effect is the log of the rate or hazard ratio.

        Parameters
        ----------
        X, y
            Rows that neither the model nor this result has seen, and their target.
        groups : array-like, optional
            For repeated samples, each row's subject.
        by : {"rule", "test"}
            One row for each of `rules`, or one for each of their tests.
        sample_weight, exposure : array-like, optional
            Those of the new rows, as in `model2de`. The training rows keep their own weights.

        Returns
        -------
        DataFrame
            The effects, old and new, with an interval, a q-value and a `verdict`. `unconfirmed` names a rule's
            tests that are not shown to add to it in these rows. Counts and survival also have the ratios themselves.

        Examples
        --------
        >>> import endopy, numpy as np, pandas as pd
        >>> X = pd.DataFrame({"dose": np.arange(100), "age": np.arange(100) * 37 % 100})
        >>> y = (X.dose > 49) & (X.age > 29)
        >>> de = endopy.model2de(rules={"condition": ["X[,1]>49 & X[,2]>29"]}, data=X, target=y)
        >>> new = X.assign(age=X.age[::-1].to_numpy())
        >>> de.validate(new, (new.dose > 49) & (new.age > 29))["verdict"][0]
        'replicates'
        """
        from endopy.result.validation import validate

        return validate(self._content, X, y, groups, by, sample_weight, exposure)

    def plot_features(self, **options: Any) -> Figure:
        """Draw importance and influence by feature.

        Parameters
        ----------
        **options
            Those of `endopy.plot_features`.

        Returns
        -------
        Figure

        Examples
        --------
        >>> import endopy, numpy as np, pandas as pd
        >>> X = pd.DataFrame({"dose": np.arange(100), "age": np.arange(100) * 37 % 100})
        >>> y = (X.dose > 49) & (X.age > 29)
        >>> de = endopy.model2de(rules={"condition": ["X[,1]>49 & X[,2]>29"]}, data=X, target=y)
        >>> figure = de.plot_features()
        """
        from endopy.plots.features import plot_features

        return plot_features(self, **options)

    def plot_associations(self, **options: Any) -> Figure:
        """Draw the data, effect and q-value of the leading features.

        Parameters
        ----------
        **options
            Those of `endopy.plot_associations`.

        Returns
        -------
        Figure

        Examples
        --------
        >>> import endopy, numpy as np, pandas as pd
        >>> X = pd.DataFrame({"dose": np.arange(100), "age": np.arange(100) * 37 % 100})
        >>> y = (X.dose > 49) & (X.age > 29)
        >>> de = endopy.model2de(rules={"condition": ["X[,1]>49 & X[,2]>29"]}, data=X, target=y)
        >>> figure = de.plot_associations(max_features=1)
        """
        from endopy.plots.associations import plot_associations

        return plot_associations(self, **options)

    def plot_network(self, **options: Any) -> Axes:
        """Draw the network.

        Parameters
        ----------
        **options
            Those of `endopy.plot_network`.

        Returns
        -------
        Axes

        Examples
        --------
        >>> import endopy, numpy as np, pandas as pd
        >>> X = pd.DataFrame({"dose": np.arange(100), "age": np.arange(100) * 37 % 100})
        >>> y = (X.dose > 49) & (X.age > 29)
        >>> de = endopy.model2de(rules={"condition": ["X[,1]>49 & X[,2]>29"]}, data=X, target=y)
        >>> ax = de.plot_network()
        """
        from endopy.plots.network import plot_network

        return plot_network(self, **options)

    def plot_interaction(self, x: str, y: str, **options: Any) -> Axes:
        """Draw the mean target along one feature, with a line for each level of another.

        Parameters
        ----------
        x, y : str
            Two features, as in a row of `interactions`. `x` runs along the axis.
        **options
            `ax`, to draw on it.

        Returns
        -------
        Axes

        Examples
        --------
        >>> import endopy, numpy as np, pandas as pd
        >>> X = pd.DataFrame({"dose": np.arange(100), "age": np.arange(100) * 37 % 100})
        >>> y = (X.dose > 49) & (X.age > 29)
        >>> de = endopy.model2de(rules={"condition": ["X[,1]>49 & X[,2]>29"]}, data=X, target=y)
        >>> de.plot_interaction("dose", "age").get_xlabel()
        'dose'
        """
        from endopy.plots.interaction import plot_interaction

        return plot_interaction(self, x, y, **options)

    def plot_survival(self, rules: Any = None, **options: Any) -> Figure:
        """Draw the Kaplan-Meier curves of the rows inside and outside each rule.

        Parameters
        ----------
        rules : int, str or a list of them, optional
            Positions in `rules`, or conditions. By default the first four.
        **options
            Those of `endopy.plot_survival`.

        Returns
        -------
        Figure

        Examples
        --------
        >>> import endopy, numpy as np, pandas as pd
        >>> X = pd.DataFrame({"dose": np.arange(100)})
        >>> y = pd.DataFrame({"days": 200 - X.dose, "relapse": X.dose % 4 > 0})
        >>> figure = endopy.model2de(rules={"condition": ["X[,1]>49"]}, data=X, target=y).plot_survival(0)
        """
        from endopy.plots.survival import plot_survival

        return plot_survival(self, rules, **options)

    def report(self, path: str | os.PathLike[str], **context: Any) -> Any:
        """Write one HTML file that works offline.

        Parameters
        ----------
        path
            The file.
        **context
            The options of `endopy.report.write_report`, such as `title`.

        Returns
        -------
        Path
            The file that was written.

        Examples
        --------
        >>> import endopy, numpy as np, pandas as pd
        >>> X = pd.DataFrame({"dose": np.arange(100), "age": np.arange(100) * 37 % 100})
        >>> y = (X.dose > 49) & (X.age > 29)
        >>> de = endopy.model2de(rules={"condition": ["X[,1]>49 & X[,2]>29"]}, data=X, target=y)
        >>> _ = de.report("report.html", title="Dose and age")
        """
        from endopy.report import write_report

        return write_report(self, path, **context)

    def to_endor(self) -> dict[str, pd.DataFrame]:
        """The tables of each step that ran, under endoR's names and in its notation.

        Returns
        -------
        dict of DataFrame

        Examples
        --------
        >>> import endopy, numpy as np, pandas as pd
        >>> X = pd.DataFrame({"dose": np.arange(100), "age": np.arange(100) * 37 % 100})
        >>> y = (X.dose > 49) & (X.age > 29)
        >>> de = endopy.model2de(rules={"condition": ["X[,1]>49 & X[,2]>29"]}, data=X, target=y)
        >>> list(de.to_endor()["nodes"])
        ['var', 'importance', 'influence']
        """
        from endopy.result.endor_tables import endor_tables

        return endor_tables(self._content)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the result, with its data, to a file that `endopy.load` reads.

        Parameters
        ----------
        path
            The file. It is written whole, or left as it was.

        Examples
        --------
        >>> import endopy, numpy as np, pandas as pd
        >>> X = pd.DataFrame({"dose": np.arange(100), "age": np.arange(100) * 37 % 100})
        >>> y = (X.dose > 49) & (X.age > 29)
        >>> de = endopy.model2de(rules={"condition": ["X[,1]>49 & X[,2]>29"]}, data=X, target=y)
        >>> de.save("result.endopy")
        >>> endopy.load("result.endopy").rules.equals(de.rules)
        True
        """
        from endopy.result.saved import save

        save(self._content, path)

    def __repr__(self) -> str:
        ratio = self._content.target.ratio
        shown = ["pred", ratio, f"{ratio}_low", f"{ratio}_high"] if ratio else ["pred"]
        best = self._content.leading_rules(_SHOWN)[["condition", "support", *shown, "imp", "n"]]
        best = best.rename(columns={f"{ratio}_low": "low", f"{ratio}_high": "high"})
        table = [best.to_string(index=False, float_format="{:.3g}".format)] if len(best) else []
        return "\n".join([self._headline(), *table, *self.notes])

    def _repr_html_(self) -> str:
        tables = {
            "rules": self._content.leading_rules(_SHOWN),
            "features": self.features,
            "edges": self.edges,
        }
        parts = [f"<p><b>{html.escape(self._headline())}</b></p>"]
        parts += [f"<p>{html.escape(note)}</p>" for note in self.notes]
        for name, table in tables.items():
            if len(table):
                with pd.option_context("display.max_colwidth", None):
                    parts += [
                        f"<p>Leading {name}</p>",
                        table.head(_SHOWN).to_html(index=False, float_format="{:.3g}".format),
                    ]
        return "\n".join(parts)

    def _headline(self) -> str:
        target = self._content.target
        what = target.name if target.regression else f"{target.name} = {self.class_pos}"
        if target.times is not None or target.exposure is not None:
            what = f"the {'rate' if target.times is None else 'hazard'} of {what}"
        stable = f" stable in {self.settings['times']} resamples" if self._content.options.resampled else ""
        sizes = (
            f"{self._content.kept.size:,} rules{stable}, {len(self.nodes):,} nodes, {len(self.edges):,} edges"
        )
        return f"DecisionEnsemble for {what}, on {self._content.table.n_rows:,} rows: {sizes}"


def _copy(table: pd.DataFrame | None) -> pd.DataFrame | None:
    return None if table is None else table.copy()


class ClassEnsembles(dict[Hashable, DecisionEnsemble]):
    """A `DecisionEnsemble` for each class, by label."""

    def plot_features(self, **options: Any) -> Figure:
        """Draw the classes side by side.

        Parameters
        ----------
        **options
            Those of `endopy.plot_classes`.

        Returns
        -------
        Figure

        Examples
        --------
        >>> import endopy, numpy as np, pandas as pd
        >>> X = pd.DataFrame({"dose": np.arange(90)})
        >>> y = (X.dose // 30).astype(str)
        >>> classes = endopy.model2de_classes(rules={"condition": ["X[,1]>29"]}, data=X, target=y)
        >>> figure = classes.plot_features()
        """
        from endopy.plots.classes import plot_classes

        return plot_classes(self, **options)

    def report(self, path: str | os.PathLike[str], **context: Any) -> Any:
        """Write one HTML file for all classes.

        Parameters
        ----------
        path
            The file.
        **context
            The options of `endopy.report.write_report`, such as `title`.

        Returns
        -------
        Path
            The file that was written.

        Examples
        --------
        >>> import endopy, numpy as np, pandas as pd
        >>> X = pd.DataFrame({"dose": np.arange(90)})
        >>> y = (X.dose // 30).astype(str)
        >>> classes = endopy.model2de_classes(rules={"condition": ["X[,1]>29"]}, data=X, target=y)
        >>> _ = classes.report("classes.html")
        """
        from endopy.report import write_report

        return write_report(self, path, **context)

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self.values()))
