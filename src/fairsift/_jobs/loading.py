"""Load the paths or frames that a job is given as typed tables."""

import os
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import polars as pl

from fairsift._config.options import STANDARD_INPUT, ReadOptions
from fairsift._data.fingerprint import table_digest
from fairsift._data.raw import with_originals, with_written_text, without_codes
from fairsift._errors import InputError, Notice
from fairsift._io.files.read import LoadedTable, read_table
from fairsift._io.table.columns import Table
from fairsift._io.table.frames import table_from
from fairsift._parallel.threads import interruptibly


@dataclass(frozen=True, eq=False)
class Data:
    """A job's typed tables. `source` is the path or frame, and `digests` has a hash of each input.

    `remark` goes at the head of a report, and `command` replaces the one that would repeat the job.
    """

    source: Any
    table: Table
    test_table: Table | None = None
    notices: tuple[Notice, ...] = ()
    digests: dict[str, str] = field(default_factory=dict)
    remark: str = ""
    command: str = ""


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def file_name(source: Any) -> str | None:
    """Return a file's name without its folder, or None for a frame or a pipe."""
    return os.path.basename(source) if is_path(source) and source != STANDARD_INPUT else None


def load(data: Any, reading: ReadOptions, test: Any = None) -> Data:
    if is_path(data) and is_path(test) and data == test == STANDARD_INPUT:
        raise InputError("Standard input can be read only once. Give --test a file.")
    like: LoadedTable | Table | None = None
    tables, notices, digests = list[Table](), list[Notice](), {}
    sources = {"data": data} if test is None else {"data": data, "test": test}
    for role, source in sources.items():
        if is_path(source):
            like = loaded = interruptibly(partial(read_table, source, reading, like))
            tables.append(with_written_text(loaded.table, loaded.cells.frame, reading.kinds))
            notices += loaded.notices
            digests[f"SHA-256 of the {role} file"] = loaded.digest
        else:
            source = source.collect() if isinstance(source, pl.LazyFrame) else source
            first = tables[0] if tables else None
            like = table_from(source, reading.kinds, first, notices, reading.missing)
            like = without_codes(with_originals(like, source, reading.kinds), reading.missing)
            tables.append(like)
            digests[f"Digest of the {role} table"] = table_digest(like)
    return Data(data, tables[0], tables[1] if test is not None else None, tuple(notices), digests)
