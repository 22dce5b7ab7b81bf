import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import config_context
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from fairsift import FairsiftWarning, ForestClassifier, InputError, feature_importance
from tests.support.internals import PROXY
from tests.support.tables import lending_frame

METHODS = ("permutation", "oob-impurity", "null", "impurity")
UNBIASED = METHODS[:3]


def quick(method):
    return {"method": method, "n_repeats": 19 if method == "null" else None}


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("method", UNBIASED)
def test_real_columns_rank_above_noise_of_many_levels(frame, measured, method, n_classes):
    X, y = frame
    if n_classes == 3:
        y = np.where((X["kind"] == "b") & (y == 0), "other", y.astype(str))
    found = measured(X, y, **quick(method))
    real, noise = found["importances"][:2], found["importances"][2:]
    assert {entry["column"] for entry in real} == {"strong", "kind"}
    assert all(entry["low"] > 0 and entry.get("p_value", 0) <= 0.05 for entry in real)
    assert all(e["low"] < 0 < e["high"] and e.get("p_value", 1) > 0.05 for e in noise)
    assert len(found["classes"]) == n_classes


@pytest.mark.parametrize("method", UNBIASED[:2])
def test_intervals_cover_the_sampling_of_rows(measured, method):
    entries = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(300, 3))
        found = measured(X, X[:, 0] + rng.normal(size=300) > 0, method=method)["of"]
        entries.append(
            [[found[name][k] for k in ("value", "low", "high")] for name in ("x0", "x1")]
        )
    values, lows, highs = np.transpose(entries)
    truth = np.array([[values[0].mean()], [0]])
    # Forests grown on other rows would lean on a real column more or less, which widens its spread.
    assert (((lows <= truth) & (truth <= highs)).mean(axis=1) >= [0.8, 0.9]).all()
    # Wide intervals cover anything.
    assert ((highs - lows).mean(axis=1) < 8 * values.std(axis=1)).all()


@pytest.mark.parametrize("method", METHODS)
def test_awkward_columns_get_a_value_or_a_message(measured, method):
    rng, n = np.random.default_rng(0), 2_400
    real = rng.normal(size=n)
    X = pd.DataFrame(
        {
            "real": real,
            "row_id": np.arange(n),
            "name": [f"person {i}" for i in range(n)],
            "street": [f"street {i}" for i in rng.permutation(n) // 2],
            "same": "yes",
            "empty": np.nan,
        }
    )
    found = measured(X, real + rng.normal(size=n) > 0, n_estimators=3, **quick(method))
    assert found["codes"] >= {
        *(("identifier", "row_id"), ("identifier", "name"), ("many_levels", "street")),
        *(("constant", "same"), ("constant", "empty")),
    }
    assert found["excluded"] == ["name"]
    for name in "same", "empty":
        assert [found["of"][name][key] for key in ("low", "value", "high")] == [0, 0, 0]
    assert method == "impurity" or found["importances"][0]["column"] == "real"


@pytest.mark.parametrize("method", METHODS)
def test_nothing_but_a_constant(measured, method):
    found = measured(np.ones((20, 1)), np.arange(20) % 2, **quick(method))
    assert found["of"]["x0"]["high"] == 0


@pytest.mark.parametrize("method", METHODS)
def test_one_seed_gives_one_answer_on_any_threads_and_frame(frame, measured, method):
    X, y = frame
    options = quick(method) | {"n_estimators": 6}
    first = measured(X, y, **options)
    assert measured(pl.from_pandas(X), y, n_jobs=3, **options) == first
    assert measured(X, y, **options, random_state=1)["of"] != first["of"]


@pytest.mark.parametrize("method", ["permutation", "oob-impurity", "impurity"])
def test_copies_are_reported_and_can_be_measured_together(frame, measured, method):
    X, y = frame
    X = X.assign(copy=np.exp(X["strong"]), sort=X["kind"].str.upper())
    apart = measured(X, y, method=method)
    assert apart["related"] == [["strong", "copy"], ["kind", "sort"]]
    assert ("related", "strong") in apart["codes"]
    together = measured(X, y, method=method, column_groups="related")
    assert together["of"]["strong + copy"]["value"] > 1.3 * apart["of"]["strong"]["value"]
    assert ("related", "strong") not in together["codes"]
    named = measured(X, y, method=method, column_groups={"size": ["copy", 0]})
    assert named["of"]["size"]["columns"] == ["strong", "copy"]
    assert named["of"]["size"]["value"] == pytest.approx(together["of"]["strong + copy"]["value"])


@pytest.mark.parametrize("to_frame", [pd.DataFrame, pl.from_pandas])
@pytest.mark.parametrize("last", [LogisticRegression(), RidgeClassifier(), LinearRegression()])
def test_pipelines_get_whole_columns_fitted_or_not(frame, measured, to_frame, last):
    if to_frame is pl.from_pandas:
        reason = "before 1.8, ColumnTransformer fails on Polars frames with sparse dummies"
        pytest.importorskip("sklearn", minversion="1.8", reason=reason)
    X, y = frame
    X = X.assign(kind=X["kind"].astype("category")).set_axis(np.arange(len(X))[::-1] // 2)
    y = y if isinstance(last, LinearRegression) else np.array(["yes", "no"])[y]
    columns = make_column_transformer((OneHotEncoder(), ["kind"]), ("passthrough", ["strong"]))
    pipeline = make_pipeline(columns, type(last)())
    unfitted = measured(to_frame(X), y, estimator=pipeline)
    assert not hasattr(pipeline, "n_features_in_")
    pipeline.fit(to_frame(X.iloc[:300]), y[:300])
    for found in unfitted, measured(to_frame(X.iloc[300:]), y[300:], estimator=pipeline):
        assert [entry["column"] for entry in found["importances"][:2]] == ["strong", "kind"]
        assert found["of"]["strong"]["low"] > 0
        assert found["of"]["town"]["high"] == pytest.approx(0, abs=1e-12)


def test_an_estimator_may_know_more_classes_than_the_rows_show(frame, measured):
    X, y = frame
    model = ForestClassifier(10, random_state=0).fit(X[:300], [-1, *y[1:300]])
    assert measured(X[300:], y[300:], estimator=model)["of"]["strong"]["low"] > 0.05
    with pytest.raises(InputError, match="as it was given for fitting"):
        measured(X, np.array(["no", "yes"])[y], estimator=model)


def test_a_planted_proxy_carries_the_disparity(measured):
    loans = lending_frame(4_000)
    X, y = loans.drop("repaid"), loans["repaid"]
    found = measured(X, y, sensitive="group=B", pos_label="yes")
    assert found["excluded"] == ["group"]
    of = {name: entry["sensitive"][0] for name, entry in found["of"].items()}
    assert of[PROXY]["reveals"] > 0.85 > 0.55 > of["income"]["reveals"]
    assert of[PROXY]["gaps"]["selection_rate"]["low"] > 0
    assert max(of, key=lambda name: of[name]["gaps"]["selection_rate"]["value"]) == PROXY

    other = measured(X.drop("group"), y, sensitive_features=X["group"], pos_label="no")
    swapped = other["of"][PROXY]["sensitive"][0]["gaps"]
    assert swapped["fpr"]["value"] == pytest.approx(of[PROXY]["gaps"]["fnr"]["value"], abs=0.03)


def test_gaps_of_a_known_rule(measured):
    """The model approves exactly group 1, so shuffling that column closes every gap from 1."""
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(2_000, 2))
    model = LogisticRegression().fit(X, X[:, 0])
    found = measured(X, rng.integers(2, size=2_000), estimator=model, sensitive="x0")["of"]
    for rate in "selection_rate", "fpr", "fnr":
        assert found["x0"]["sensitive"][0]["gaps"][rate]["value"] == pytest.approx(1, abs=0.04)
        assert found["x1"]["sensitive"][0]["gaps"][rate]["value"] == 0
    assert found["x0"]["sensitive"][0]["reveals"] == 1


def test_tiny_groups_hide_no_cause(measured):
    """Two groups of five rows have the extreme rates, with or without the column that matters."""
    rng = np.random.default_rng(0)
    groups = np.repeat(["a", "b", "all in", "all out"], [1_000, 1_000, 5, 5])
    merit = np.concatenate([rng.normal(size=2_000), [9] * 5, [-9] * 5])
    X = np.column_stack([merit, groups == "a"])
    y = merit + X[:, 1] > 0.5
    found = measured(X, y, estimator=LogisticRegression().fit(X, y), sensitive_features=groups)
    assert found["of"]["x1"]["sensitive"][0]["gaps"]["selection_rate"]["low"] > 0.25


def test_gaps_with_three_classes_and_another_method(frame, measured):
    X, y = frame
    group = np.where(X["strong"] > 0, "high", "low")
    found = measured(X, y + (X["kind"] == "b"), sensitive_features=group, method="oob-impurity")
    assert found["of"]["strong"]["sensitive"][0]["gaps"]["selection_rate"]["low"] > 0.1


def test_rows_without_an_outcome_are_left_out_with_a_warning(frame, measured):
    X, y = frame
    with pytest.warns(FairsiftWarning, match="100 rows have no value"):
        found = feature_importance(X, [*[None] * 100, *y[100:]], n_estimators=30, random_state=0)
    assert found.importances[0]["column"] == "strong"
    assert found.to_dict()["rows"] == {"all": 500, "holdout": 500}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "permutaton"}, "Did you mean 'permutation'"),
        ({"method": "null", "n_repeats": 5}, "at least 19"),
        ({"method": "null", "estimator": LogisticRegression()}, 'Only "permutation"'),
        ({"estimator": LogisticRegression}, "scikit-learn estimator"),
        ({"estimator": LinearRegression(), "sensitive": "kind"}, "need a classifier"),
        ({"column_groups": ["strong", "kind"]}, "list of lists"),
        ({"column_groups": [["strong", "kind"], ["kind"]]}, "'kind' is in two groups"),
        ({"column_groups": [["strnog"]]}, "Did you mean 'strong'"),
        ({"coding": "target"}, "no coding"),
        ({"y": np.zeros(600)}, "only the value"),
        ({"y": np.arange(600) / 7}, "as a rule"),
        ({"y": np.arange(599)}, "same number"),
        ({"y": [None] * 600}, "at least 10 rows"),
    ],
)
def test_bad_arguments(frame, measured, options, message):
    with pytest.raises(InputError, match=message):
        measured(**{"X": frame[0], "y": frame[1]} | options)


def test_an_estimator_is_asked_under_the_users_configuration(frame, measured):
    X, y = frame
    by_name = make_column_transformer(("passthrough", ["strong"]))
    model = make_pipeline(StandardScaler(), by_name, LogisticRegression())
    numbers = X[["strong"]].assign(other=np.arange(len(X)) % 7)
    with config_context(transform_output="pandas"):
        found = measured(numbers, y, estimator=model)["of"]
    assert found["strong"]["low"] > 0
    assert found["other"]["value"] == 0
