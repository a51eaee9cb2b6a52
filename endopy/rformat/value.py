"""An R value in Python."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

NA_INTEGER = -(2**31)


@dataclass(eq=False, slots=True)
class RValue:
    """An R object with its attributes. R's NULL is None instead.

    Attributes
    ----------
    kind
        R's `typeof`: "logical", "integer", "double", "complex", "character", "raw", "list", "symbol",
        "language", "pairlist", and others whose content is not kept, such as "closure".
    value
        A flat array for numbers (int32 with `NA_INTEGER` for logical and integer), a list of str and None
        for text, bytes for raw, a list of values for lists and calls, a str for a symbol.
    attributes
        R's attributes by name.
    """

    kind: str
    value: Any = None
    attributes: dict[str, Any] = field(default_factory=dict)

    def strings(self, attribute: str) -> list[str]:
        """A text attribute such as "names", "class" or "levels"; empty if there is none."""
        found = self.attributes.get(attribute)
        return found.value if found is not None and found.kind == "character" else []

    def get(self, name: str) -> Any:
        """The element of a list called `name`, or None."""
        names = self.strings("names")
        return self.value[names.index(name)] if name in names else None

    def __getitem__(self, name: str) -> Any:
        found = self.get(name)
        if found is None:
            raise KeyError(name)
        return found

    def to_python(self) -> Any:
        """The nearest plain value.

        A data frame is a `DataFrame`, a factor a `Categorical`, a named list a dict, another list a list,
        and a vector or matrix an array. Logical and integer vectors that hold NA are float, with NaN.
        """
        classes = self.strings("class")
        if "factor" in classes:
            codes = np.where(self.value == NA_INTEGER, 0, self.value) - 1
            levels = self.strings("levels")
            known = [level for level in levels if level is not None]
            codes = np.append(pd.Index(known).get_indexer(levels), -1)[codes]
            return pd.Categorical.from_codes(codes, known, ordered="ordered" in classes)
        if self.kind in ("list", "pairlist"):
            items = [None if item is None else item.to_python() for item in self.value]
            names = self.strings("names")
            if "data.frame" in classes:
                frame = pd.DataFrame(dict(enumerate(items)), index=self.strings("row.names") or None)
                return frame.set_axis(names, axis=1)
            return dict(zip(names, items, strict=True)) if names else items
        if self.kind not in ("logical", "integer", "double", "complex", "character"):
            return self.value
        array = np.array(self.value, object if self.kind == "character" else None)
        if self.kind in ("logical", "integer") and (array == NA_INTEGER).any():
            array = np.where(array == NA_INTEGER, np.nan, array)
        elif self.kind == "logical":
            array = array.astype(bool)
        shape = self.attributes.get("dim")
        return array if shape is None else array.reshape(shape.value, order="F")
