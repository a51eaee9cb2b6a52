"""`.aln` files: a trained network as versioned JSON."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from endopy._utils.atomic import replacing
from endopy._utils.phrases import quoted
from endopy.neural.aln.adl import parse_adl
from endopy.neural.aln.definition import Definition
from endopy.neural.aln.expression import restricted, spelled
from endopy.neural.aln.surface import Network, Pieces, Variables
from endopy.neural.aln.syntax import Fault, read_text, reading
from endopy.neural.aln.training import Trained

FORMAT, VERSION = "endopy.aln", 1


def save(trained: Trained, path: str | os.PathLike[str]) -> None:
    """Write one line for each variable and each piece."""
    definition, network = trained.definition, trained.network
    variables = network.variables
    head = {"format": FORMAT, "version": VERSION, "definition": definition.as_adl()}
    head |= {"tree": spelled(network.tree), "named": variables.named}
    head |= {"rms": trained.rms, "epochs": trained.epochs}
    if variables.indicators:
        head["indicators"] = dict(variables.indicators)
    tables: dict[str, dict[str, Any]] = {
        "variables": {
            "name": variables.names,
            "min": variables.low,
            "max": variables.high,
            "epsilon": network.epsilons,
        },
        "pieces": {
            "number": definition.numbers,
            "rows": trained.rows,
            "height": network.pieces.heights,
            "slopes": network.pieces.slopes,
            "centres": network.pieces.centres,
            "spreads": trained.spreads,
        },
    }
    fields = [f' "{key}": {json.dumps(value)}' for key, value in head.items()]
    for key, table in tables.items():
        rows = (dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True))
        lines = ",\n".join(f"  {json.dumps(row, default=lambda value: value.tolist())}" for row in rows)
        fields.append(f' "{key}": [\n{lines}\n ]')
    with replacing(path) as file:
        file.write(("{\n" + ",\n".join(fields) + "\n}\n").encode())


class _Record(dict):
    """A JSON object that checks its fields as they are taken. `place` says which one it is."""

    place = ""

    def fault(self, key: str, cause: str) -> Fault:
        return Fault(None, f'{self.place}"{key}" {cause}.')

    def string(self, key: str) -> str:
        if not isinstance(self.get(key), str):
            raise self.fault(key, "must be text")
        return self[key]

    def number(self, key: str) -> float:
        if not isinstance(self.get(key), float) or not np.isfinite(self[key]):
            raise self.fault(key, "must be a finite number")
        return self[key]

    def count(self, key: str) -> int:
        if not (0 <= self.number(key) < 2**53 and self[key].is_integer()):
            raise self.fault(key, "must be a whole number of at least 0")
        return int(self[key])

    def list_of(self, key: str, kind: type, length: int | None = None) -> list[Any]:
        items = self.get(key)
        if not isinstance(items, list) or not items or not all(isinstance(item, kind) for item in items):
            raise self.fault(key, f"must be a list of {'numbers' if kind is float else 'objects'}")
        if length not in (None, len(items)):
            raise self.fault(key, f"must have {length} entries, not {len(items)}")
        if kind is float and not np.isfinite(items).all():
            raise self.fault(key, "must hold finite numbers")
        return items

    def records(self, key: str, length: int | None = None) -> list["_Record"]:
        records = self.list_of(key, _Record, length)
        for number, record in enumerate(records):
            record.place = f"in {key}[{number}], "
        return records


def _document(text: str) -> _Record:
    try:
        document = json.loads(text, object_hook=_Record, parse_int=float)
    except RecursionError:
        raise Fault(None, "brackets are nested too deep.") from None
    except json.JSONDecodeError as error:
        raise Fault(error.lineno, f"this is not valid JSON, as an .aln file must be ({error.msg}).") from None
    if not isinstance(document, _Record) or document.get("format") != FORMAT:
        raise Fault(None, f'this is not an .aln file: it lacks "format": "{FORMAT}".')
    if (version := document.count("version")) != VERSION:
        raise document.fault("version", f"is {version}, and this endopy reads {VERSION}. Upgrade endopy")
    return document


def _definition(document: _Record, pieces: list[_Record]) -> Definition:
    """The definition, less the pieces that training dropped."""
    text = document.string("definition")
    try:
        definition, *others = parse_adl(text).values()
    except Fault as fault:
        raise document.fault("definition", f"is not valid ADL: {fault.cause.rstrip('.')}") from None
    if others:
        raise document.fault("definition", "must define one ALN only")
    numbers = [piece.count("number") for piece in pieces]
    for piece, before, number in zip(pieces, [-1, *numbers], numbers, strict=False):
        if not before < number < len(definition.numbers):
            raise piece.fault("number", f"must rise from piece to piece, below {len(definition.numbers)}")
    definition, _ = definition.reduced_to(restricted(definition.tree, set(numbers)))
    if document.string("tree") != spelled(definition.tree):
        raise document.fault("tree", f"must be {quoted(spelled(definition.tree))}, as the definition says")
    return definition


def _variables(document: _Record, definition: Definition) -> tuple[Variables, np.ndarray]:
    if not isinstance(document.get("named"), bool):
        raise document.fault("named", "must be true or false")
    records = document.records("variables", definition.n_variables)
    names: dict[str, None] = {}
    for record in records:
        if record.string("name") in names:
            raise record.fault("name", "is repeated")
        names[record["name"]] = None
        if record.number("min") >= record.number("max"):
            raise record.fault("min", 'must be below "max"')
        if record.number("epsilon") <= 0:
            raise record.fault("epsilon", "must be above 0")
    low, high, epsilons = (np.array([record[key] for record in records]) for key in ("min", "max", "epsilon"))
    indicators = document.get("indicators", {})
    if not isinstance(indicators, dict) or not all(
        name in names
        and isinstance(pair, list)
        and list(map(type, pair)) == [str, str]
        and pair[0] not in names
        for name, pair in indicators.items()
    ):
        raise document.fault("indicators", "must give a column and a label for each variable that it names")
    pairs = {name: (column, label) for name, (column, label) in indicators.items()}
    return Variables(tuple(names), low, high, definition.output, document["named"], pairs), epsilons


def load(path: str | os.PathLike[str]) -> Trained:
    """Read and check an `.aln` file."""
    with reading(path):
        document = _document(read_text(Path(path)))
        records = document.records("pieces")
        definition = _definition(document, records)
        variables, epsilons = _variables(document, definition)
        slopes, centres, spreads = (
            np.array([record.list_of(key, float, len(variables.inputs)) for record in records])
            for key in ("slopes", "centres", "spreads")
        )
        for record, own, scope in zip(records, slopes, definition.scopes, strict=True):
            wmin, wmax = definition.settings(scope)[3:, variables.inputs]
            if (own < wmin).any() or (own > wmax).any():
                raise record.fault("slopes", "must be within the slope bounds of the definition")
        pieces = Pieces(slopes, centres, np.array([record.number("height") for record in records]))
        rows = np.array([record.count("rows") for record in records])
        network = Network(variables, epsilons, definition.tree, pieces)
        return Trained(definition, network, spreads, rows, document.number("rms"), document.count("epochs"))
