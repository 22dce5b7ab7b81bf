"""What a study stores: one line of JSON for each result, in one file for each data set."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from fairsift._data.fingerprint import digest
from fairsift._documents.figures import Outcome
from fairsift._errors import InputError
from fairsift._io.files.write import write_atomically
from fairsift._measures import MEASURES, Scores
from fairsift._models.candidate import Retuning, StoredWeights
from fairsift._search.scorer import SCORING_VERSION
from fairsift._study.methods import Judge, Method
from fairsift._study.spec import Study

RECORD_FORMAT = 1

# True positives, false positives, true negatives and false negatives.
Confusion: TypeAlias = tuple[int | float, int | float, int | float, int | float]
# In the order of MEASURES, with None for undefined. The first release stored five.
StoredScores: TypeAlias = Annotated[
    tuple[float | None, ...], Field(min_length=5, max_length=len(MEASURES))
]


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Selection(_Stored):
    """`columns` is None for all candidates.

    `fitted` counts the models that were trained, as against shared with an earlier search.
    `replayed` counts the scores that came from an interrupted run, whose time is not counted.
    `revision` is that of the strategy.
    """

    columns: tuple[str, ...] | None
    candidates: int
    evaluations: int = 0
    fitted: int = 0
    replayed: int = 0
    seconds: float = 0
    cpu_seconds: float = 0
    weights: StoredWeights = ()
    settings: dict[str, Any] = {}
    influence: dict[str, float] = {}
    retune: Retuning | None = None
    revision: int = 1


class HeldOut(_Stored):
    """`unknown` counts the rows that are in no group."""

    scores: StoredScores
    groups: dict[str, Confusion]
    unknown: Confusion = (0, 0, 0, 0)


class _Line(_Stored):
    """`key` stands for all that decides a selection, and `judge` for the final learner.

    `rows` is the pair's `rows_digest`. The attribute and the method are named for the reader.
    """

    format_version: Literal[1]
    attribute: str
    method: str
    key: str
    judge: str
    rows: str

    @property
    def rival_key(self) -> str:
        return f"{self.key} {self.judge}"


class FoldRecord(_Line):
    fold: int
    selection: Selection
    held_out: HeldOut


class PooledRecord(_Line):
    """Neighbours cross folds, so pooled consistency cannot be had from the folds' own results.

    `verdicts` has the outcome against each other method, by that one's `rival_key`.
    """

    folds: tuple[int, ...]
    consistency: float | None
    verdicts: dict[str, Outcome] = {}


Record: TypeAlias = FoldRecord | PooledRecord
_RECORD: TypeAdapter[Record] = TypeAdapter(Record)


def stored_score(score: float) -> float | None:
    return None if math.isnan(score) else round(score, 8)


def scores_of(stored: Sequence[float | None]) -> Scores:
    return Scores(*(math.nan if score is None else score for score in stored))


def selection_key(
    study: Study, dataset: str, checksums: Sequence[str], attribute: str, method: Method
) -> str:
    """Names, notes, places and the other pairs and methods play no part in it."""
    recipe = study.datasets[dataset].model_dump(
        exclude_defaults=True,
        exclude={"file", "url", "sha256", "test", "sensitive", "first_folds", "note"},
    )
    parts = {
        "files": checksums,
        "recipe": recipe,
        "attribute": attribute,
        # 2 and 2.0 are one setting.
        "method": {
            key: float(value) if isinstance(value, int) else value
            for key, value in method.description().items()
        },
        "seed": study.seed,
        "folds": study.n_folds(dataset),
        "keep_sensitive": study.keep_sensitive,
        "scale_neighbours": study.scale_neighbours,
        "scoring": SCORING_VERSION,
    }
    return digest([json.dumps(parts, sort_keys=True)])[:16]


def judge_key(judge: Judge) -> str:
    return digest([judge.identity])[:8]


class Store:
    """One data set's results. Those of other data or settings stay, under their own keys."""

    def __init__(self, out: Path, dataset: str) -> None:
        self.path = out / "results" / f"{dataset}.jsonl"
        try:
            self._lines = self.path.read_bytes().splitlines()
        except FileNotFoundError:
            self._lines = []
        except OSError as error:
            raise InputError(
                f"{self.path} cannot be read: {error.strerror}. Choose another --out."
            ) from None
        self.records = [self._parse(n, line) for n, line in enumerate(self._lines, 1) if line]

    def add(self, record: Record) -> None:
        line = record.model_dump_json(exclude_defaults=True).encode()
        write_atomically(self.path, b"\n".join([*self._lines, line, b""]))
        self._lines.append(line)
        self.records.append(record)

    def folds(self, key: str, judge: str | None = None) -> dict[int, FoldRecord]:
        """Return the records by fold. Without `judge`, they are taken whoever judged them."""
        return {
            record.fold: record
            for record in self.records
            if isinstance(record, FoldRecord)
            and record.key == key
            and judge in (None, record.judge)
        }

    def pooled(self, key: str, judge: str, folds: tuple[int, ...]) -> PooledRecord | None:
        pooled = (record for record in self.records if isinstance(record, PooledRecord))
        return next((r for r in pooled if (r.key, r.judge, r.folds) == (key, judge, folds)), None)

    def _parse(self, number: int, line: bytes) -> Record:
        version = None
        try:
            version = json.loads(line)["format_version"]
            return _RECORD.validate_json(line)
        except (ValueError, TypeError, KeyError, RecursionError):
            fault = "is damaged. Remove that line to have its result worked out again"
            if isinstance(version, int) and version > RECORD_FORMAT:
                fault = (
                    f"has format {version}, and this fairsift reads format {RECORD_FORMAT}. "
                    "Upgrade to a newer fairsift"
                )
            raise InputError(f"Line {number} of {self.path} {fault}.") from None
