"""How kernels are compiled and cached."""

import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def _source_digest() -> str:
    digest = hashlib.sha256(f"{numba.__version__} {sys.version}".encode())
    digest.update(repr(numba.config.BOUNDSCHECK).encode())
    for path in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(path.read_bytes() + str(path.stat().st_mtime).encode())
    return digest.hexdigest()[:12]


_DIGEST = _source_digest()


def kernel(function: Function) -> Function:
    """Compile a step of a hot loop: inlined, and with no reference counts, so it can't allocate."""
    return numba.njit(forceinline=True, _nrt=False, no_cpython_wrapper=True, **_OPTIONS)(function)


def stage(function: Function) -> Function:
    """Compile a large step, which stays a function of its own and can't allocate."""
    return numba.njit(_nrt=False, no_cpython_wrapper=True, **_OPTIONS)(function)


def allocating(function: Function) -> Function:
    """Compile a step that makes arrays."""
    return numba.njit(_nrt=True, no_cpython_wrapper=True, **_OPTIONS)(function)


def entry(function: Function) -> Function:
    """Compile a kernel that Python calls, and cache it on disk where any folder is writable."""
    # Numba's cache misses a change in a callee's file, so the name carries all of the sources.
    function.__qualname__ += f"_{_DIGEST}"
    compiled = numba.njit(**_OPTIONS)(function)
    if not numba.config.DISABLE_JIT:
        with suppress(RuntimeError):
            compiled.enable_caching()
    return compiled
