"""Products with a large 0/1 matrix, eight cells to a table look-up."""

import numpy as np

from endopy._utils.jit import kernel

_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[None], axis=0).astype(np.float64)


class Packed:
    """Products with a 0/1 matrix of rows by inputs, held as bytes.

    Each byte of a line needs a table of 256 sums, so the lines run along the matrix's shorter side.
    """

    def __init__(self, bits: np.ndarray) -> None:
        self.wide = bits.shape[1] > bits.shape[0]
        self.length = min(bits.shape)
        self.lines = np.ascontiguousarray(np.packbits(bits.T if self.wide else bits, axis=1))

    def forward(self, weights: np.ndarray) -> np.ndarray:
        """`weights @ bits.T`."""
        return self._across(weights) if self.wide else self._along(weights)

    def backward(self, errors: np.ndarray) -> np.ndarray:
        """`errors @ bits`."""
        return self._along(errors) if self.wide else self._across(errors)

    def _along(self, values: np.ndarray) -> np.ndarray:
        padded = np.zeros((len(values), 8 * self.lines.shape[1]))
        padded[:, : self.length] = values
        tables = (padded.reshape(-1, 8) @ _BITS).reshape(len(values), -1, 256)
        sums = np.empty((len(values), len(self.lines)))
        _gather(self.lines, tables, sums)
        return sums

    def _across(self, values: np.ndarray) -> np.ndarray:
        tables = np.zeros((len(values), self.lines.shape[1], 256))
        _scatter(self.lines, values, tables)
        return (tables.reshape(-1, 256) @ _BITS.T).reshape(len(values), -1)[:, : self.length]


@kernel
def _gather(lines: np.ndarray, tables: np.ndarray, sums: np.ndarray) -> None:
    for unit in range(sums.shape[0]):
        for line in range(lines.shape[0]):
            total = 0.0
            for byte in range(lines.shape[1]):
                total += tables[unit, byte, lines[line, byte]]
            sums[unit, line] = total


@kernel
def _scatter(lines: np.ndarray, values: np.ndarray, tables: np.ndarray) -> None:
    for unit in range(values.shape[0]):
        for line in range(lines.shape[0]):
            value = values[unit, line]
            for byte in range(lines.shape[1]):
                tables[unit, byte, lines[line, byte]] += value
