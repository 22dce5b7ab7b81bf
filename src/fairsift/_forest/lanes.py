"""SIMD operations on 64 array elements, or *lanes*. A set of lanes is a 64-bit mask.

Each operation is written twice: in plain Python, which runs with the JIT off, and in LLVM's
portable vector types, which LLVM turns into whatever instructions the processor has. `lanes_equal`
and its like return the mask of the 64 elements from `start` that meet the condition.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from fairsift._forest.compiling import Function, call_named, kernel, primitive
from fairsift._forest.layout import Array
from fairsift._forest.views import address

LANES = 64
# The number of codes that one call of `unpack_codes` extracts.
UNPACKED = 16
NO_LANES = np.uint64(0)
FIRST_LANE = np.uint64(1)
_ALL_LANES = np.uint64(2**64 - 1)

_WORD = ir.IntType(64)
_MASK = ir.VectorType(ir.IntType(1), LANES)
_Emit = Callable[..., Any]


def _to_mask(flags: Array) -> np.uint64:
    return np.packbits(flags, bitorder="little").view("<u8")[0]


def _in_mask(values: Array, start: int, mask: np.uint64) -> Array:
    """Return those of the 64 values from `start` whose bits are set in the mask."""
    flags = np.unpackbits(np.array([mask], "<u8").view(np.uint8), bitorder="little")
    return values[start : start + LANES][flags.astype(bool)]


def _splat(builder: Any, word: Any, like: Any) -> Any:
    """Emit a vector of the type of `like`, with `word` in every lane."""
    element = builder.trunc(word, like.type.element)
    single = builder.insert_element(ir.Constant(like.type, None), element, ir.IntType(32)(0))
    return builder.shuffle_vector(
        single, single, ir.VectorType(ir.IntType(32), like.type.count)(None)
    )


def _vector_at(context: Any, builder: Any, view: Any, start: Any, size: int) -> Any:
    """Emit a pointer to `size` elements of a view, with bounds checks if those are switched on."""
    if context.enable_boundscheck:
        address(context, builder, view, builder.add(start, _WORD(size - 1)))
    first = address(context, builder, view, start)
    return builder.bitcast(first, ir.VectorType(view.type.elements[0].pointee, size).as_pointer())


def _on_lanes(returns: Any, emit: _Emit) -> Callable[[Function], Function]:
    """Return a decorator that compiles f(values, start, word) as emit(builder, lanes, word).

    `lanes` is the vector of the 64 values from `start`.
    """

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        values, start, word = arguments
        lanes = builder.load(_vector_at(context, builder, values, start, LANES), align=1)
        return emit(builder, lanes, word)

    return lambda function: primitive(
        function, lambda values, *_: returns(values, types.int64, types.uint64), generate
    )


def _on_mask(emit: _Emit) -> Callable[[Function], Function]:
    """Return a decorator that compiles f(mask) as emit(builder, mask)."""
    return lambda function: primitive(
        function,
        lambda _: types.int64(types.uint64),
        lambda _, builder, __, words: emit(builder, words[0]),
    )


def _comparison(operator: str) -> _Emit:
    return lambda builder, lanes, code: builder.bitcast(
        builder.icmp_signed(operator, lanes, _splat(builder, code, lanes)), _WORD
    )


def _bit_test(builder: Any, lanes: Any, bit: Any) -> Any:
    """Emit the mask of the lanes in which a bit is set, by shifting that bit into the sign."""
    on_top = builder.shl(lanes, _splat(builder, builder.sub(_WORD(63), bit), lanes))
    return builder.bitcast(builder.icmp_signed("<", on_top, lanes.type(None)), _WORD)


def _reduction(name: str, neutral: int) -> _Emit:
    """Return an emitter of the LLVM reduction `name` over the lanes of a mask."""

    def emit(builder: Any, lanes: Any, mask: Any) -> Any:
        element = lanes.type.element
        chosen = builder.select(builder.bitcast(mask, _MASK), lanes, lanes.type([neutral] * LANES))
        reduce = f"llvm.vector.reduce.{name}.v{LANES}i{element.width}"
        return builder.zext(call_named(builder, reduce, element, chosen), _WORD)

    return emit


@_on_lanes(types.uint64, _comparison("=="))
def lanes_equal(codes: Array, start: int, code: int) -> np.uint64:
    return _to_mask(codes[start : start + LANES] == code)


@_on_lanes(types.uint64, _comparison("<"))
def lanes_below(codes: Array, start: int, code: int) -> np.uint64:
    return _to_mask(codes[start : start + LANES] < code)


@_on_lanes(types.uint64, _comparison(">"))
def lanes_above(codes: Array, start: int, code: int) -> np.uint64:
    return _to_mask(codes[start : start + LANES] > code)


@_on_lanes(types.uint64, _bit_test)
def lanes_with_bit(tallies: Array, start: int, bit: int) -> np.uint64:
    return _to_mask((tallies[start : start + LANES] >> bit) & 1)


@_on_lanes(types.int64, _reduction("umin", -1))
def lowest_code(codes: Array, start: int, mask: np.uint64) -> int:
    return int(_in_mask(codes, start, mask).min())


@_on_lanes(types.int64, _reduction("umax", 0))
def highest_code(codes: Array, start: int, mask: np.uint64) -> int:
    return int(_in_mask(codes, start, mask).max())


@_on_mask(lambda builder, mask: builder.ctpop(mask))
def count_lanes(mask: np.uint64) -> int:
    return int(mask).bit_count()


@_on_mask(lambda builder, mask: builder.cttz(mask, cgutils.true_bit))
def first_lane(mask: np.uint64) -> int:
    """Return the index of the mask's lowest set bit."""
    return (int(mask) & -int(mask)).bit_length() - 1


@_on_mask(lambda builder, mask: builder.sub(_WORD(64), builder.ctlz(mask, cgutils.false_bit)))
def bit_length(number: int) -> int:
    return int(number).bit_length()


@kernel
def first_lanes(count: int) -> np.uint64:
    """Return the mask of the first `count` lanes, or of all 64 if `count` is larger."""
    return _ALL_LANES >> np.uint64(max(LANES - count, 0)) if count else NO_LANES


def unpack_codes(words: Array, start: int, shift: int, mask: int, codes: Array) -> None:
    """Extract one column's codes from the `UNPACKED` words that begin at `start`."""
    codes[start : start + UNPACKED] = words[start : start + UNPACKED] >> shift & mask


def _unpack(context: Any, builder: Any, _: Any, arguments: Any) -> None:
    words, start, shift, mask, codes = arguments
    packed = builder.load(_vector_at(context, builder, words, start, UNPACKED), align=1)
    target = _vector_at(context, builder, codes, start, UNPACKED)
    low = builder.trunc(builder.lshr(packed, _splat(builder, shift, packed)), target.type.pointee)
    builder.store(builder.and_(low, _splat(builder, mask, low)), target, align=1)


primitive(unpack_codes, lambda *kinds: types.void(kinds[0], *[types.int64] * 3, kinds[-1]), _unpack)
