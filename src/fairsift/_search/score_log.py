"""Every score of a run, on disk, so that a stopped run can be replayed.

The file is SQLite. `claim` says which problem it belongs to, and `trials` has one row for each
fingerprint, candidate and budget. Format 1 had `scores` in its place, by positions of columns;
that table stays as it is, and is read beside the new one. Formats 3 and 4 differ in the details
and the proposals that a row may hold, which are read only under their own fingerprint.
"""

import json
import math
import sqlite3
import struct
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from fairsift._data.problem import Attribute
from fairsift._documents.storage import check_version
from fairsift._errors import FairsiftError, InputError
from fairsift._measures import Details, Scores
from fairsift._models.candidate import Budget, Candidate
from fairsift._models.levers.base import Proposal
from fairsift._search.strategy import Foreseen, Trial

LOG_FORMAT = 4
LOG_NAME = "scores.sqlite"

_APPLICATION_ID = int.from_bytes(b"fsft")
_SCHEMA = f"""
    BEGIN;
    PRAGMA application_id = {_APPLICATION_ID};
    PRAGMA user_version = {LOG_FORMAT};
    CREATE TABLE IF NOT EXISTS claim (part TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS trials (
        fingerprint TEXT NOT NULL, candidate TEXT NOT NULL, budget TEXT NOT NULL,
        result TEXT NOT NULL, checksum INTEGER NOT NULL
    );
    COMMIT;
"""
_DISK_ERRORS = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY")


@contextmanager
def locked(folder: Path, lock: Path, advice: str = "") -> Iterator[None]:
    """Keep other processes out of a folder, which is made if need be."""
    with ExitStack() as resources:
        try:
            lock.parent.mkdir(parents=True, exist_ok=True)
            resources.enter_context(FileLock(lock, timeout=0))
        except Timeout:
            raise FolderInUse(
                f"Another fairsift process is using {folder}. Wait for it to end, or use another "
                f"folder.{advice}"
            ) from None
        except OSError as error:
            raise InputError(
                f"Cannot use {folder} as a folder: {error.strerror}. Choose another --out."
            ) from None
        yield


class FolderInUse(InputError):
    pass


class ScoreLog:
    """The log of one folder, which stays locked against other processes until it is closed.

    Nothing is changed before the first `write`, so a run that is refused leaves no trace.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self.path = folder, folder / LOG_NAME
        self._unwritten_claim: Mapping[str, str] = {}
        with ExitStack() as resources, self._plain_errors():
            resources.enter_context(locked(folder, folder / "scores.lock"))
            # Evidence may repeat the search from another thread, though never two at once.
            self._db = sqlite3.connect(self.path, timeout=1, check_same_thread=False)
            resources.callback(self._db.close)
            self._check_or_create()
            self.claim: dict[str, str] = dict(self._db.execute("SELECT part, value FROM claim"))
            self._resources = resources.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._resources.close()

    @property
    def seed(self) -> int | None:
        """The seed of the run that claimed this log, if one has."""
        if self.claim and not self.claim.get("seed", "").isdecimal():
            raise self._damaged("it has no seed")
        return int(self.claim["seed"]) if self.claim else None

    def claim_for(self, description: Mapping[str, str]) -> None:
        """Stored with the first write, so a run that fails at once holds nothing."""
        self._unwritten_claim = {} if description == self.claim else description

    def read(
        self, fingerprint: str, names: Sequence[str], attributes: Sequence[Attribute] = ()
    ) -> list[Trial | Foreseen]:
        """Return what was logged for a problem with these candidate columns and attributes."""
        with self._plain_errors():
            trials: list[Trial | Foreseen] = list(self._read_format_1(fingerprint, names))
            rows = self._db.execute("SELECT * FROM trials") if self._version > 1 else ()
            for *texts, checksum in rows:
                self._verify(checksum == _checksum(*texts))
                stored_for, candidate, budget, result = texts
                if stored_for == fingerprint:
                    trials.append(_restored(candidate, budget, json.loads(result), attributes))
        return trials

    def write(self, fingerprint: str, results: Sequence[Trial | Foreseen]) -> None:
        rows = []
        # A failure may have been the machine's, so it is left out and the next run tries again.
        for each in (each for each in results if each.failure is None):
            texts = fingerprint, each.candidate.to_json(), *_stored(each)
            rows.append((*texts, _checksum(*texts)))
        with self._plain_errors(), self._db:
            if self._version < LOG_FORMAT:
                self._create_tables()
            claim = self._unwritten_claim.items()
            self._db.executemany("INSERT OR REPLACE INTO claim VALUES (?, ?)", claim)
            self._db.executemany("INSERT INTO trials VALUES (?, ?, ?, ?, ?)", rows)
        self.claim |= self._unwritten_claim
        self._unwritten_claim = {}

    def _read_format_1(self, fingerprint: str, names: Sequence[str]) -> Iterator[Trial]:
        if self._version > 1 and self._pragma("table_info(scores)") is None:
            return
        for stored_for, subset, repeat, *values, checksum in self._db.execute(
            "SELECT * FROM scores"
        ):
            self._verify(all(value is None or isinstance(value, float) for value in values))
            numbers = struct.pack("<5d", *(-1.0 if value is None else value for value in values))
            self._verify(checksum == zlib.crc32(numbers, _checksum(stored_for, subset, repeat)))
            if stored_for == fingerprint:
                candidate = Candidate(tuple(names[int(place)] for place in subset.split()))
                scores = Scores(*(math.nan if value is None else value for value in values))
                yield Trial(candidate, Budget(repeat), scores)

    def _check_or_create(self) -> None:
        # With one writer a write-ahead log needs no shared memory, so network drives work too.
        self._pragma("locking_mode = EXCLUSIVE")
        is_new = not self._pragma("schema_version")
        self._version = self._pragma("user_version")
        if not is_new:
            if self._pragma("application_id") != _APPLICATION_ID:
                raise self._damaged("it is not a fairsift score log")
            check_version(self.path, self._version, LOG_FORMAT)
            if self._pragma("quick_check") != "ok":
                raise self._damaged("it fails SQLite's own check")
        # A commit is then one append that outlives the process, with no wait for the disk.
        self._pragma("journal_mode = WAL")
        self._pragma("synchronous = NORMAL")
        if is_new:
            self._create_tables()

    def _create_tables(self) -> None:
        self._db.executescript(_SCHEMA)
        self._version = LOG_FORMAT

    def _pragma(self, text: str) -> Any:
        row = self._db.execute(f"PRAGMA {text}").fetchone()
        return row[0] if row else None

    def _verify(self, is_intact: bool) -> None:
        if not is_intact:
            raise self._damaged("a score does not match its checksum")

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            name = getattr(error, "sqlite_errorname", "")
            if name.startswith("SQLITE_BUSY"):
                raise InputError(f"Another program has {self.path} open. Close it.") from None
            if not name.startswith(_DISK_ERRORS):
                raise self._damaged(str(error)) from None
            raise FairsiftError(
                f"Cannot write to {self.path}: {error}. The scores so far are safe. Check that the "
                "disk has room and can be written to, then repeat the run to carry on."
            ) from None

    def _damaged(self, how: str) -> InputError:
        return InputError(
            f"The score log {self.path} is damaged: {how}. Nothing was overwritten. Use another "
            "folder to start again."
        )


def _stored(found: Trial | Foreseen) -> tuple[str, str]:
    """Return the text of the budget or the query's key, and that of the result."""
    if isinstance(found, Foreseen):
        proposals = [(each.candidate.to_json(), each.changes) for each in found.proposals]
        return found.key, json.dumps({"proposals": proposals})
    details = {"details": found.details._asdict()} if found.details else {}
    return found.budget.to_json(), json.dumps({"scores": found.scores._asdict(), **details})


def _restored(
    stored: str, budget: str, result: dict[str, Any], attributes: Sequence[Attribute]
) -> Trial | Foreseen:
    candidate = Candidate.from_json(stored, attributes)
    if "proposals" in result:
        proposals = [
            Proposal(Candidate.from_json(text, attributes), changes)
            for text, changes in result["proposals"]
        ]
        return Foreseen(candidate, budget, proposals)
    details = Details(**result["details"]) if "details" in result else None
    return Trial(candidate, Budget(**json.loads(budget)), Scores(**result["scores"]), 0, details)


def _checksum(*parts: object) -> int:
    """SQLite notices a broken structure, but not a changed digit."""
    return zlib.crc32(" ".join(map(str, parts)).encode())
