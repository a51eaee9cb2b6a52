"""Products with a large 0/1 matrix, eight inputs to a table look-up."""

import numpy as np

from endopy._jit import kernel

_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[None], axis=0).astype(np.float64)


class Packed:
    """Products with a 0/1 matrix of rows by inputs, which is held as bytes."""

    def __init__(self, bits: np.ndarray) -> None:
        self.n_inputs = bits.shape[1]
        self.bytes = np.ascontiguousarray(np.packbits(bits, axis=1))

    def forward(self, weights: np.ndarray) -> np.ndarray:
        """`weights @ bits.T`."""
        padded = np.zeros((len(weights), 8 * self.bytes.shape[1]))
        padded[:, : self.n_inputs] = weights
        tables = (padded.reshape(-1, 8) @ _BITS).reshape(len(weights), -1, 256)
        sums = np.empty((len(weights), len(self.bytes)))
        _gather(self.bytes, tables, sums)
        return sums

    def backward(self, errors: np.ndarray) -> np.ndarray:
        """`errors @ bits`."""
        tables = np.zeros((len(errors), self.bytes.shape[1], 256))
        _scatter(self.bytes, errors, tables)
        return (tables.reshape(-1, 256) @ _BITS.T).reshape(len(errors), -1)[:, : self.n_inputs]


@kernel
def _gather(packed: np.ndarray, tables: np.ndarray, sums: np.ndarray) -> None:
    for unit in range(sums.shape[0]):
        for row in range(packed.shape[0]):
            total = 0.0
            for byte in range(packed.shape[1]):
                total += tables[unit, byte, packed[row, byte]]
            sums[unit, row] = total


@kernel
def _scatter(packed: np.ndarray, errors: np.ndarray, tables: np.ndarray) -> None:
    for unit in range(errors.shape[0]):
        for row in range(packed.shape[0]):
            error = errors[unit, row]
            for byte in range(packed.shape[1]):
                tables[unit, byte, packed[row, byte]] += error
