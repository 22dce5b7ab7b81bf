import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fairsift
from tests.support.command import run_command

pytestmark = pytest.mark.filterwarnings("ignore::fairsift.FairsiftWarning")

WAYS = [{"method": "permutation"}, {"method": "oob-impurity"}, {"method": "null", "n_repeats": 19}]


def measured(X, y, **more):
    result = fairsift.feature_importance(X, y, n_estimators=10, random_state=0, **more)
    return {entry["column"]: entry for entry in result.importances}


def two_markets():
    """The outcome follows `a` in four rows of five, and `b` in the rest, which weigh far more."""
    rng = np.random.default_rng(0)
    X, is_heavy = pl.DataFrame(rng.normal(size=(1000, 2)), ["a", "b"]), rng.random(1000) < 0.2
    return X, np.where(is_heavy, X["b"], X["a"]) > 0, np.where(is_heavy, 40.0, 1.0)


@pytest.mark.parametrize(
    "way",
    [
        *WAYS,
        {"method": "impurity"},
        {"estimator": make_pipeline(StandardScaler(), LogisticRegression())},
    ],
)
def test_weights_decide_which_column_matters(way):
    X, y, weights = two_markets()
    assert [*measured(X, y, **way)] == ["a", "b"]
    found = measured(X, y, sample_weight=weights, **way)
    assert found["b"]["value"] > 2 * found["a"]["value"]


def test_equal_weights_change_nothing_and_a_weight_of_zero_drops_its_row():
    X, y, weights = two_markets()
    kept = weights > 1
    assert measured(X, y, sample_weight=3.0 * kept) == measured(X.filter(kept), y[kept])


@pytest.mark.parametrize("way", WAYS)
def test_a_column_that_only_tells_people_apart_does_not_matter(way):
    rng, people = np.random.default_rng(0), np.arange(900) // 6
    X = pl.DataFrame({"height": rng.normal(size=150)[people], "noise": rng.normal(size=900)})
    y = (rng.random(150) < 0.5)[people]
    assert measured(X, y, **way)["height"]["low"] > 0
    found = measured(X, y, groups=people, **way)["height"]
    assert found["low"] < 0
    assert found.get("p_value", 1) > 0.05


def test_the_flags_are_the_keywords(tmp_path):
    (X, y, weights), people = two_markets(), np.arange(1000) // 2
    X.with_columns(y=y, w=weights, who=people).write_parquet(tmp_path / "t.parquet")
    flags = "--target y --weight w --person who --trees 10 --seed 0 --json"
    printed = run_command("importance", tmp_path / "t.parquet", *flags.split()).document[
        "importances"
    ]
    assert printed == [*measured(X, y, sample_weight=weights, groups=people).values()]
