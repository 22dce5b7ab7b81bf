import math
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import fairsift
from fairsift import FairsiftError, InputError
from tests.support.internals import (
    LOG_NAME,
    Attribute,
    Budget,
    Candidate,
    CellWeights,
    Details,
    Foreseen,
    Proposal,
    ScoreLog,
    Scores,
    Trial,
)
from tests.support.tables import lending_frame

SAMPLES = Path(__file__).parents[1] / "samples"
NAMES = [f"x{n}" for n in range(400)]
RESULTS = [
    Trial(Candidate(("x0", f"x{n}")), Budget(n % 2), Scores(1 / n, 0.5, 1.0, math.nan, 0.0))
    for n in range(1, 400)
]
GROUPS = [Attribute("sex", ("F", "M"), np.arange(2))]
WEIGHTS = CellWeights("sex", "F", 0.1, 2.0), CellWeights("sex", "M", 1.0, 1.0)
WITH_EVERY_FIELD = Trial(
    Candidate(("Peña", 'a "b", c'), WEIGHTS, (("depth", None), ("layers", (8, 4)))),
    Budget(repeat=2, rows=100, trees=10, folds=1),
    Scores(0.7, 0.9, 0.8, 1.0, 0.0),
)
SCALED = Candidate(("x0", "x1"), WEIGHTS, influence=(("x1", 0.25),))
GUIDED = [
    Trial(
        SCALED,
        Budget(rate=0.5, kept=True),
        WITH_EVERY_FIELD.scores,
        details=Details({"gmean": 0.7}, [{"fpr_balance": 0.1}], [0.5, -0.5]),
    ),
    Foreseen(Candidate(("x0", "x1")), "key", [Proposal(SCALED, [-0.01, -0.1])]),
]


@pytest.fixture
def path(tmp_path):
    with ScoreLog(tmp_path) as log:
        log.claim_for({"seed": "0", "data": "a"})
        log.write("print", RESULTS)
    return tmp_path / LOG_NAME


def execute(statement):
    def change(path):
        with closing(sqlite3.connect(path)) as db, db:
            db.execute(statement)

    return change


def test_scores_come_back_exactly_under_their_own_fingerprint(path):
    with ScoreLog(path.parent) as log:
        assert repr(log.read("print", NAMES)) == repr(RESULTS)
        assert log.read("other", NAMES) == []
        assert log.seed == 0


def test_another_problem_is_refused_with_what_changed(tmp_path):
    def select(n_rows, seed):
        roles = {"target": "repaid", "favourable": "yes", "sensitive": "group"}
        small = {"population": 4, "generations": 1, "trees": 3}
        return fairsift.select(lending_frame(n_rows), **roles, **small, seed=seed, out=tmp_path)

    assert select(300, 0).to_dict() == select(300, 0).to_dict()
    with pytest.raises(InputError, match="changed: data"):
        select(301, 0)
    with pytest.raises(InputError, match="seed, which was 0"):
        select(300, 1)


def test_a_run_that_stored_nothing_holds_no_claim(tmp_path):
    with ScoreLog(tmp_path) as log:
        log.claim_for({"seed": "5"})
    with ScoreLog(tmp_path) as log:
        assert log.seed is None


def test_a_folder_has_one_user_at_a_time(path):
    with ScoreLog(path.parent), pytest.raises(InputError, match="Another fairsift process"):
        ScoreLog(path.parent)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda p: p.write_bytes(b"not a database" * 99), "damaged"),
        (lambda p: p.write_bytes(p.read_bytes()[:10_000]), "damaged"),
        (lambda p: p.write_bytes(p.read_bytes()[:-5000] + bytes(5000)), "damaged"),
        (
            execute("UPDATE trials SET result = replace(result, '0.5', '0.9') WHERE rowid = 7"),
            "checksum",
        ),
        (execute("UPDATE trials SET result = 'high' WHERE rowid = 7"), "checksum"),
        (execute("DROP TABLE trials"), "damaged"),
        (execute("PRAGMA application_id = 1"), "not a fairsift score log"),
        (execute("PRAGMA user_version = 5"), "newer fairsift"),
    ],
)
def test_a_damaged_or_newer_log_is_refused_and_left_alone(path, change, message):
    change(path)
    before = path.read_bytes()
    with pytest.raises(InputError, match=message), ScoreLog(path.parent) as log:
        log.read("print", NAMES)
    assert path.read_bytes() == before


def test_a_full_disk_keeps_what_was_written(path):
    with ScoreLog(path.parent) as log:
        log._db.execute("PRAGMA max_page_count = 1")
        with pytest.raises(FairsiftError, match="disk has room"):
            log.write("other", RESULTS)
    with ScoreLog(path.parent) as log:
        assert len(log.read("print", NAMES)) == len(RESULTS)


def test_the_sample_of_format_1_can_be_read(tmp_path):
    shutil.copy(SAMPLES / "scores-v1.sqlite", tmp_path / LOG_NAME)
    with closing(sqlite3.connect(tmp_path / LOG_NAME)) as db:
        fingerprint, gmean = db.execute("SELECT fingerprint, gmean FROM scores").fetchone()
    with ScoreLog(tmp_path) as log:
        assert log.seed == 0
        assert gmean in [trial.scores.gmean for trial in log.read(fingerprint, NAMES)]


def test_a_log_of_format_1_takes_new_scores_and_keeps_its_own(tmp_path):
    shutil.copy(SAMPLES / "scores-v1.sqlite", tmp_path / LOG_NAME)
    with closing(sqlite3.connect(tmp_path / LOG_NAME)) as db:
        (fingerprint,) = db.execute("SELECT fingerprint FROM scores").fetchone()
    with ScoreLog(tmp_path) as log:
        old = log.read(fingerprint, NAMES)
        log.write(fingerprint, RESULTS)
    with ScoreLog(tmp_path) as log:
        assert repr(log.read(fingerprint, NAMES)) == repr(old + RESULTS)
        assert log.seed == 0
    with closing(sqlite3.connect(tmp_path / LOG_NAME)) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (4,)


@pytest.mark.parametrize("gmean", ["0.9", "'high'"])
def test_a_changed_score_of_format_1_is_noticed(tmp_path, gmean):
    path = Path(shutil.copy(SAMPLES / "scores-v1.sqlite", tmp_path / LOG_NAME))
    execute(f"UPDATE scores SET gmean = {gmean} WHERE rowid = 1")(path)
    with pytest.raises(InputError, match="checksum"), ScoreLog(tmp_path) as log:
        log.read("print", NAMES)


def test_the_sample_of_format_2_can_be_read(tmp_path):
    shutil.copy(SAMPLES / "scores-v2.sqlite", tmp_path / LOG_NAME)
    with ScoreLog(tmp_path) as log:
        assert log.seed == 0
        assert repr(log.read("print", NAMES, GROUPS)) == repr([*RESULTS[:3], WITH_EVERY_FIELD])


def test_a_log_of_format_3_takes_new_scores_and_keeps_its_own(tmp_path):
    def rows():
        with closing(sqlite3.connect(tmp_path / LOG_NAME)) as db:
            return db.execute("SELECT * FROM trials").fetchall()

    shutil.copy(SAMPLES / "scores-v3.sqlite", tmp_path / LOG_NAME)
    before = rows()
    with ScoreLog(tmp_path) as log:
        log.write("another print", GUIDED)
        assert log.read("another print", NAMES, GROUPS) == GUIDED
    assert before
    assert rows()[: len(before)] == before


def test_the_sample_of_format_4_can_be_read(tmp_path):
    shutil.copy(SAMPLES / "scores-v4.sqlite", tmp_path / LOG_NAME)
    with ScoreLog(tmp_path) as log:
        assert log.read("print", NAMES, GROUPS) == GUIDED


def test_a_log_of_format_2_takes_new_scores_and_keeps_its_own(tmp_path):
    shutil.copy(SAMPLES / "scores-v2.sqlite", tmp_path / LOG_NAME)
    with ScoreLog(tmp_path) as log:
        log.write("print", GUIDED)
    with ScoreLog(tmp_path) as log:
        assert log.read("print", NAMES, GROUPS)[3:] == [WITH_EVERY_FIELD, *GUIDED]


def test_settings_that_python_takes_for_equal_are_different_candidates():
    values = 1, 1.0, True
    candidates = [Candidate(("x0",), settings=(("max_features", value),)) for value in values]
    assert len({Candidate.from_json(each.to_json(), ()) for each in candidates}) == 3


def test_every_field_of_a_candidate_and_a_budget_comes_back_from_json(tmp_path):
    candidate = WITH_EVERY_FIELD.candidate
    assert {Candidate.from_json(candidate.to_json(), GROUPS)} == {candidate}
    with ScoreLog(tmp_path) as log:
        log.write("print", [WITH_EVERY_FIELD])
        assert log.read("print", NAMES, GROUPS) == [WITH_EVERY_FIELD]
