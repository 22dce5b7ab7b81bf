import math
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from fairsift import FairsiftError, InputError
from fairsift._scores import Scores
from fairsift._search.score_log import LOG_NAME, ScoreLog

SAMPLES = Path(__file__).parents[1] / "samples"
RESULTS = [(((0, n), n % 2), Scores(1 / n, 0.5, 1.0, math.nan, 0.0)) for n in range(1, 400)]


@pytest.fixture
def path(tmp_path):
    with ScoreLog(tmp_path) as log:
        log.claim({"seed": "0", "data": "a"})
        log.write("print", RESULTS)
    return tmp_path / LOG_NAME


def execute(statement):
    def change(path):
        with closing(sqlite3.connect(path)) as db, db:
            db.execute(statement)

    return change


def test_scores_come_back_exactly_under_their_own_fingerprint(path):
    with ScoreLog(path.parent) as log:
        assert repr(log.read("print")) == repr(dict(RESULTS))
        assert log.read("other") == {}
        assert log.seed == 0


def test_another_problem_is_refused_with_what_changed(path):
    with ScoreLog(path.parent) as log:
        log.claim({"seed": "0", "data": "a"})
        with pytest.raises(InputError, match="changed: data"):
            log.claim({"seed": "0", "data": "b"})
        with pytest.raises(InputError, match="seed, which was 0"):
            log.claim({"seed": "1", "data": "a"})


def test_a_run_that_stored_nothing_holds_no_claim(tmp_path):
    with ScoreLog(tmp_path) as log:
        log.claim({"seed": "5"})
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
        (execute("UPDATE scores SET gmean = 0.9 WHERE rowid = 7"), "checksum"),
        (execute("UPDATE scores SET gmean = 'high' WHERE rowid = 7"), "checksum"),
        (execute("DROP TABLE scores"), "damaged"),
        (execute("PRAGMA application_id = 1"), "not a fairsift score log"),
        (execute("PRAGMA user_version = 2"), "newer fairsift"),
    ],
)
def test_a_damaged_or_newer_log_is_refused_and_left_alone(path, change, message):
    change(path)
    before = path.read_bytes()
    with pytest.raises(InputError, match=message), ScoreLog(path.parent) as log:
        log.read("print")
    assert path.read_bytes() == before


def test_a_full_disk_keeps_what_was_written(path):
    with ScoreLog(path.parent) as log:
        log._db.execute("PRAGMA max_page_count = 1")
        with pytest.raises(FairsiftError, match="disk has room"):
            log.write("other", RESULTS)
    with ScoreLog(path.parent) as log:
        assert len(log.read("print")) == len(RESULTS)


def test_the_sample_of_format_1_can_be_read(tmp_path):
    shutil.copy(SAMPLES / "scores-v1.sqlite", tmp_path / LOG_NAME)
    with closing(sqlite3.connect(tmp_path / LOG_NAME)) as db:
        fingerprint, gmean = db.execute("SELECT fingerprint, gmean FROM scores").fetchone()
    with ScoreLog(tmp_path) as log:
        assert log.seed == 0
        assert gmean in [scores.gmean for scores in log.read(fingerprint).values()]
