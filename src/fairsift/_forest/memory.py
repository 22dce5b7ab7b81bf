"""An arena allocator for the kernels' scratch arrays, which avoids Numba's reference counting.

The allocations form a linked list: `memory[0]` is the address of the latest, and each begins with
the address of the one before. An entry frees them all at its end.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from fairsift._forest.compiling import call_named, primitive
from fairsift._forest.layout import Array
from fairsift._forest.views import View, address, make_view

_HEADER = 16  # Bytes before each array, for the link. 16 keeps the array aligned.
_POINTER = cgutils.voidptr_t


def new_memory() -> Array:
    """Return an empty arena."""
    return np.zeros(1, np.intp)


def zeros(memory: Array, shape: int | tuple[int, int], dtype: Any) -> Array:
    """Allocate a zeroed array in the arena. With the JIT off, NumPy allocates it."""
    return np.zeros(shape, dtype)


def release(memory: Array) -> None:
    """Free every array that `zeros` has allocated in this arena."""


def _latest(context: Any, builder: Any, memory: Any) -> Any:
    """Emit a pointer to the head of the arena's linked list."""
    first = address(context, builder, memory, cgutils.intp_t(0))
    return builder.bitcast(first, _POINTER.as_pointer())


def _zeros_signature(memory: Any, shape: Any, dtype: Any) -> Any:
    if isinstance(shape, types.BaseTuple):
        return View(dtype.dtype, 2)(memory, types.UniTuple(types.intp, 2), dtype)
    return View(dtype.dtype, 1)(memory, types.intp, dtype)


def _emit_zeros(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    view, intp = signature.return_type, cgutils.intp_t
    shape = cgutils.unpack_tuple(builder, arguments[1]) if view.ndim > 1 else [arguments[1]]
    item = context.get_data_type(view.dtype)
    size = intp(context.get_abi_sizeof(item))
    for length in shape:
        size = builder.mul(size, length)
    block = call_named(
        builder, "PyMem_RawCalloc", _POINTER, builder.add(size, intp(_HEADER)), intp(1)
    )
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, block)):
        context.call_conv.return_user_exc(builder, MemoryError)
    latest = _latest(context, builder, arguments[0])
    builder.store(builder.load(latest), builder.bitcast(block, latest.type))
    builder.store(block, latest)
    data = builder.bitcast(builder.gep(block, [intp(_HEADER)]), item.as_pointer())
    return make_view(builder, data, shape)


def _emit_release(context: Any, builder: Any, _: Any, arguments: Any) -> None:
    latest = _latest(context, builder, arguments[0])
    test = builder.append_basic_block()
    builder.branch(test)
    builder.position_at_end(test)
    block = builder.load(latest)
    with builder.if_then(cgutils.is_not_null(builder, block)):
        builder.store(builder.load(builder.bitcast(block, latest.type)), latest)
        call_named(builder, "PyMem_RawFree", ir.VoidType(), block)
        builder.branch(test)


primitive(zeros, _zeros_signature, _emit_zeros)
primitive(release, types.void, _emit_release)
