"""The two innermost steps on a panel of rows, written in LLVM's SIMD types.

A panel holds one row in each lane of 128 bytes: 32 rows in single precision, 16 in double. As plain
loops these steps would load and store every partial sum; here the sums stay in registers. BLAS does that
too, but with under 64 features it spends longer packing and clearing than multiplying. LLVM splits the
SIMD values to suit any processor.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

PANEL_BYTES = 128
#: A narrow panel, for when few rows ask for the same sum.
NARROW_PANEL_BYTES = 32
#: The support vectors that meet a panel at once. Their twelve sums fill the registers.
GROUP = 6


def _multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """Emit a · b + c for SIMD values, as one instruction where the processor has it.

    An integer holds two numbers of 16 bits, and adds both their products.
    """
    if isinstance(word := a.type.element, ir.IntType):
        n = a.type.count
        halves, wide = ir.VectorType(ir.IntType(16), 2 * n), ir.VectorType(word, 2 * n)
        both = builder.mul(*(builder.sext(builder.bitcast(one, halves), wide) for one in (a, b)))
        even, odd = (builder.shuffle_vector(both, both, a.type(list(range(k, 2 * n, 2)))) for k in (0, 1))
        return builder.add(c, builder.add(even, odd))
    kind, name = ir.FunctionType(a.type, [a.type] * 3), f"llvm.fmuladd.v{a.type.count}{a.type.element.intrinsic_name}"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [a, b, c])


class _Lanes:
    """Loads, stores and running sums of ``size`` bytes of an array's element type."""

    def __init__(self, target: Any, builder: Any, array: Any, size: int) -> None:
        self.builder, self.count = builder, 8 * size // array.dtype.bitwidth
        self.kind = ir.VectorType(target.get_value_type(array.dtype), self.count)

    def at(self, data: Any, index: Any, lane: int = 0) -> Any:
        pointer = self.builder.gep(data, [self.builder.add(index, index.type(lane))])
        return self.builder.bitcast(pointer, self.kind.as_pointer())

    def load(self, data: Any, index: Any, lane: int = 0) -> Any:
        return self.builder.load(self.at(data, index, lane), align=1)

    def new_sum(self) -> Any:
        return cgutils.alloca_once_value(self.builder, self.kind(None))

    def add_to(self, total: Any, factor: Any, vector: Any) -> None:
        builder, word = self.builder, ir.IntType(32)
        first = builder.insert_element(self.kind(None), factor, word(0))
        spread = builder.shuffle_vector(first, first, ir.VectorType(word, self.count)(None))
        builder.store(_multiply_add(builder, spread, vector, builder.load(total)), total)


def _unpack(target: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """Return each array as a pointer to its data, and each number as a 64-bit integer."""
    return [
        target.make_array(kind)(target, builder, value).data
        if isinstance(kind, types.Array)
        else target.cast(builder, value, kind, types.int64)
        for kind, value in zip(signature.args, arguments, strict=True)
    ]


def _element(builder: Any, data: Any, index: Any) -> Any:
    return builder.load(builder.gep(data, [index]))


def _for_either_width(emit: Callable[..., None]) -> Callable[..., None]:
    """Emit a step for both widths of panel. Its first argument counts the lanes, and its second has their type."""

    def build(target: Any, builder: Any, signature: Any, arguments: Any) -> None:
        wide = arguments[0].type(8 * PANEL_BYTES // signature.args[1].dtype.bitwidth)
        with builder.if_else(builder.icmp_signed("==", arguments[0], wide)) as branches:
            for branch, panel_bytes in zip(branches, (PANEL_BYTES, NARROW_PANEL_BYTES), strict=True):
                with branch:
                    emit(target, builder, signature, arguments, panel_bytes)

    return build


@intrinsic
def group_products(
    _context: Any,
    n_lanes: Any,
    left: Any,
    width: Any,
    chosen: Any,
    first: Any,
    last: Any,
    panel: Any,
    unsigned: Any,
    out: Any,
    at: Any,
) -> Any:
    """``out[at + g] = left[chosen[min(first + g, last)]] @ panel`` for each g of a `GROUP`, or its magnitude."""

    def emit(target: Any, builder: Any, signature: Any, arguments: Any, panel_bytes: int) -> None:
        _, left, width, chosen, first, last, panel, unsigned, out, at = _unpack(target, builder, signature, arguments)
        # Without AVX-512, twelve registers hold only half a panel's sums.
        size = min(panel_bytes, PANEL_BYTES if "+avx512f" in target.codegen().magic_tuple()[2] else PANEL_BYTES // 2)
        (lanes, reals), whole = (_Lanes(target, builder, signature.args[k], size) for k in (1, 8)), width.type
        count, bits = lanes.count * panel_bytes // size, signature.args[1].dtype.bitwidth
        rows = []
        for g in range(GROUP):
            index = builder.add(first, whole(g))
            index = builder.select(builder.icmp_signed("<", index, last), index, last)
            rows.append(builder.gep(left, [builder.mul(_element(builder, chosen, index), width)]))
        words = ir.VectorType(ir.IntType(bits), lanes.count)
        masks = (words([mask] * lanes.count) for mask in (2 ** (bits - 1) - 1, -1))
        mask = builder.select(builder.icmp_signed("!=", unsigned, whole(0)), *masks)
        for lane in range(0, count, lanes.count):
            sums = [lanes.new_sum() for _ in rows]
            with cgutils.for_range(builder, width) as feature:
                values = lanes.load(panel, builder.mul(feature.index, whole(count)), lane)
                for row, total in zip(rows, sums, strict=True):
                    lanes.add_to(total, _element(builder, row, feature.index), values)
            for g, total in enumerate(sums):
                value = builder.load(total)
                value = value if lanes.kind == reals.kind else builder.sitofp(value, reals.kind)
                value = builder.bitcast(builder.and_(builder.bitcast(value, words), mask), reals.kind)
                builder.store(value, reals.at(out, builder.mul(at, whole(count)), g * count + lane), align=1)

    return types.none(n_lanes, left, width, chosen, first, last, panel, unsigned, out, at), _for_either_width(emit)


@intrinsic
def add_terms(
    _context: Any, n_lanes: Any, tile: Any, positions: Any, weights: Any, start: Any, stop: Any, out: Any, at: Any
) -> Any:
    """``out[at] += weights[start:stop] @ tile[positions[start:stop]]``, where a row is one panel wide."""

    def emit(target: Any, builder: Any, signature: Any, arguments: Any, panel_bytes: int) -> None:
        _, tile, positions, weights, start, stop, out, at = _unpack(target, builder, signature, arguments)
        lanes, whole = _Lanes(target, builder, signature.args[1], panel_bytes), start.type
        sums = [lanes.new_sum() for _ in range(2)]  # With one, each term would wait for the last.

        def add(total: Any, term: Any) -> None:
            position = builder.zext(_element(builder, positions, term), whole)
            values = lanes.load(tile, builder.mul(position, whole(lanes.count)))
            lanes.add_to(total, _element(builder, weights, term), values)

        even = builder.sub(stop, builder.and_(builder.sub(stop, start), whole(1)))
        with cgutils.for_range_slice(builder, start, even, whole(2)) as (term, _):
            add(sums[0], term)
            add(sums[1], builder.add(term, whole(1)))
        with builder.if_then(builder.icmp_signed("<", even, stop)):
            add(sums[0], even)
        # `out` may be in double precision where the tile is in single.
        wide = _Lanes(target, builder, signature.args[6], lanes.count * signature.args[6].dtype.bitwidth // 8)
        total, place = builder.fadd(*map(builder.load, sums)), builder.mul(at, whole(lanes.count))
        total = builder.fadd(wide.load(out, place), builder.fpext(total, wide.kind))
        builder.store(total, wide.at(out, place), align=1)

    return types.none(n_lanes, tile, positions, weights, start, stop, out, at), _for_either_width(emit)
