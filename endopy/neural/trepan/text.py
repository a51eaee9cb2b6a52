"""A tree as text and as a Graphviz graph, and its growth as a table."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, cast

import numpy as np

from endopy.data.table import Table
from endopy.neural.mofn import Term, negate
from endopy.neural.trepan.tree import Node, Tree
from endopy.rules.literal import Literal


def _number(value: float) -> str:
    """Six decimals, as in the original, unless they would hide the digits that matter."""
    return f"{value:f}" if value == 0 or 0.01 <= abs(value) < 1e15 else f"{value:.6g}"


def label_text(label: Hashable) -> str:
    return str(label).lower() if isinstance(label, bool) else str(label)


def _comparison(literal: Literal, table: Table) -> str:
    return f"{table.names[literal.column]} {literal.op} {_number(cast(float, literal.value))}"


def _equality(literal: Literal, table: Table, sign: str) -> str:
    (label,) = cast(frozenset[Hashable], literal.value)
    if isinstance(label, bool) and sign == " != ":
        label, sign = not label, " = "
    return f"{table.names[literal.column]}{sign}{label_text(label)}"


def branch_text(term: Term, table: Table) -> str:
    """`a = v`, `a > 0.500000` or `NOT 2 of {a=v, b <= 0.500000, c=true}`."""
    if len(term.literals) > 1:
        parts = [
            _equality(each, table, "=") if each.op == "in" else _comparison(each, table)
            for each in term.literals
        ]
        return f"{'NOT ' * term.negated}{term.m} of {{{', '.join(parts)}}}"
    (literal,) = term.literals
    if literal.op == "in":
        return _equality(literal, table, " != " if term.negated else " = ")
    return _comparison(negate(literal, table) if term.negated else literal, table)


def is_binary(tree: Tree, node: Node) -> bool:
    """Whether the node's branches are true and false, as opposed to the values of a column."""
    return tree.nodes[node.children[-1]].path[-1].negated


def edge_texts(tree: Tree, node: Node) -> list[str]:
    """What to write on the branches below `node`."""
    if is_binary(tree, node):
        return ["true", "false"]
    return [
        label_text(label) for label in tree.columns.levels[tree.children(node)[0].path[-1].literals[0].column]
    ]


def _leaf_text(tree: Tree, node: Node) -> str:
    examples = ", ".join(f"{weight:.1f}" for weight in node.examples)
    queries = ", ".join(f"{count:.0f}" for count in node.queries)
    return f"{label_text(tree.classes[node.label])}   [{examples}]  [{queries}]"


def tree_text(tree: Tree) -> str:
    """One line a branch. A leaf adds its class, and its examples and queries by the oracle's class."""
    lines = ["Induced decision tree:", "-" * 22, ""]
    for node in tree.walk():
        parts = [
            f"{'|   ' * (len(node.path) - 1)}{branch_text(term, tree.columns)}:" for term in node.path[-1:]
        ]
        if not node.children:
            parts.append(_leaf_text(tree, node))
        if parts:
            lines.append(" ".join(parts))
    return "\n".join(lines) + "\n"


def _quoted(text: str) -> str:
    escapes = {"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n", "\r": "\\n"}
    return f'"{text.translate(str.maketrans(escapes))}"'


def dot_text(tree: Tree) -> str:
    """Tests in boxes, labelled with their first branch, and leaves labelled with their class."""
    lines = []
    for i, node in enumerate(tree.nodes):
        if not node.children:
            lines.append(f"{i} [label={_quoted(label_text(tree.classes[node.label]))}];")
            continue
        test = branch_text(tree.children(node)[0].path[-1], tree.columns)
        lines.append(f"{i} [shape=box, label={_quoted(test)}];")
        for child, text in zip(node.children, edge_texts(tree, node), strict=True):
            lines.append(f"{i} -> {child} [label={_quoted(text)}];")
    return "digraph tree {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def history_text(history: Sequence[Mapping[str, Any]]) -> str:
    """Tab-separated, with one row a size."""

    def cell(value: Any) -> str:
        if isinstance(value, bool):
            return "*" * value
        return f"{value:f}" if isinstance(value, float) else str(value)

    rows = [[*history[0], "last gain", "changed"], *(map(cell, record.values()) for record in history)]
    return "".join("\t".join(row) + "\n" for row in rows)


def report_text(title: str, names: tuple[str, str], matrix: np.ndarray) -> str:
    """A confusion matrix with totals, and the share that agrees. `names` head its rows and columns."""
    agree, total = matrix.trace(), matrix.sum()
    matrix = np.vstack([matrix, matrix.sum(axis=0)])
    heads = [*range(1, len(matrix)), "Total"]
    rows = [[names[0], *heads], *([head, *row, row.sum()] for head, row in zip(heads, matrix, strict=True))]
    width = max(7, len(str(total)) + 2)
    lines = [f"{head:>9}" + "".join(f"{cell:>{width}}" for cell in cells) for head, *cells in rows]
    return "\n".join(
        [f"{names[1]:>{9 + width}}", *lines, "", f"{title}: {agree}/{total} = {agree / total:.3f}\n\n"]
    )
