"""Clocks, memory and fresh processes."""

import platform
import statistics
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import PackageNotFoundError, version
from multiprocessing import get_context
from pathlib import Path
from time import perf_counter
from typing import Any

from joblib import cpu_count

from benchmarks.speed.peers import PEERS


def machine() -> dict[str, Any]:
    versions = {}
    for package in ("numba", *PEERS):
        try:
            versions[package] = version(package)
        except PackageNotFoundError:
            continue
    processor, listing = platform.processor(), Path("/proc/cpuinfo")
    if listing.exists() and "model name" in (text := listing.read_text()):
        processor = text.split("model name")[1].splitlines()[0].strip("\t :")
    return {"processor": processor, "cores": cpu_count(), "versions": versions}


def timed(
    work: Callable[[], Any], patience: float = 0.3, clock: Callable[[], float] = perf_counter
) -> tuple[float, Any]:
    """The median seconds of as many runs as `patience` allows, and the last result."""
    times: list[float] = []
    while sum(times) < patience:
        began = clock()
        result = work()
        times.append(clock() - began)
    return statistics.median(times), result


def peak_mebibytes() -> float:
    status = Path("/proc/self/status")
    if status.exists():
        # On Linux, `ru_maxrss` would carry the parent's peak over.
        return int(status.read_text().split("VmHWM:")[1].split()[0]) / 1024
    if sys.platform == "win32":
        import psutil

        return psutil.Process().memory_info().peak_wset / 2**20
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()
