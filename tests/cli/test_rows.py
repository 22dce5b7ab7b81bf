"""Which rows are used, how they are grouped, and which of them are held out."""

import shlex
import sqlite3
from contextlib import closing
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from sklearn.dummy import DummyClassifier

import fairsift as library

pytestmark = pytest.mark.filterwarnings("ignore::fairsift.FairsiftWarning")

ROLES = {"target": "bad", "favourable": 0, "sensitive": "race"}
QUICK = {"learner": "logistic", "strategy": "random", "max_evaluations": 2, "seed": 0, "jobs": 1}
FLAGS = "--target", "bad", "--favourable", 0, "--sensitive", "race"


def applicants(n=900, seed=0):
    rng = np.random.default_rng(seed)
    score, debt, noise = rng.normal(size=(3, n))
    return pl.DataFrame(
        {
            "score": (680 + 50 * score).round(),
            "debt": (30 + 8 * debt).round(1),
            "state": rng.choice(["TX", "NY", "CA"], n),
            "race": rng.choice(["A", "B", "C", "D"], n),
            "bad": (debt - score + noise > 1) * 1,
        }
    )


def select(table, **more):
    return library.select(table, **ROLES | QUICK | more)


def codes(document):
    return {(each["code"], each["column"]) for each in document["warnings"]}


@pytest.fixture
def warned(fairsift, saved):
    return lambda table, *more: codes(
        fairsift("inspect", saved(table), *FLAGS, *more, "--json").document
    )


def test_a_filter_gives_what_a_filtered_file_gives_and_keeps_the_files_positions():
    table = applicants()
    kept = table.with_row_index().filter(pl.col("state") != "NY", pl.col("score") >= 620)
    rows = select(table, where=["state!=NY", "score>=620"]).holdout_scores()
    expected = select(kept.drop("index")).holdout_scores()
    assert rows.drop("row").equals(expected.drop("row"))
    assert rows["row"].to_list() == kept["index"].gather(expected["row"]).to_list()


def test_a_filter_acts_on_a_test_file_too():
    test = applicants(300, seed=1)
    rows = select(applicants(), test=test, where="state=TX", exclude="state").holdout_scores()
    assert rows["row"].to_list() == (test["state"] == "TX").arg_true().to_list()


def test_groups_are_merged_and_the_command_replays_it(fairsift, saved):
    table = applicants()
    more = {"merge": {"race": {"C, D": ["c", "D"]}}, "reference": {"race": "C, D"}}
    result = select(saved(table), where="score>600", **more)
    rows = pl.DataFrame(result.holdout_scores().to_dict("list"))
    expected = table["race"].gather(rows["row"]).replace({"C": "C, D", "D": "C, D"})
    assert rows["race"].to_list() == expected.to_list()
    command = shlex.split(result.to_dict()["origin"]["command"])[1:]
    assert "race=C, D" in command
    assert fairsift(*command, "--json").document == result.to_dict()


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ({"where": "state=TZ"}, "leaves no rows: 'TZ' does not occur in 'state'"),
        ({"where": "score>2000"}, "leaves no rows. 'score' runs from"),
        ({"where": ["state=TX", "state=NY"]}, "no rows of those that meet 'state=TX'"),
        ({"where": "state"}, "needs a rule"),
        ({"reference": "race=E"}, "'E', which is no group of 'race'"),
        ({"reference": "rase=A"}, "no sensitive attribute. Did you mean 'race'"),
        ({"merge": "race:X=A,E"}, "'E', which is no group of 'race'"),
        ({"merge": "race:X=A,B,C,D"}, "leaves one group"),
        ({"merge": "race"}, "ATTRIBUTE:NEW=OLD"),
        ({"split_by": "state"}, "needs dates or numbers"),
        ({"current_score": "state", "approval_rate": 0.5}, "not numbers.*'TX'"),
    ],
)
def test_a_refusal_names_its_cause(more, cause):
    with pytest.raises(library.InputError, match=cause):
        select(applicants(200), **more)


@pytest.mark.parametrize(
    "more",
    [
        {"where": "state=TX"},
        {"merge": "race:X=A,B"},
        {"reference": "race=A"},
        {"split_by": "score"},
    ],
)
def test_a_folder_knows_its_rows_and_groups(tmp_path, more):
    select(applicants(400), out=tmp_path)
    with pytest.raises(library.InputError, match="different problem"):
        select(applicants(400), out=tmp_path, **more)


class Spy(DummyClassifier):
    """Its only input tells the time."""

    seen = []  # noqa: RUF012

    def fit(self, X, y, sample_weight=None):
        self.latest_ = np.max(np.asarray(X))
        return super().fit(X, y)

    def predict_proba(self, X):
        self.seen.append((self.latest_, np.min(np.asarray(X))))
        return super().predict_proba(X)


def test_no_model_is_tried_on_rows_older_than_it_learnt_from():
    days = np.random.default_rng(0).permutation(900) // 9
    when = [date(2020, 1, 1) + timedelta(int(day)) for day in days]
    table = applicants().select("race", "bad", clock=days + 0.5, when=pl.Series(when))
    more = {"strategy": "surrogate", "approval_rate": 0.6, "outer_folds": 2, "learner": Spy()}
    Spy.seen.clear()
    result = select(table, split_by="when", **more)
    assert result.holdout_scores()["row"].to_list() == np.flatnonzero(days >= 70).tolist()
    assert result.to_dict()["excluded"] == ["race", "when"]
    assert result.to_dict()["evidence"]["outer"]["holdout"]["rows"] == 603
    # A learner is first tried out on its own training rows.
    tried = [(latest, first) for latest, first in Spy.seen if first > 5]
    assert len(set(tried)) > 6
    assert all(latest < first for latest, first in tried)


@pytest.mark.parametrize("ids", [lambda n: np.arange(n), lambda n: [f"L{i}" for i in range(n)]])
@pytest.mark.parametrize("copied", [600, 60])
def test_copies_stay_on_one_side_whatever_their_ids(ids, copied):
    origin = np.concatenate([np.arange(600), np.arange(copied), np.arange(copied)])
    result = select(applicants(600)[origin].with_columns(loan=pl.Series(ids(len(origin)))))
    held_out = np.isin(np.arange(len(origin)), result.holdout_scores()["row"])
    assert not {*origin[held_out]} & {*origin[~held_out]}
    assert ("duplicate_rows", None) in codes(result.to_dict())


@pytest.mark.parametrize("step", [1, 10, 50])
def test_coincidences_are_no_copies(warned, step):
    table = applicants(20_000).with_columns(pl.col("score", "debt") // step)
    assert table.is_duplicated().mean() > 0.05
    assert not warned(table) & {("duplicate_rows", None), ("repeated_person", "score")}


def test_a_first_release_folder_opens_although_it_split_copies_apart(tmp_path, monkeypatch):
    table = pl.concat([applicants(200)] * 3)
    with monkeypatch.context() as first_release:
        first_release.setattr("fairsift._data.roles.find_copies", lambda *_: None)
        before = select(table, out=tmp_path)
    with closing(sqlite3.connect(tmp_path / "scores.sqlite")) as log, log:
        assert log.execute("DELETE FROM claim WHERE part = 'request'").rowcount == 1
    assert ("duplicate_rows", None) in codes(select(table, out=tmp_path).to_dict())
    assert library.load_result(tmp_path / "earlier" / "1").to_dict() == before.to_dict()


@pytest.mark.parametrize(
    ("name", "ids"),
    [("customer_id", range(300)), ("who", [f"x{n}" for n in range(300)]), ("k", range(300))],
)
def test_an_id_of_people_is_noticed(warned, name, ids):
    table = applicants(300).with_columns(pl.Series(name, ids))[np.arange(1200) // 4]
    drift = np.random.default_rng(0).normal(0, 0.5, 1200)
    monthly = table.with_columns((pl.col("debt") + drift).round(1))
    found = warned(monthly)
    assert ("repeated_person", name) in found
    assert ("duplicate_rows", None) not in found
    assert ("repeated_person", name) not in warned(monthly, "--person", name)
    assert ("repeated_person", name) not in warned(table)


def test_a_branch_is_no_person(warned):
    branch = np.random.default_rng(1).integers(80, size=900)
    assert not warned(applicants().with_columns(branch_id=branch, region=branch // 10))


@pytest.mark.parametrize("filler", [0, 1, "none"])
def test_a_leak_behind_a_filler(warned, filler):
    table, rng = applicants(), np.random.default_rng(1)
    values = rng.choice(["call", "letter"], 900) if filler == "none" else rng.lognormal(6, 1, 900)
    happened = (table["bad"] == 1).to_numpy() & (rng.random(900) < 0.5)
    assert warned(table.with_columns(after=np.where(happened, values, filler))) == {
        ("leak", "after")
    }
    by_chance = np.where(rng.random(900) < 0.2, values, filler)
    assert not warned(table.with_columns(after=by_chance))


@pytest.mark.parametrize("lower", [False, True])
def test_a_current_score_that_runs_the_other_way(lower):
    result = select(applicants(), current_score="debt", approval_rate=0.6, lower_is_better=lower)
    assert (("score_direction", "debt") in codes(result.to_dict())) != lower


@pytest.mark.parametrize(
    ("name", "target", "favourable", "sensitive"),
    [
        ("compas.csv", "two_year_recid", 0, "race"),
        ("adult.csv", "Income", ">50K", "sex"),
        ("raw/telco.csv", "Churn", "No", "gender"),
    ],
)
def test_public_data_raises_no_false_alarm(fairsift, data_dir, name, target, favourable, sensitive):
    roles = "--target", target, "--favourable", favourable, "--sensitive", sensitive
    found = dict(codes(fairsift("inspect", data_dir / name, *roles, "--json").document))
    assert not found.keys() & {"duplicate_rows", "repeated_person", "leak"}
