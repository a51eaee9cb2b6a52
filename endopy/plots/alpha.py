"""What the choice of `alpha_error` does to a stable result."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from endopy.method.keywords import names_its_options
from endopy.plots import style
from endopy.plots.style import HIGH, INK, LOW, MUTED, NOTE_SIZE, TEXT_SIZE, TITLE_SIZE


@names_its_options
def plot_alpha(
    table: pd.DataFrame,
    *,
    ax: Axes | None = None,
    chosen: float | None = None,
    n_rows: int | None = None,
    title: str = "Stable rules, and the samples they cover",
) -> Axes:
    """Draw the number of stable rules, and of the rows they cover, against alpha.

    Parameters
    ----------
    table
        What `evaluate_alpha` returned: `alpha`, `n_dec` and `n_samp`.
    ax
        Where to draw. By default, a new figure.
    chosen
        An alpha to mark.
    n_rows
        The number of rows in the data, marked as the most that can be covered. By default,
        `table.attrs["n_rows"]` if it is there.
    title
        The title.

    Returns
    -------
    Axes
        The one with the rules. The rows are on its twin.

    Examples
    --------
    >>> table = pd.DataFrame({"alpha": [1, 5, 10], "n_dec": [16, 25, 39], "n_samp": [120, 128, 130]})
    >>> plot_alpha(table, chosen=5).get_ylabel()
    'Stable rules'
    """
    style.check_table("table", table, ("alpha", "n_dec", "n_samp"), "evaluate_alpha")
    n_rows = table.attrs.get("n_rows") if n_rows is None else n_rows
    ax = ax or style.new_figure(5.6, 3.5).add_subplot()
    ax.set_title(style.plain(title), size=TITLE_SIZE, color=INK)
    if table.empty:
        style.advise(ax, "There is no alpha to show.", ["Give evaluate_alpha at least one."])
        return ax

    table = table.sort_values("alpha")
    twin = ax.twinx()
    lines = [
        *ax.plot(table["alpha"], table["n_dec"], "o-", color=HIGH, label="Rules (left)", clip_on=False),
        *twin.plot(table["alpha"], table["n_samp"], "s--", color=LOW, label="Samples (right)", clip_on=False),
    ]
    if n_rows:
        lines.append(twin.axhline(n_rows, color=LOW, linestyle=":", label=f"All {n_rows:,} samples"))
    if chosen is not None:
        lines.append(ax.axvline(chosen, color=MUTED, linewidth=0.8, zorder=1, label=f"Chosen: {chosen:g}"))
    # The rules take the lower part of the height, so that the two curves seldom cross.
    _count_axis(ax, "Stable rules", 1.5 * table["n_dec"].max())
    _count_axis(twin, "Samples covered", 1.06 * max(n_rows or 0, table["n_samp"].max()))
    twin.spines["right"].set(visible=True, color=MUTED, linewidth=0.8)
    ax.set_xlabel("alpha (expected number of false rules)", size=TEXT_SIZE, color=INK)
    twin.legend(handles=lines, loc="lower right", fontsize=NOTE_SIZE, edgecolor="none")
    return ax


def _count_axis(ax: Axes, name: str, top: float) -> None:
    style.tidy(ax)
    ax.set_ylim(0, max(top, 1))
    ax.yaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    ax.set_ylabel(name, size=TEXT_SIZE, color=INK)
