"""A card as tables and as text."""

import html
import textwrap

import numpy as np
import pandas as pd

from endopy._utils.phrases import counted
from endopy.distillation.card import Card
from endopy.models.objectives import SURVIVAL

BASELINE = "baseline"
_WIDTH = 100


def unit(card: Card) -> str:
    """What the amounts add up to."""
    of = f" of {card.target}" if card.target else ""
    if card.family in SURVIVAL:
        return (
            f"log of the relative hazard{of}"
            if card.family == "cox"
            else f"risk{of}, as minus the log of its time"
        )
    if card.power:
        return f"log of the predicted {card.target or 'mean'}"
    if not card.classes:
        return f"predicted {card.target}" if card.target else "prediction"
    if len(card.classes) > 2:
        return f"score of each class{of}"
    return f"log-odds of {f'{card.target} =' if card.target else 'class'} {card.classes[1]}"


def rule_table(card: Card) -> pd.DataFrame:
    amounts = card.amounts[1:]
    favoured = amounts.argmax(axis=1)
    table = pd.DataFrame(
        {
            "condition": pd.Series(card.conditions(), dtype=object),
            "len": card.ruleset.rules.lengths,
            "support": card.support,
            "amount": amounts[np.arange(len(amounts)), favoured],
        }
    )
    if card.power or card.family == "cox":
        table["rate_ratio" if card.power else "hazard_ratio"] = np.exp(table["amount"])
    if len(card.classes) > 2:
        table["class"] = [card.classes[i] for i in favoured]
        table[[f"amount_{label}" for label in card.classes]] = amounts
    return table


def explanation(card: Card, holds: np.ndarray, labels: pd.Index) -> pd.DataFrame:
    """For each row, the baseline and the rules that hold."""
    row, line = np.nonzero(np.column_stack([np.ones(len(holds), bool), holds]))
    shown = card.margin(holds).argmax(axis=1)[row]
    totals = pd.DataFrame(card.amounts[line]).groupby(row).cumsum().to_numpy()
    table = pd.DataFrame(
        {
            "row": labels.to_flat_index()[row],
            "condition": np.array([BASELINE, *card.conditions()], object)[line],
            "amount": card.amounts[line, shown],
            "total": totals[np.arange(len(row)), shown],
        }
    )
    if card.power:
        table["prediction"] = card.predictions(totals)[:, 0]
    if card.classes:
        table["probability"] = card.predictions(totals)[np.arange(len(row)), shown + (len(card.classes) == 2)]
    if len(card.classes) > 2:
        table["class"] = [card.classes[i] for i in shown]
        table[[f"amount_{label}" for label in card.classes]] = card.amounts[line]
    return table


def as_text(card: Card) -> str:
    header, *lines = _cells(card)
    widths = [max(map(len, column)) for column in zip(header, *lines, strict=True)]
    table = ["  ".join([*map(str.rjust, line[:-1], widths), line[-1]]) for line in [header, *lines]]
    closing = [textwrap.fill(sentence, _WIDTH) for sentence in _closing(card)]
    return "\n".join(
        [textwrap.fill(_opening(card), _WIDTH, break_on_hyphens=False), "", *table, "", *closing]
    )


def as_html(card: Card) -> str:
    header, *lines = _cells(card)
    table = pd.DataFrame(lines, columns=header).to_html(index=False, border=0)
    opening, *closing = (f"<p>{html.escape(text)}</p>" for text in [_opening(card), *_closing(card)])
    return "".join([opening, table, *closing])


def _opening(card: Card) -> str:
    source = card.source.replace("The function", "a function")
    return (
        f"{counted(card.n_rules, 'rule')} in place of {source}. "
        f"The baseline and the rules that hold add up to the {unit(card)}."
    )


def _cells(card: Card) -> list[list[str]]:
    """The header and the lines of the scorecard, with three digits in the largest amount of a rule."""
    size = np.abs(card.amounts[1:] if card.n_rules else card.amounts).max() or 1.0
    form = f"+,.{max(0, 2 - int(np.floor(np.log10(size))))}f" if 1e-4 <= size < 1e9 else "+.3g"
    names = list(map(str, card.classes)) if len(card.classes) > 2 else ["amount"]
    lines = zip(card.amounts.tolist(), [1.0, *card.support], [BASELINE, *card.conditions()], strict=True)
    return [
        [*names, "support", "condition"],
        *(
            [*(format(amount, form) for amount in amounts), f"{share:.{int(share < 0.01)}%}", condition]
            for amounts, share, condition in lines
        ),
    ]


def _closing(card: Card) -> list[str]:
    measures = card.fidelity
    agreement = f", and {measures['agreement']:.0%} get the same class" if card.classes else ""
    sentences = [
        f"Fidelity to the model, on {measures['rows']:,.0f} rows that the selection did not see: "
        f"R² = {measures['r2']:.2f}{agreement}."
    ]
    for key, name in (("auc", "AUC"), ("r2", "R²"), ("concordance", "Concordance")):
        if f"rules_{key}" in measures:
            rules, model = measures[f"rules_{key}"], measures[f"model_{key}"]
            sentences.append(
                f"{name} against y on those rows: {rules:.2f} for the rules, {model:.2f} for the model."
            )
    return [*sentences, *card.notes]
