"""A design matrix that gains and loses columns without being copied."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

# Blocks of up to this many numbers are cheaper to copy than to keep apart; tuned.
_SMALL_BLOCK = 1 << 17
# A matrix is gathered anew when it has this many blocks, or only this share of them is in use; tuned.
_MOST_BLOCKS, _LEAST_USED = 12, 0.6
# Rows whose terms fit in the processor's cache.
_CHUNK = 1024


@dataclass(frozen=True, eq=False)
class Columns:
    """Terms by rows: those at `slots` among the stacked `blocks`, which many fits share."""

    blocks: tuple[np.ndarray, ...]
    slots: np.ndarray

    @classmethod
    def of(cls, matrix: np.ndarray) -> "Columns":
        return cls((matrix,), np.arange(len(matrix)))

    @cached_property
    def dense(self) -> np.ndarray:
        if len(self.blocks) == 1 and np.array_equal(self.slots, np.arange(self._height)):
            return self.blocks[0]
        rows = [row for block in self.blocks for row in block]
        return np.array([rows[slot] for slot in self.slots.tolist()])

    @cached_property
    def _height(self) -> int:
        return sum(map(len, self.blocks))

    def plus(self, block: np.ndarray) -> "Columns":
        scattered = len(self.blocks) >= _MOST_BLOCKS or len(self.slots) < _LEAST_USED * self._height
        own = Columns.of(self.dense) if scattered else self
        *first, last = own.blocks
        tail = [np.concatenate([last, block])] if last.size <= _SMALL_BLOCK else [last, block]
        return Columns((*first, *tail), np.concatenate([own.slots, own._height + np.arange(len(block))]))

    def take(self, keep: list[int]) -> "Columns":
        return Columns(self.blocks, self.slots[keep])

    def among(self, rows: np.ndarray) -> np.ndarray:
        """The matrix of these rows."""
        return np.concatenate([block.take(rows, axis=1) for block in self.blocks])[self.slots]

    def dot(self, right: np.ndarray) -> np.ndarray:
        """`x @ right`."""
        if len(self.blocks) == 1:
            return (self.blocks[0] @ right)[self.slots]
        return np.concatenate([block @ right for block in self.blocks])[self.slots]

    def combine(self, beta: np.ndarray) -> np.ndarray:
        """`beta @ x`."""
        full, start = np.zeros((*beta.shape[:-1], self._height)), len(self.blocks[0])
        full[..., self.slots] = beta
        total = full[..., :start] @ self.blocks[0]
        for block in self.blocks[1:]:
            total += full[..., start : start + len(block)] @ block
            start += len(block)
        return total

    def gram(self, weights: np.ndarray) -> np.ndarray:
        """`x @ diag(weights) @ x.T`."""
        root, total = np.sqrt(weights), np.zeros((self._height,) * 2)
        scaled = np.empty((self._height, min(_CHUNK, len(root))))
        for start in range(0, len(root), _CHUNK):
            part, top = slice(start, start + _CHUNK), 0
            run = scaled[:, : len(root[part])]
            for block in self.blocks:
                np.multiply(block[:, part], root[part], out=run[top : top + len(block)])
                top += len(block)
            total += run @ run.T
        return total[self.slots][:, self.slots]
