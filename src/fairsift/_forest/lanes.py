"""Operations on many lanes at once.

Each is written in plain Python, which is what runs with the JIT off, and again in LLVM's portable
vector types, which LLVM turns into whatever instructions the processor has.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

from fairsift._forest.compiling import kernel
from fairsift._forest.layout import CHUNK, Array

LANES = 64
NO_LANES = np.uint64(0)
FIRST_LANE = np.uint64(1)
_ALL_LANES = np.uint64(2**64 - 1)

_WORD = ir.IntType(64)
_MASK = ir.VectorType(ir.IntType(1), LANES)
_INLINED = {"strict": False, "jit_options": {"forceinline": True, "_nrt": False}}
_Emit = Callable[..., Any]


def _to_mask(flags: Array) -> np.uint64:
    return np.packbits(flags, bitorder="little").view("<u8")[0]


def _in_mask(values: Array, start: int, mask: np.uint64) -> Array:
    flags = np.unpackbits(np.array([mask], "<u8").view(np.uint8), bitorder="little")
    return values[start : start + LANES][flags.astype(bool)]


def _call(builder: Any, name: str, returns: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(returns, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _splat(builder: Any, word: Any, like: Any) -> Any:
    element = builder.trunc(word, like.type.element)
    single = builder.insert_element(ir.Constant(like.type, None), element, ir.IntType(32)(0))
    return builder.shuffle_vector(single, single, ir.VectorType(ir.IntType(32), LANES)(None))


def _vector_at(context: Any, builder: Any, kind: Any, array: Any, start: Any, size: int) -> Any:
    """The address of `size` elements of an array, which bounds checks cover when they are on."""
    parts = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        for index in (start, builder.add(start, _WORD(size - 1))):
            cgutils.do_boundscheck(context, builder, index, parts.nitems)
    vector = ir.VectorType(context.get_data_type(kind.dtype), size)
    return builder.bitcast(builder.gep(parts.data, [start]), vector.as_pointer())


def _on_lanes(returns: Any, emit: _Emit) -> Callable[[Any], Any]:
    """Compile f(values, start, word) as emit(builder, the 64 values from start, word)."""

    @intrinsic
    def lowered(_: Any, values: Any, start: Any, word: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            address = _vector_at(context, builder, values, arguments[0], arguments[1], LANES)
            return emit(builder, builder.load(address, align=1), arguments[2])

        return returns(values, types.int64, types.uint64), generate

    def register(function: Any) -> Any:
        overload(function, **_INLINED)(
            lambda values, start, word: lambda values, start, word: lowered(values, start, word)
        )
        return function

    return register


def _on_mask(emit: _Emit) -> Callable[[Any], Any]:
    """Compile f(mask) as emit(builder, mask)."""

    @intrinsic
    def lowered(_: Any, mask: Any) -> Any:
        return types.int64(types.uint64), lambda _, builder, __, words: emit(builder, words[0])

    def register(function: Any) -> Any:
        overload(function, **_INLINED)(lambda mask: lambda mask: lowered(mask))
        return function

    return register


def _comparison(operator: str) -> _Emit:
    # Codes never use their top bit, because processors compare signed lanes faster.
    return lambda builder, lanes, code: builder.bitcast(
        builder.icmp_signed(operator, lanes, _splat(builder, code, lanes)), _WORD
    )


def _bit_test(builder: Any, lanes: Any, bit: Any) -> Any:
    on_top = builder.shl(lanes, _splat(builder, builder.sub(_WORD(63), bit), lanes))
    return builder.bitcast(builder.icmp_signed("<", on_top, lanes.type(None)), _WORD)


def _reduction(name: str, neutral: int) -> _Emit:
    def emit(builder: Any, lanes: Any, mask: Any) -> Any:
        element = lanes.type.element
        chosen = builder.select(builder.bitcast(mask, _MASK), lanes, lanes.type([neutral] * LANES))
        reduce = f"llvm.vector.reduce.{name}.v{LANES}i{element.width}"
        return builder.zext(_call(builder, reduce, element, chosen), _WORD)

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
    return (int(mask) & -int(mask)).bit_length() - 1


@_on_mask(lambda builder, mask: builder.sub(_WORD(64), builder.ctlz(mask, cgutils.false_bit)))
def bit_length(number: int) -> int:
    return int(number).bit_length()


@kernel
def first_lanes(count: int) -> np.uint64:
    return _ALL_LANES >> np.uint64(max(LANES - count, 0)) if count else NO_LANES


def swap_chunks(codes: Array, first: int, second: int) -> None:
    ours, theirs = slice(first, first + CHUNK), slice(second, second + CHUNK)
    codes[ours], codes[theirs] = codes[theirs].copy(), codes[ours].copy()


def copy_chunk(source: Array, start: int, target: Array, target_start: int) -> None:
    target[target_start : target_start + CHUNK] = source[start : start + CHUNK]


@intrinsic
def _swap_chunks(_: Any, codes: Any, first: Any, second: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        places = [
            _vector_at(context, builder, codes, arguments[0], i, CHUNK) for i in arguments[1:]
        ]
        chunks = [builder.load(place, align=1) for place in places]
        for chunk, place in zip(chunks, reversed(places), strict=True):
            builder.store(chunk, place, align=1)

    return types.void(codes, types.int64, types.int64), generate


@intrinsic
def _copy_chunk(_: Any, source: Any, start: Any, target: Any, target_start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        here = _vector_at(context, builder, source, arguments[0], arguments[1], CHUNK)
        there = _vector_at(context, builder, target, arguments[2], arguments[3], CHUNK)
        builder.store(builder.load(here, align=1), there, align=1)

    return types.void(source, types.int64, target, types.int64), generate


overload(swap_chunks, **_INLINED)(lambda a, i, j: lambda a, i, j: _swap_chunks(a, i, j))
overload(copy_chunk, **_INLINED)(lambda a, i, b, j: lambda a, i, b, j: _copy_chunk(a, i, b, j))
