"""How the Numba kernels are compiled and cached.

`numba.njit` would optimise every kernel and generate its machine code, and then do both again in
each of its callers. Here an inner kernel is only translated to LLVM IR. Optimisation and code
generation happen once for each `entry`, which is a function that Python calls.
"""

import hashlib
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from llvmlite import ir
from llvmlite.binding import Linkage
from numba import types
from numba.core import cgutils, compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from fairsift._forest.views import as_viewed, viewed

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def _source_digest() -> str:
    """Hash what compiled code depends on: this package's files, versions and bounds checking."""
    digest = hashlib.sha256(f"{numba.__version__} {sys.version}".encode())
    digest.update(repr(numba.config.BOUNDSCHECK).encode())
    for path in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(path.read_bytes() + str(path.stat().st_mtime).encode())
    return digest.hexdigest()[:12]


_DIGEST = _source_digest()


def primitive(
    function: Function, signature_for: Callable[..., Any], emit: Callable[..., Any]
) -> Function:
    """Register a Python function as a Numba intrinsic.

    In compiled code, `signature_for(*argument_types)` types a call of it, and `emit(context,
    builder, signature, arguments)` generates its IR. With the JIT off, the Python body runs.
    """

    class Template(AbstractTemplate):
        key = function

        def generic(self, arguments: Any, _: Any) -> Any:
            return signature_for(*arguments)

    infer_global(function, types.Function(Template))
    lower_builtin(function, types.VarArg(types.Any))(emit)
    return function


def call_named(builder: Any, name: str, returns: Any, *arguments: Any) -> Any:
    """Emit a call to an LLVM intrinsic or a C function."""
    signature = ir.FunctionType(returns, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


class _Translation(JITCodeLibrary):
    """A kernel's unoptimised LLVM IR, which is linked into each of its callers."""

    attributes: tuple[str, ...] = ()

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            for attribute in self.attributes if function.blocks else ():
                function.attributes.add(attribute)
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        pass

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Whole(JITCodeLibrary):
    """An entry's code, with its kernels made internal so that LLVM can drop unused arguments."""

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr:
                function.linkage = Linkage.internal
        super()._optimize_final_module()


class _EntryCompiler(compiler.Compiler):
    """Numba's default pipeline, which here compiles into a `_Whole` library."""

    def define_pipelines(self) -> Any:
        self.state.library = _Whole(self.state.targetctx.codegen(), "entry")
        self.state.library.enable_object_caching()
        return super().define_pipelines()


def _translated(function: Function, *attributes: str) -> Function:
    """Make a function callable from compiled code, with these LLVM function attributes."""

    @cache
    def translate(*kinds: Any) -> Any:
        flags, context = compiler.Flags(), cpu_target.target_context
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        flags.nrt, flags.error_model = False, "numpy"
        library = _Translation(context.codegen(), function.__name__)
        library.attributes = attributes
        typing = cpu_target.typing_context
        return compiler.compile_extra(typing, context, function, kinds, None, flags, {}, library)

    def signature_for(*kinds: Any) -> Any:
        # Arguments annotated `int` are cast to int64, so one version serves every integer type.
        declared = zip(kinds, inspect.signature(function).parameters.values(), strict=True)
        kinds = tuple(types.int64 if d.annotation is int else kind for kind, d in declared)
        return translate(*map(viewed, kinds)).signature.return_type(*kinds)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        callee = translate(*map(viewed, signature.args))
        context.add_linking_libs([callee.library])
        given = zip(arguments, signature.args, strict=True)
        values = [as_viewed(context, builder, *argument) for argument in given]
        return context.call_internal(builder, callee.fndesc, callee.signature, values)

    return primitive(function, signature_for, emit)


def kernel(function: Function) -> Function:
    """Mark a small function that is always inlined. It receives arrays as views (see `views`)."""
    return _translated(function, "alwaysinline")


def stage(function: Function) -> Function:
    """Mark a large kernel, which LLVM is free not to inline."""
    return _translated(function)


def set_up(function: Function) -> Function:
    """Mark a kernel that runs once per batch of trees: never inlined, and optimised for size."""
    return _translated(function, "noinline", "optsize", "minsize")


def entry(function: Function) -> Function:
    """Compile a function that Python calls, and cache it on disk if a cache folder is writable."""
    # Numba's cache does not notice a change in a callee's file, so the function's name includes a
    # hash of this package's sources.
    function.__qualname__ += f"_{_DIGEST}"
    compiled = numba.njit(pipeline_class=_EntryCompiler, **_OPTIONS)(function)
    if not numba.config.DISABLE_JIT:
        with suppress(RuntimeError):
            compiled.enable_caching()
    return compiled
