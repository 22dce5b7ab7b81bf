"""Every score of a run, on disk, so that a stopped run can be replayed.

The file is SQLite. `claim` says which problem it belongs to, and `scores` has one row for each
fingerprint, subset and repeat.
"""

import math
import sqlite3
import struct
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from fairsift._data.seeds import draw_seed
from fairsift._errors import FairsiftError, InputError
from fairsift._metrics.scores import Scores
from fairsift._parallel.threads import Task

LOG_FORMAT = 1
LOG_NAME = "scores.sqlite"

_APPLICATION_ID = int.from_bytes(b"fsft")
_SCHEMA = f"""
    BEGIN;
    PRAGMA application_id = {_APPLICATION_ID};
    PRAGMA user_version = {LOG_FORMAT};
    CREATE TABLE claim (part TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE scores (
        fingerprint TEXT NOT NULL, subset TEXT NOT NULL, repeat INTEGER NOT NULL,
        gmean REAL, discrimination_score REAL, consistency REAL, fpr_balance REAL, fnr_balance REAL,
        checksum INTEGER NOT NULL,
        PRIMARY KEY (fingerprint, subset, repeat)
    );
    COMMIT;
"""
_FIVE_NUMBERS = struct.Struct("<5d")
_DISK_ERRORS = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY")


class ScoreLog:
    """The log of one folder, which stays locked against other processes until it is closed."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.path = folder / LOG_NAME
        self._unwritten_claim: dict[str, str] = {}
        with ExitStack() as resources:
            self._lock(resources)
            with self._plain_errors():
                # Evidence may repeat the search from another thread, though never two at once.
                self._db = sqlite3.connect(self.path, timeout=1, check_same_thread=False)
                resources.callback(self._db.close)
                self._check_or_create()
                self._claim = dict(self._db.execute("SELECT part, value FROM claim"))
            self._resources = resources.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._resources.close()

    @property
    def seed(self) -> int | None:
        """The seed of the run that claimed this log, if one has."""
        if not self._claim:
            return None
        if not self._claim.get("seed", "").isdecimal():
            raise self._damaged("it has no seed")
        return int(self._claim["seed"])

    def claim(self, description: Mapping[str, str]) -> None:
        """Refuse a problem other than the log's own.

        A new claim is stored with the first write, so a run that fails at once holds nothing.
        """
        if not self._claim:
            self._unwritten_claim = dict(description)
        elif self._claim != description:
            parts = {**description, **self._claim}
            changed = next(p for p in parts if description.get(p) != self._claim.get(p))
            was = f", which was {self.seed}" if changed == "seed" else ""
            if changed.startswith("learner"):
                was = "; a strategy sets the learner's settings that you do not give"
            raise InputError(
                f"{self.folder} holds a run of a different problem (changed: {changed}{was}). "
                "Nothing was overwritten. Repeat that run to carry it on, or use another folder."
            )

    def read(self, fingerprint: str) -> dict[Task, Scores]:
        known = {}
        with self._plain_errors():
            for owner, subset, repeat, *values, checksum in self._db.execute(
                "SELECT * FROM scores"
            ):
                try:
                    scores = Scores(*(math.nan if value is None else value for value in values))
                    intact = checksum == _checksum(owner, subset, repeat, scores)
                except (TypeError, struct.error):
                    intact = False
                if not intact:
                    raise self._damaged("a score does not match its checksum")
                if owner == fingerprint:
                    known[tuple(map(int, subset.split())), repeat] = scores
        return known

    def write(self, fingerprint: str, results: Sequence[tuple[Task, Scores]]) -> None:
        rows = []
        for (subset, repeat), scores in results:
            key = fingerprint, " ".join(map(str, subset)), repeat
            rows.append((*key, *scores, _checksum(*key, scores)))
        with self._plain_errors(), self._db:
            claim = self._unwritten_claim.items()
            self._db.executemany("INSERT OR IGNORE INTO claim VALUES (?, ?)", claim)
            self._db.executemany("INSERT OR IGNORE INTO scores VALUES (?,?,?,?,?,?,?,?,?)", rows)
        self._claim |= self._unwritten_claim
        self._unwritten_claim = {}

    def _lock(self, resources: ExitStack) -> None:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            resources.enter_context(FileLock(self.folder / "scores.lock", timeout=0))
        except Timeout:
            raise InputError(
                f"Another fairsift process is using {self.folder}. Wait for it to end, or use "
                "another folder."
            ) from None
        except OSError as error:
            raise InputError(
                f"Cannot use {self.folder} as the run's folder: {error.strerror}. Choose another."
            ) from None

    def _check_or_create(self) -> None:
        # With one owner a write-ahead log needs no shared memory, so network drives work too.
        self._pragma("locking_mode = EXCLUSIVE")
        is_new = not self._pragma("schema_version")
        if not is_new:
            if self._pragma("application_id") != _APPLICATION_ID:
                raise self._damaged("it is not a fairsift score log")
            if (version := self._pragma("user_version")) != LOG_FORMAT:
                raise InputError(
                    f"{self.path} has format {version}, and this fairsift reads format "
                    f"{LOG_FORMAT}. Nothing was overwritten. Upgrade to a newer fairsift, or use "
                    "another folder."
                )
            if self._pragma("quick_check") != "ok":
                raise self._damaged("it fails SQLite's own check")
        # A commit is then one append that outlives the process, with no wait for the disk.
        self._pragma("journal_mode = WAL")
        self._pragma("synchronous = NORMAL")
        if is_new:
            self._db.executescript(_SCHEMA)

    def _pragma(self, text: str) -> object:
        row = self._db.execute(f"PRAGMA {text}").fetchone()
        return row[0] if row else None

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


def seed_for(log: ScoreLog | None) -> int:
    """For a run that was given no seed: the one that it had before, or a new one."""
    return draw_seed() if log is None or log.seed is None else log.seed


def _checksum(fingerprint: str, subset: str, repeat: int, scores: Scores) -> int:
    """SQLite notices a broken structure, but not a changed digit."""
    numbers = _FIVE_NUMBERS.pack(*(-1.0 if math.isnan(value) else value for value in scores))
    return zlib.crc32(numbers, zlib.crc32(f"{fingerprint} {subset} {repeat}".encode()))
