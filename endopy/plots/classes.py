"""The results of several classes side by side."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from typing import TYPE_CHECKING

from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.typing import ColorType

from endopy._utils.errors import InputError, InputTypeError
from endopy.method.keywords import names_its_options
from endopy.plots.features import draw_features
from endopy.plots.sheet import Sheet
from endopy.plots.style import HIGH, LABEL_LENGTH, LOW, MID, check_result, shorten

if TYPE_CHECKING:
    from endopy.result.ensemble import DecisionEnsemble


@names_its_options
def plot_classes(
    results: Mapping[Hashable, DecisionEnsemble],
    *,
    levels_order: Iterable[object] | None = None,
    colour_low: ColorType = LOW,
    colour_mid: ColorType = MID,
    colour_high: ColorType = HIGH,
    max_features: int | None = 15,
    label_length: int | None = LABEL_LENGTH,
    title: str | None = None,
    ax: Axes | None = None,
    fig: Figure | SubFigure | None = None,
    fit: bool = False,
) -> Figure:
    """Draw importance and influence for each class, on the same rows and the same scales.

    Parameters
    ----------
    results
        Each class's result, by label.
    max_features
        Show at most this many, taking each class's most important in turn; None for all.
    levels_order, colour_low, colour_mid, colour_high, label_length, title, ax, fig, fit
        As in `plot_features`.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import endopy
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> results = endopy.model2de_classes(RandomForestClassifier(5, random_state=0).fit(X, y), "rf", X, y)
    >>> endopy.plot_classes(results).axes[0].get_title()
    'Features that explain each class of target'
    """
    if not isinstance(results, Mapping):
        raise InputTypeError(f"results must map each class to its result; got {type(results).__name__}.")
    if not results:
        raise InputError("results holds no class. Give each class's result by its label.")
    ensembles = list(results.values())
    for de in ensembles:
        check_result(de)
    if title is None:
        title = f"Features that explain each class of {shorten([ensembles[0]._content.target.name])[0]}"
    colours = (colour_low, colour_mid, colour_high)
    headings = shorten((label if isinstance(label, str) else f"Class {label}" for label in results), 30)
    return draw_features(
        Sheet(ax, fig, fit), ensembles, headings, title, levels_order, colours, max_features, label_length
    )[0]
