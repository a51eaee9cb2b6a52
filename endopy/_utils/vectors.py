"""Additions of a few neighbouring numbers at once, for kernels. numba does not find these by itself."""

from typing import Any

from llvmlite import ir
from numba import types

from endopy._utils.jit import intrinsic


def _vector(site: tuple[Any, ...], position: int, width: int) -> tuple[Any, Any]:
    """The pointer to, and the value of, some numbers of the float64 vector at `position`, from the next argument on."""
    context, builder, signature, arguments = site
    data = context.make_array(signature.args[position])(context, builder, arguments[position]).data
    start = context.cast(builder, arguments[position + 1], signature.args[position + 1], types.int64)
    kind = ir.VectorType(ir.DoubleType(), width)
    pointer = builder.bitcast(builder.gep(data, [start]), kind.as_pointer())
    return pointer, builder.load(pointer, align=8, typ=kind)


def _lanes(numbers: list[int]) -> Any:
    return ir.VectorType(ir.IntType(32), len(numbers))(numbers)


def add_multiple(width: int) -> Any:
    """The operation `target[to : to + width] += value * source[start : start + width]`."""

    @intrinsic
    def add(typing: Any, target: Any, to: Any, value: Any, source: Any, start: Any) -> Any:
        def write(*site: Any) -> Any:
            context, builder, _, arguments = site
            (pointer, old), (_, new) = _vector(site, 0, width), _vector(site, 3, width)
            first = builder.insert_element(old.type(None), arguments[2], ir.IntType(32)(0))
            factor = builder.shuffle_vector(first, first, _lanes([0] * width))
            builder.store(builder.fadd(old, builder.fmul(factor, new)), pointer, align=8)
            return context.get_dummy_value()

        return types.none(target, to, types.float64, source, start), write

    return add


@intrinsic
def add_counted(typing: Any, target: Any, to: Any, source: Any, start: Any) -> Any:
    """`target[to : to + 4] += source[start], source[start + 1], 1, 0`."""

    def write(*site: Any) -> Any:
        context, builder, *_ = site
        (pointer, old), (_, new) = _vector(site, 0, 4), _vector(site, 2, 2)
        counted = builder.shuffle_vector(new, new.type([1.0, 0.0]), _lanes([0, 1, 2, 3]))
        builder.store(builder.fadd(old, counted), pointer, align=8)
        return context.get_dummy_value()

    return types.none(target, to, source, start), write
