"""A design matrix that gains and loses columns without being copied."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from endopy._utils.lazy import lazy
from endopy._utils.threads import each, spans

# Blocks of up to this many numbers are cheaper to copy than to keep apart; tuned.
_SMALL_BLOCK = 1 << 17
# A matrix is gathered anew when it has this many blocks, or only this share of them is in use; tuned.
_MOST_BLOCKS, _LEAST_USED = 12, 0.6
# The rows that a thread takes at a time, whose terms stay in the processor's cache.
_CHUNK = 4096
# Up to this many vectors are quicker one by one than in a product of matrices, which first copies both; tuned.
_FEW_VECTORS = 3


@dataclass(frozen=True, eq=False)
class Columns:
    """Terms by rows: those at `slots` among the stacked `blocks`, which many fits share."""

    blocks: tuple[np.ndarray, ...]
    slots: np.ndarray

    @classmethod
    def of(cls, matrix: np.ndarray) -> "Columns":
        return cls((matrix,), np.arange(len(matrix)))

    @lazy
    def dense(self) -> np.ndarray:
        if self._whole:
            return self.blocks[0]
        rows = [row for block in self.blocks for row in block]
        return np.array([rows[slot] for slot in self.slots.tolist()])

    @lazy
    def _whole(self) -> bool:
        """Whether it is its one block. Slots always rise."""
        return len(self.blocks) == 1 and len(self.slots) == len(self.blocks[0])

    @lazy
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
        """`x @ right.T`, for a vector or for vectors by rows."""
        if right.ndim == 1:
            if len(self.blocks) == 1:
                return self.blocks[0].dot(right)[self.slots]
            return np.concatenate([block.dot(right) for block in self.blocks])[self.slots]
        if len(right) <= _FEW_VECTORS and right.shape[1] > _CHUNK:
            return np.array(each(self.dot, right, right.shape[1])).T
        return np.concatenate([block.dot(right.T) for block in self.blocks])[self.slots]

    def combine(self, beta: np.ndarray) -> np.ndarray:
        """`beta @ x`."""
        if self._whole:
            return beta.dot(self.blocks[0])
        full, start = np.zeros((*beta.shape[:-1], self._height)), len(self.blocks[0])
        full[..., self.slots] = beta
        total = full[..., :start].dot(self.blocks[0])
        for block in self.blocks[1:]:
            total += full[..., start : start + len(block)].dot(block)
            start += len(block)
        return total

    def gram(self, weights: np.ndarray) -> np.ndarray:
        """`x @ diag(weights) @ x.T`."""
        root = np.sqrt(weights)

        def among(span: slice) -> np.ndarray:
            scaled, top = np.empty((self._height, span.stop - span.start)), 0
            for block in self.blocks:
                np.multiply(block[:, span], root[span], out=scaled[top : top + len(block)])
                top += len(block)
            return scaled.dot(scaled.T)

        total = (
            among(slice(0, len(root)))
            if len(root) <= _CHUNK
            else reduce(np.add, each(among, spans(len(root), _CHUNK), len(root)))
        )
        return total if len(self.slots) == self._height else total.take(self.slots, 0).take(self.slots, 1)
