"""Bitsets of rows, and the vector operations that kernels do on them.

A bitset is one row of a C-ordered uint64 matrix, a whole number of 512-bit blocks wide. The operations are
written on LLVM's portable vector types, which become the processor's own vector and popcount instructions.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from endopy._utils.jit import intrinsic

LANES = 8

_WORD = ir.IntType(64)
_WORDS = ir.VectorType(_WORD, LANES)
_REALS = ir.VectorType(ir.DoubleType(), LANES)
# Floats are summed here only for bounds with room to spare, so a multiply and an add may round once.
_FUSED = ("contract",)


def words_for(bits: int) -> int:
    return max(1, -(-bits // (64 * LANES))) * LANES


def new_bitsets(count: int, words: int) -> np.ndarray:
    """Empty bitsets, aligned to cache lines."""
    memory = np.zeros(count * words + LANES, np.uint64)
    start = -memory.ctypes.data % 64 // 8
    return memory[start : start + count * words].reshape(count, words)


def pack(holds: np.ndarray) -> np.ndarray:
    """The bitsets of a Boolean array of sets by rows."""
    bitsets, octets = new_bitsets(len(holds), words_for(holds.shape[1])), np.packbits(holds, 1, "little")
    bitsets.view(np.uint8)[:, : octets.shape[1]] = octets
    return bitsets


def unpack(bitsets: np.ndarray, rows: int) -> np.ndarray:
    """A Boolean array of bitsets by rows."""
    octets = bitsets.astype("<u8", copy=False).view(np.uint8)
    return np.unpackbits(octets, axis=1, count=rows, bitorder="little").view(bool)


class _Loop:
    """Writes the code of a loop over the blocks of some bitsets."""

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        self.context, self.builder, self.types, self.arguments = context, builder, signature.args, arguments

    def integer(self, position: int) -> Any:
        return self.context.cast(self.builder, self.arguments[position], self.types[position], types.int64)

    def row(self, position: int, row: int | None = None) -> Any:
        """A pointer to a row of the matrix at `position`: by default, the row that the next argument gives."""
        array = self.context.make_array(self.types[position])(
            self.context, self.builder, self.arguments[position]
        )
        self.words = self.builder.extract_value(array.shape, 1)
        index = self.integer(position + 1) if row is None else _WORD(row)
        return self.builder.gep(array.data, [self.builder.mul(index, self.words)])

    def load(self, row: Any, kind: Any = _WORDS) -> Any:
        return self.builder.load(self._block(row, kind), align=8, typ=kind)

    def store(self, value: Any, row: Any) -> None:
        self.builder.store(value, self._block(row, _WORDS), align=8)

    def _block(self, row: Any, kind: Any) -> Any:
        return self.builder.bitcast(self.builder.gep(row, [self.word]), kind.as_pointer())

    def popcount(self, block: Any) -> Any:
        kind = ir.FunctionType(_WORDS, [_WORDS])
        return self.builder.call(
            cgutils.get_or_insert_function(self.builder.module, kind, "llvm.ctpop.v8i64"), [block]
        )

    def repeat(self, value: Any) -> Any:
        first = self.builder.insert_element(_WORDS(None), value, ir.IntType(32)(0))
        return self._lanes(first, [0] * LANES)

    def _lanes(self, vector: Any, lanes: list[int]) -> Any:
        return self.builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), len(lanes))(lanes))

    def sums(self, kind: Any, count: int, body: Callable[[], list[Any]]) -> list[Any]:
        """Run `body` on every block, and add up each of the `count` vectors that it returns."""
        builder = self.builder
        add = builder.add if kind is _WORDS else partial(builder.fadd, flags=_FUSED)
        totals = [cgutils.alloca_once_value(builder, kind(None)) for _ in range(count)]
        # A bitset has at least one block, so the loop tests at its end.
        word = cgutils.alloca_once_value(builder, _WORD(0))
        again, done = builder.append_basic_block(), builder.append_basic_block()
        builder.branch(again)
        builder.position_at_end(again)
        self.word = builder.load(word)
        for total, value in zip(totals, body(), strict=True):
            builder.store(add(builder.load(total), value), total)
        following = builder.add(self.word, _WORD(LANES))
        builder.store(following, word)
        builder.cbranch(builder.icmp_signed("<", following, self.words), again, done)
        builder.position_at_end(done)
        return [self.across(builder.load(total), add) for total in totals]

    def across(self, vector: Any, add: Any) -> Any:
        for half in (4, 2, 1):
            vector = add(self._lanes(vector, [*range(half)]), self._lanes(vector, [*range(half, 2 * half)]))
        return self.builder.extract_element(vector, ir.IntType(32)(0))

    def and_count(self, out: Any = None) -> Any:
        builder, a, b, split = self.builder, self.row(0), self.row(2), self.repeat(self.integer(4))

        def body() -> list[Any]:
            block = builder.and_(self.load(a), self.load(b))
            if out is not None:
                self.store(block, out)
            count = self.popcount(block)
            word = builder.add(self.repeat(self.word), _WORDS([*range(LANES)]))
            high = builder.shl(count, _WORDS([32] * LANES))
            return [builder.select(builder.icmp_signed("<", word, split), high, count)]

        (both,) = self.sums(_WORDS, 1, body)
        counts = [builder.lshr(both, _WORD(32)), builder.and_(both, _WORD(0xFFFFFFFF))]
        return self.context.make_tuple(builder, _PAIR, counts)


_PAIR = types.UniTuple(types.int64, 2)
_TRIPLE = types.UniTuple(types.float64, 3)


@intrinsic
def and_count(typing: Any, a: Any, i: Any, b: Any, j: Any, split: Any) -> Any:
    """The rows in both `a[i]` and `b[j]`: how many lie in the first `split` words, and how many after."""
    return _PAIR(a, i, b, j, split), lambda *site: _Loop(*site).and_count()


@intrinsic
def and_into(typing: Any, a: Any, i: Any, b: Any, j: Any, split: Any, out: Any, o: Any) -> Any:
    """As `and_count`, and write those rows to `out[o]`."""

    def write(*site: Any) -> Any:
        loop = _Loop(*site)
        return loop.and_count(loop.row(5))

    return _PAIR(a, i, b, j, split, out, o), write


@intrinsic
def and_weigh(typing: Any, a: Any, i: Any, b: Any, j: Any, weights: Any) -> Any:
    """Count the rows in both `a[i]` and `b[j]`, and sum two weights over them.

    `weights` is a float64 matrix of two rows, with one column a word. The result is the count, the sum of
    the first weight, the sum of its square, and the sum of the second weight.
    """
    result = types.UniTuple(types.float64, 4)

    def write(*site: Any) -> Any:
        loop = _Loop(*site)
        builder, rows = loop.builder, [loop.row(0), loop.row(2), loop.row(4, 0), loop.row(4, 1)]

        def body() -> list[Any]:
            count = loop.popcount(builder.and_(loop.load(rows[0]), loop.load(rows[1])))
            count = builder.sitofp(count, _REALS)
            first, second = loop.load(rows[2], _REALS), loop.load(rows[3], _REALS)
            weighted = builder.fmul(count, first)
            return [
                count,
                weighted,
                builder.fmul(weighted, first, flags=_FUSED),
                builder.fmul(count, second, flags=_FUSED),
            ]

        return loop.context.make_tuple(builder, result, loop.sums(_REALS, 4, body))

    return result(a, i, b, j, weights), write


@intrinsic
def and_dot(typing: Any, a: Any, i: Any, b: Any, j: Any, weights: Any) -> Any:
    """Three sums over the rows in both `a[i]` and `b[j]`. `weights` is a float64 matrix of three rows by words."""

    def write(*site: Any) -> Any:
        loop = _Loop(*site)
        builder, first, second = loop.builder, loop.row(0), loop.row(2)
        rows = [loop.row(4, k) for k in range(3)]

        def body() -> list[Any]:
            count = builder.sitofp(loop.popcount(builder.and_(loop.load(first), loop.load(second))), _REALS)
            return [builder.fmul(count, loop.load(row, _REALS), flags=_FUSED) for row in rows]

        return loop.context.make_tuple(builder, _TRIPLE, loop.sums(_REALS, 3, body))

    return _TRIPLE(a, i, b, j, weights), write


@intrinsic
def masked_sums(typing: Any, a: Any, i: Any, values: Any, start: Any, stop: Any) -> Any:
    """Three sums over the rows of `a[i]` from `start` to `stop`, which are multiples of 16.

    `values` is a float64 matrix of three rows, with one column for each bit from `start` on.
    """

    def write(*site: Any) -> Any:
        loop = _Loop(*site)
        builder = loop.builder
        octets = builder.bitcast(loop.row(0), ir.IntType(8).as_pointer())
        rows = [builder.gep(loop.row(2, k), [builder.neg(loop.integer(3))]) for k in range(3)]
        # Two sets of sums, so that an addition need not wait for the one before it.
        totals = [[cgutils.alloca_once_value(builder, _REALS(None)) for _ in rows] for _ in range(2)]
        with cgutils.for_range_slice(builder, loop.integer(3), loop.integer(4), _WORD(2 * LANES)) as (bit, _):
            for half, own in enumerate(totals):
                loop.word = builder.add(bit, _WORD(half * LANES))
                octet = builder.load(builder.gep(octets, [builder.lshr(loop.word, _WORD(3))]))
                mask = builder.bitcast(octet, ir.VectorType(ir.IntType(1), LANES))
                for total, row in zip(own, rows, strict=True):
                    old = builder.load(total)
                    builder.store(builder.select(mask, builder.fadd(old, loop.load(row, _REALS)), old), total)
        sums = [builder.fadd(*map(builder.load, pair)) for pair in zip(*totals, strict=True)]
        return loop.context.make_tuple(builder, _TRIPLE, [loop.across(own, builder.fadd) for own in sums])

    return _TRIPLE(a, i, values, start, stop), write


@intrinsic
def xor_into(typing: Any, a: Any, i: Any, out: Any, o: Any) -> Any:
    """`out[o] ^= a[i]`."""

    def write(*site: Any) -> Any:
        loop = _Loop(*site)
        source, target = loop.row(0), loop.row(2)

        def body() -> list[Any]:
            loop.store(loop.builder.xor(loop.load(source), loop.load(target)), target)
            return []

        loop.sums(_WORDS, 0, body)
        return loop.context.get_dummy_value()

    return types.none(a, i, out, o), write


@intrinsic
def lowest_bit(typing: Any, word: Any) -> Any:
    """The position of the lowest set bit of a word that is not zero."""
    return types.int64(word), lambda context, builder, _, arguments: builder.cttz(
        arguments[0], ir.IntType(1)(1)
    )


@intrinsic
def popcount(typing: Any, word: Any) -> Any:
    """The number of set bits in a 64-bit word."""
    return types.int64(word), lambda context, builder, _, arguments: builder.ctpop(arguments[0])
