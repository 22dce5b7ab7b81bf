"""Digests that change whenever the data does."""

import hashlib
import json
from collections.abc import Iterable
from typing import Any

import numpy as np

from fairsift._io.table.columns import Table


def digest(parts: Iterable[Any]) -> str:
    """Hash arrays and JSON-serialisable values, with the same result on every platform.

    The result is the first 32 hex digits of a SHA-256.
    """
    hasher = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            numbers = np.where(np.isnan(part), np.nan, part).astype("<f8")
            hasher.update(f"array of {numbers.size}".encode())
            hasher.update(numbers.tobytes())
        else:
            hasher.update(json.dumps(part).encode() + b"\n")
    return hasher.hexdigest()[:32]


def table_digest(table: Table) -> str:
    """Hash each column's name, kind, levels and values."""
    return digest(
        part
        for column in table.columns
        for part in ([column.name, column.kind, column.levels], column.values)
    )
