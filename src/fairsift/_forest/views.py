"""A lightweight array type for use inside kernels: only an address and a shape.

Numba's own arrays have seven fields and check every index for being negative, which doubles the
code to compile and slows the loops. A view supports `len`, `shape`, non-negative indices, and
slices of the first axis without a step. With the JIT off, kernels get the NumPy arrays themselves.
"""

import operator
from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, make_attribute_wrapper, models, register_model


class View(types.Type):
    """The Numba type of a C-contiguous array inside a kernel."""

    def __init__(self, dtype: Any, ndim: int) -> None:
        self.dtype, self.ndim = dtype, ndim
        super().__init__(f"View({dtype}, {ndim})")


@register_model(View)
class _ViewModel(models.StructModel):
    """A view's layout in memory: a pointer and a shape."""

    def __init__(self, manager: Any, view: View) -> None:
        shape = types.UniTuple(types.intp, view.ndim)
        super().__init__(manager, view, [("data", types.CPointer(view.dtype)), ("shape", shape)])


make_attribute_wrapper(View, "shape", "shape")


def viewed(kind: Any) -> Any:
    """Return a Numba type with its arrays replaced by views, also within named tuples."""
    if isinstance(kind, types.Array):
        assert kind.layout == "C", "Kernels take only contiguous arrays."
        return View(kind.dtype, kind.ndim)
    if isinstance(kind, types.BaseNamedTuple):
        return types.BaseTuple.from_types([*map(viewed, kind)], kind.instance_class)
    return types.unliteral(kind)


def as_viewed(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    """Emit the conversion of a value of type `kind` to the type `viewed(kind)`."""
    if viewed(kind) == kind:
        return value
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder, value)
        return cgutils.make_anonymous_struct(builder, [array.data, array.shape])
    parts = zip(cgutils.unpack_tuple(builder, value), kind, strict=True)
    values = [as_viewed(context, builder, *part) for part in parts]
    return context.make_tuple(builder, viewed(kind), values)


def _parts(builder: Any, view: Any) -> tuple[Any, list[Any]]:
    """Emit a view's data pointer, and its length along each axis."""
    ndim = view.type.elements[1].count
    return builder.extract_value(view, 0), [
        builder.extract_value(view, [1, axis]) for axis in range(ndim)
    ]


def make_view(builder: Any, data: Any, shape: Sequence[Any]) -> Any:
    return cgutils.make_anonymous_struct(builder, [data, cgutils.pack_array(builder, shape)])


def _step(builder: Any, data: Any, index: Any, inner_shape: Sequence[Any]) -> Any:
    """Emit the pointer `index` items further along an axis, whose items have this shape."""
    for size in inner_shape:
        index = builder.mul(index, size)
    return builder.gep(data, [index], inbounds=True)


def address(context: Any, builder: Any, view: Any, *indices: Any) -> Any:
    """Emit the address of `view[indices]`, with bounds checks if those are switched on."""
    data, shape = _parts(builder, view)
    for axis, index in enumerate(indices):
        if context.enable_boundscheck:
            cgutils.do_boundscheck(context, builder, index, shape[axis])
        data = _step(builder, data, index, shape[axis + 1 :])
    return data


def _index_type(index: Any) -> Any:
    if isinstance(index, types.BaseTuple):
        return types.UniTuple(types.intp, len(index))
    return types.intp if isinstance(index, types.Integer) else None


def _indices(builder: Any, index: Any) -> Sequence[Any]:
    return [index] if isinstance(index.type, ir.IntType) else cgutils.unpack_tuple(builder, index)


@infer_global(len)
class _Length(AbstractTemplate):
    """Numba's typing rule for `len(view)`."""

    def generic(self, arguments: Any, _: Any) -> Any:
        return types.intp(*arguments) if isinstance(arguments[0], View) else None


@infer_global(operator.getitem)
class _GetItem(AbstractTemplate):
    """Numba's typing rule for indexing and slicing a view."""

    def generic(self, arguments: Any, _: Any) -> Any:
        view, index = arguments
        if not isinstance(view, View):
            return None
        if index == types.slice2_type:
            return view(view, index)
        left = view.ndim - (len(index) if isinstance(index, types.BaseTuple) else 1)
        item = View(view.dtype, left) if left else view.dtype
        return item(view, _index_type(index))


@infer_global(operator.setitem)
class _SetItem(AbstractTemplate):
    """Numba's typing rule for assigning to an element of a view."""

    def generic(self, arguments: Any, _: Any) -> Any:
        view, index, _ = arguments
        return types.none(view, _index_type(index), view.dtype) if isinstance(view, View) else None


@lower_builtin(len, View)
def _length(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.extract_value(arguments[0], [1, 0])


@lower_builtin(operator.getitem, View, types.slice2_type)
def _slice(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data, (length, *inner) = _parts(builder, arguments[0])
    start, stop = (builder.extract_value(arguments[1], field) for field in (0, 1))
    stop = builder.select(builder.icmp_signed("<", stop, length), stop, length)
    return make_view(
        builder, _step(builder, data, start, inner), [builder.sub(stop, start), *inner]
    )


@lower_builtin(operator.getitem, View, types.intp)
@lower_builtin(operator.getitem, View, types.UniTuple)
def _get_item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    view, item = arguments[0], signature.return_type
    place = address(context, builder, view, *_indices(builder, arguments[1]))
    if isinstance(item, View):
        return make_view(builder, place, _parts(builder, view)[1][-item.ndim :])
    return context.unpack_value(builder, item, place)


@lower_builtin(operator.setitem, View, types.Any, types.Any)
def _set_item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    place = address(context, builder, arguments[0], *_indices(builder, arguments[1]))
    context.pack_value(builder, signature.args[2], arguments[2], place)
    return context.get_dummy_value()
