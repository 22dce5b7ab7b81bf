"""The user's model gets the user's data, so the baseline is their own fit."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, StandardScaler
from xgboost import XGBClassifier

import fairsift
from fairsift import FairsiftWarning, InputError
from tests.models.lending import fitted, parts, select
from tests.support.loopback import LoopbackCluster

pytestmark = pytest.mark.filterwarnings("ignore::fairsift.FairsiftWarning")

ROWS = 300
NUMBERS = ["float64", "float32", "int8", "boolean"]
GAPS = ["gaps", "nullable"]
TEXTS = ["cased", "percent", "digits", "spaced"]
CATEGORIES = ["ordered", "unused", "terms"]


def table_of(seed=0):
    """A column of each type, all of which bear on the outcome."""
    rng = np.random.default_rng(seed)
    risk = rng.normal(size=ROWS)

    def banded(*values):
        noisy = risk + rng.normal(size=ROWS)
        bands = np.argsort(np.argsort(noisy)) * len(values) // ROWS
        return np.array(values, object)[bands]

    days = pd.to_timedelta(banded(1, 20, 45).astype(int), "D")
    columns = {
        "float64": risk + rng.normal(size=ROWS),
        "float32": (risk + rng.normal(size=ROWS)).astype(np.float32),
        "int8": banded(1, 2, 5).astype(np.int8),
        "boolean": banded(False, True).astype(bool),
        "gaps": banded(0.5, np.nan, 2.5, 4.0).astype(float),
        "nullable": pd.array(banded(1, None, 3), "Int64"),
        "cased": banded("a", "B", "A", "b"),
        "percent": banded("5%", "10%", "20%"),
        "digits": banded("007", "7", "7.0"),
        "spaced": banded("car", "N/A", "car ", "home"),
        "ordered": pd.Categorical(banded("low", "mid", "high"), ["low", "mid", "high"], True),
        "unused": pd.Categorical(banded("z", "Z", "m"), ["z", "never", "m", "Z"]),
        "terms": pd.Categorical(banded(36, 6, 12), [36, 12, 6]),
        "zoned": pd.Timestamp("2020-01-01 23:00", tz="America/New_York") + days,
    }
    return pd.DataFrame(columns).assign(sex=rng.choice(["F", "M"], ROWS), default=(risk > 0.3) * 1)


def _days(frame):
    return np.asarray(frame["zoned"].dt.day)[:, None]


def _codes(frame):
    return np.column_stack([frame[name].cat.codes for name in frame])


def pipeline_for(columns, rng):
    def step(name):
        if name in NUMBERS:
            return StandardScaler()
        if name in GAPS:
            return SimpleImputer(strategy="constant", fill_value=-3)
        if name == "zoned":
            return FunctionTransformer(_days)
        ways = [OneHotEncoder(sparse_output=False), OrdinalEncoder(), FunctionTransformer(_codes)]
        return ways[rng.integers(3 if name in CATEGORIES else 2)]

    steps = ((step(name), [name]) for name in columns)
    return make_pipeline(make_column_transformer(*steps), line())


def line():
    return LogisticRegression(solver="newton-cholesky")


def catboost(columns, rng=None):
    named = [name for name in columns if name in TEXTS + CATEGORIES]
    quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    return CatBoostClassifier(4, depth=2, cat_features=tuple(named), random_seed=1, **quiet)


TREES = {"n_estimators": 4, "max_depth": 2, "n_jobs": 1, "random_state": 1}
FOR_TREES = NUMBERS + GAPS + CATEGORIES
# The columns that each takes by hand, and how it is made for some of them.
MODELS = {
    "pipeline": ([*FOR_TREES, *TEXTS, "zoned"], pipeline_for),
    "logistic": ([*NUMBERS, "digits", "terms"], lambda *_: line()),
    "imputing": (NUMBERS + GAPS, lambda *_: make_pipeline(SimpleImputer(), line())),
    "lightgbm": (FOR_TREES, lambda *_: LGBMClassifier(**TREES, verbose=-1)),
    "xgboost": (FOR_TREES, lambda *_: XGBClassifier(**TREES, enable_categorical=True)),
    "histogram": (FOR_TREES, lambda *_: HistGradientBoostingClassifier(max_iter=3, max_depth=2)),
    "catboost": ([*NUMBERS, "gaps", *TEXTS, *CATEGORIES], catboost),
}


def own_scores(model, train, test, columns):
    return clone(model).fit(train[columns], train["default"]).predict_proba(test[columns])[:, 0]


@pytest.mark.parametrize(
    ("seed", "name"), list(enumerate([*MODELS, *MODELS, "pipeline", "pipeline", "pipeline"]))
)
def test_the_baseline_is_the_users_own_fit(seed, name):
    rng, table = np.random.default_rng(seed), table_of(seed)
    usable, make = MODELS[name]
    columns = rng.permutation(usable)[:6].tolist()
    model, table = make(columns, rng), table[[*sorted(columns), "sex", "default"]]
    settings = {"current": columns, "require": columns}
    if seed % 2:
        train, test = table[:200], table[200:].iloc[:, ::-1]
        result = select(train, model, test=test, **settings)
    else:
        result = select(table, model, **settings)
        train, test = parts(table, result)
    expected = own_scores(model, train, test, columns)
    assert_allclose(result.holdout_scores()["baseline_score"], expected, atol=1e-7)
    assert list(result.model.feature_names_in_) == columns
    assert_allclose(result.model.predict_proba(test)[:, 0], expected, atol=1e-7)
    assert_allclose(result.model.predict_proba(pl.from_pandas(test))[:, 0], expected, atol=1e-6)


class Strict(ClassifierMixin, BaseEstimator):
    """Takes only columns of the types in `schema`, under the configuration that it was made in."""

    def __init__(self, schema, output="default"):
        self.schema, self.output = schema, output

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        self.predict_proba(X)
        return self

    def predict_proba(self, X):
        for name in X.columns:
            # Polars' Categorical arrives as an Enum, which has a table of values of its own.
            is_enum = self.schema[name] == "Categorical" and isinstance(X[name].dtype, pl.Enum)
            assert is_enum or repr(X[name].dtype) == self.schema[name]
        assert sklearn.get_config()["transform_output"] == self.output
        probabilities = np.full(len(X), 0.4) + np.arange(len(X)) % 2 / 5
        return np.column_stack([1 - probabilities, probabilities])

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_every_fit_gets_every_type_and_the_configuration(library):
    table = table_of() if library == "pandas" else pl.from_pandas(table_of())
    X = table[list(table.columns[:-2])]
    model = Strict({name: repr(X[name].dtype) for name in X.columns}, library)
    small = {"population_size": 4, "generations": 1, "cv": 2, "n_jobs": 2, "random_state": 0}
    with sklearn.config_context(transform_output=library):
        search = fairsift.AlternativeSearchCV(model, **small).fit(X, table["default"], table["sex"])
        selector = fairsift.FairFeatureSelector(model, **small)
        selector.fit(X, table["default"], table["sex"])
    assert np.isfinite([*search.cv_results_["gmean"], *selector.cv_results_["gmean"]]).all()
    assert search.predict(X).shape == (ROWS,)


def encoding(*columns):
    encoder = OneHotEncoder(handle_unknown="ignore")
    return make_pipeline(make_column_transformer((encoder, list(columns))), line())


def test_a_files_text_reaches_the_encoder_as_written(tmp_path):
    columns = ["cased", "percent", "spaced"]
    table_of()[[*columns, "sex", "default"]].to_csv(tmp_path / "loans.csv", index=False)
    result = select(tmp_path / "loans.csv", encoding(*columns), require=columns)
    train, test = parts(pd.read_csv(tmp_path / "loans.csv"), result)
    expected = own_scores(encoding(*columns), train, test, columns)
    assert_allclose(result.holdout_scores()["baseline_score"], expected, atol=1e-7)
    assert_allclose(result.model.predict_proba(test)[:, 0], expected, atol=1e-7)
    warned = [w["column"] for w in result.to_dict()["warnings"] if w["code"] == "similar_spellings"]
    assert warned == ["cased", "spaced"]


def test_coding_kind_and_missing_still_act():
    table = table_of()[["int8", "terms", "sex", "default"]]

    def names(learner, **settings):
        model = select(table, learner, require=["int8", "terms"], **settings).model
        return list(model.estimator_.feature_names_in_)

    assert names(line()) == ["int8", "terms"]
    assert names(line(), coding="one-hot") == ["int8", "terms_6", "terms_12", "terms_36"]
    assert names(line(), kinds={"int8": "categorical"}) == ["int8_1", "int8_2", "int8_5", "terms"]
    model = select(table, encoding("int8", "terms"), require="int8", missing=["5"]).model
    assert_array_equal(model.estimator_[0].transformers_[0][1].categories_[0], [1, 2, np.nan])


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t.assign(cased=t["cased"].str.lower()),
        lambda t: t.assign(ordered=t["ordered"].cat.reorder_categories(["high", "low", "mid"])),
        lambda t: t.astype({"ordered": str}),
    ],
)
def test_a_log_is_not_used_for_other_cells(change, tmp_path):
    table = table_of()[["cased", "ordered", "sex", "default"]]
    table["cased"] = table["cased"].mask(table.index > 20, table["cased"].str.lower())
    for _ in range(2):
        fitted(table, encoding("cased", "ordered"), checkpoint=tmp_path)
    with pytest.raises(InputError, match="different problem"):
        fitted(change(table), encoding("cased", "ordered"), checkpoint=tmp_path)


@pytest.mark.filterwarnings("error::fairsift.FairsiftWarning")
@pytest.mark.parametrize("learner", ["forest", encoding("boolean", "ordered", "int8")])
def test_the_delivered_model_takes_other_types_and_warns_of_new_values(learner):
    table = table_of()[["boolean", "ordered", "int8", "sex", "default"]]
    model = select(table, learner, require=["boolean", "ordered", "int8"]).model
    expected = model.predict_proba(table)
    assert_allclose(model.predict_proba(table.astype({"ordered": str, "int8": float})), expected)
    assert_allclose(model.predict_proba(table.astype({"boolean": int})), expected)
    with pytest.warns(FairsiftWarning, match="33% of the values in 'ordered' are new"):
        model.predict(table.assign(ordered=table["ordered"].astype(str).replace("low", "poor")))


def test_a_gap_in_a_new_row_is_filled_for_a_model_that_takes_none():
    table = table_of()[["float64", "boolean", "sex", "default"]]
    model = fitted(table, line())
    usual = pd.DataFrame({"float64": [table["float64"].median()], "boolean": [False]})
    gaps = pd.DataFrame({"float64": [np.nan], "boolean": [None]})
    assert_allclose(model.predict_proba(gaps), model.predict_proba(usual))


def test_catboost_gets_the_usual_category_for_a_gap_that_training_lacked():
    table = table_of()[["float64", "unused", "sex", "default"]]
    model = fitted(table, catboost(["unused"]))
    usual = table.assign(unused=table["unused"].mode()[0])
    gaps = table.assign(unused=table["unused"].where(table["float64"].isna()))
    assert_allclose(model.predict_proba(gaps), model.predict_proba(usual))


def test_catboost_is_never_given_text_in_a_polars_frame():
    class Watched(CatBoostClassifier):
        def fit(self, X, y, **keywords):
            kinds.add(type(X))
            return super().fit(X, y, **keywords)

    kinds = set()
    table = table_of()[["float64", "cased", "unused", "sex", "default"]]
    select(pl.from_pandas(table), Watched(**catboost(["cased", "unused"]).get_params()))
    assert kinds == {pd.DataFrame}


def test_lightgbm_keeps_its_integer_categories_beside_added_text():
    table = table_of()[["float64", "int8", "spaced", "sex", "default"]]
    learner = LGBMClassifier(n_estimators=4, categorical_feature=[1])
    booster = fitted(table, learner, current=["float64", "int8"]).estimator_.booster_
    columns = booster.dump_model()["feature_infos"]
    assert [bool(each["values"]) for each in columns.values()] == [False, True, True]


class WithThreshold(LogisticRegression):
    threshold = 0.5

    def predict(self, X):
        return (self.predict_proba(X)[:, 1] > self.threshold) * 1


def test_a_threshold_that_was_set_on_the_finished_model_is_kept():
    table = table_of()[["float64", "gaps", "sex", "default"]].fillna(1)
    X, y = table[["float64", "gaps"]], table["default"]
    booster, own = catboost([]).fit(X, y), WithThreshold()
    booster.set_probability_threshold(0.45)
    own.threshold = 0.45
    for learner in booster, make_pipeline(FunctionTransformer(), booster), own:
        model = fitted(table, learner)
        assert_array_equal(model.predict(X), model.predict_proba(X)[:, 1] > 0.45)


def logistic_loss(labels, margins):
    probabilities = 1 / (1 + np.exp(-margins))
    return probabilities - labels, probabilities * (1 - probabilities)


class Stretched(LogisticRegression):
    def predict_proba(self, X):
        margins = self.decision_function(X)
        return np.column_stack([-margins, margins])


@pytest.mark.filterwarnings("ignore:Cannot compute class probabilities")
@pytest.mark.parametrize(
    "learner",
    [
        XGBClassifier(**TREES, objective="binary:logitraw"),
        LGBMClassifier(**TREES, objective=logistic_loss, verbose=-1),
        Stretched(),
    ],
)
def test_scores_outside_0_to_1_are_margins(learner):
    table = table_of()[["float64", "float32", "sex", "default"]]
    X = table[["float64", "float32"]]
    result = select(table, learner, require=list(X), cutoff="half")
    assert not hasattr(result.model, "predict_proba")
    assert (result.model.cutoff_, result.to_dict()["model"]["score"]) == (0, "margin")
    margins = result.model.estimator_.predict_proba(X).reshape(ROWS, -1)[:, -1]
    assert_allclose(result.model.decision_function(X), margins)
    assert_array_equal(result.model.predict(X), margins >= 0)


def test_the_cells_and_the_configuration_reach_a_cluster(tmp_path):
    columns = ["cased", "ordered", "float32"]
    table = table_of()[[*columns, "sex", "default"]]
    coded = make_column_transformer((OrdinalEncoder(), ["cased"]), remainder="passthrough")
    # Only a frame keeps 'ordered' a category, so every fit fails under another configuration.
    model = make_pipeline(coded, HistGradientBoostingClassifier(max_iter=3))
    with sklearn.config_context(transform_output="pandas"), LoopbackCluster(tmp_path) as cluster:
        cluster.wait_for(cluster.start_worker())
        shared = select(table, model, require=columns, client=cluster.address).to_dict()
        alone = select(table, model, require=columns).to_dict()
    assert shared["search"] == alone["search"]
    assert shared["model"]["coding"] == "native"
