"""A row scores alike alone and in any batch, from text or typed cells, wherever it is scored."""

import datetime as dt
import io
import runpy
import warnings
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from xgboost import XGBClassifier

import fairsift
from tests.export.services import write
from tests.support.command import run_command

pytestmark = pytest.mark.filterwarnings("ignore")

NUMBERS = ["amount", "single", "count", "nullable"]
CATEGORIES = ["home", "grade", "term", "owner"]
# A file spells these two, and a frame has them typed.
SPELT = ["pay", "rate"]
DATES = ["opened", "seen"]
ROLES = {"target": "repaid", "favourable": "yes", "sensitive": "sex"}


def applicants(rows, seed, is_later=False):
    """Later rows have new categories, other spellings, and gaps in every column."""
    rng = np.random.default_rng(seed)
    merit = rng.normal(size=rows)

    def noisy():
        return merit + 1.5 * rng.normal(size=rows)

    def banded(*values):
        return np.array(values, object)[np.argsort(np.argsort(noisy())) * len(values) // rows]

    homes = ["own", "rent", None, "été"] + ["Own ", "boat"] * is_later
    table = pd.DataFrame(
        {
            "amount": pd.Series(noisy().round(3)).mask(rng.random(rows) < 0.1),
            "single": noisy().round(1).astype(np.float32),
            "count": banded(0, 1, 2, 7).astype(np.int16),
            "nullable": pd.array(banded(1, None, 3), "Int64"),
            "home": pd.Series(banded(*homes), dtype="str"),
            "grade": pd.Categorical(banded("low", "mid", "high"), ["low", "mid", "high"], True),
            "term": pd.Categorical(banded(36, 6, 12, *[24] * is_later)),
            "owner": banded(False, True).astype(bool),
            "pay": (5000 + 900 * noisy()).round(2),
            "rate": (120 + 20 * noisy()).round() / 1000,
            "opened": pd.Timestamp("2020-06-01") + pd.to_timedelta((90 * noisy()).round(), "D"),
            "seen": pd.Timestamp("2021-01-01", tz="Asia/Tokyo")
            + pd.to_timedelta((900 * noisy()).round(), "min"),
        }
    )
    if is_later:
        table = table.astype({"count": "Int16", "owner": "boolean"})
        table = table.mask(rng.random(table.shape) < 0.08)
    sex = np.where(table["amount"] + rng.normal(size=rows) > 0, "F", "M")
    return table.assign(sex=sex, repaid=np.where(merit > 0, "yes", "no"))


def as_text(table, date_format="%d/%m/%Y"):
    """As a file has it, and as the manual says to read one."""
    texts = table.astype(object).map(str, na_action="ignore")
    texts["single"] = table["single"].astype(str).where(table["single"].notna())
    texts["pay"] = table["pay"].map("USD {:,.2f}".format, na_action="ignore")
    texts["rate"] = table["rate"].map("{:.1%}".format, na_action="ignore")
    texts["opened"] = table["opened"].dt.strftime(date_format)
    return texts.fillna("").astype(str)


def type_of_cell(frame):
    """It sees whether a column of whole numbers has turned into floats."""
    return np.array([[len(str(cell))] for cell in frame["count"].to_list()])


def encoding(last):
    numbers = make_pipeline(SimpleImputer(), StandardScaler()), NUMBERS
    text = OneHotEncoder(handle_unknown="ignore", sparse_output=False), CATEGORIES
    picky = FunctionTransformer(type_of_cell), ["count"]
    return make_pipeline(make_column_transformer(numbers, text, picky), last)


TREES = {"n_estimators": 6, "max_depth": 3}
EVERYTHING = NUMBERS + CATEGORIES + SPELT + DATES
# Each learner, its settings, and the columns that it is given.
LEARNERS = {
    "forest": ("forest", {"trees": 6}, EVERYTHING),
    "integer forest": ("forest", {"trees": 6, "coding": "integer"}, EVERYTHING),
    "logistic": ("logistic", {}, EVERYTHING),
    "named lightgbm": ("lightgbm", {"trees": 6}, EVERYTHING),
    "named catboost": ("catboost", {"trees": 6}, EVERYTHING),
    "our classifier": (fairsift.ForestClassifier(**TREES), {}, EVERYTHING),
    "pipeline": (encoding(LogisticRegression()), {}, NUMBERS + CATEGORIES),
    "lightgbm": (LGBMClassifier(**TREES), {}, [*NUMBERS, "grade", "term", "owner", *SPELT]),
    "xgboost": (XGBClassifier(**TREES, enable_categorical=True), {}, EVERYTHING),
    "histograms": (HistGradientBoostingClassifier(max_iter=6), {}, [*NUMBERS, "grade", "term"]),
    "catboost": (
        CatBoostClassifier(**TREES, cat_features=["home", "count"], max_ctr_complexity=1),
        {},
        ["amount", "count", "home", "pay"],
    ),
}
LEVERS = [
    {"vary": "influence"},
    {"vary": "weights", "calibrate": True},
    {"vary": "columns,influence", "approval_rate": 0.6},
]
CASES = [(name, source) for name in LEARNERS for source in ("file", "pandas", "polars")]


def searched(seed, name, source):
    learner, settings, columns = LEARNERS[name]
    table = applicants(400, seed)
    lever = LEVERS[(seed + seed // 3) % len(LEVERS)]
    kept = [*columns, "sex", "repaid"]
    as_text(table)[kept].to_csv("train.csv", index=False)
    data = {"file": "train.csv", "pandas": table[kept], "polars": pl.from_pandas(table[kept])}
    settings = settings | lever | {"accuracy_tolerance": 0.2, "folds": 2, "seed": seed, "jobs": 1}
    settings |= {"max_evaluations": 4, "current": columns}
    return table, fairsift.select(data[source], **ROLES, learner=learner, **settings, out="run")


@pytest.mark.parametrize(("seed", "case"), enumerate(CASES), ids=[" of ".join(c) for c in CASES])
def test_a_row_scores_alike_everywhere(seed, case, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table, result = searched(seed, *case)
    model, held_out = result.model, result.holdout_scores()

    def assert_alike(found, wanted):
        assert_allclose(np.asarray(found), wanted, rtol=0, atol=1e-12)

    def scores(rows):
        return model.predict_proba(rows)[:, 1]

    assert_alike(scores(table.iloc[held_out["row"]]), held_out["selected_score"])
    assert_array_equal(
        model.predict(table.iloc[held_out["row"]]) == "yes", held_out["selected_decision"]
    )

    typed = applicants(40, seed + 100, is_later=True)
    # Only a file has taught the model that the day comes first.
    texts = as_text(typed, "%d/%m/%Y" if case[1] == "file" else "%d %b %Y")
    wanted = scores(typed)
    assert np.ptp(wanted) > 0
    some = np.random.default_rng(seed).permutation(len(typed))[:7]
    service = runpy.run_path(str(write(model, tmp_path / "service") / "score.py"))["score"]
    for rows in typed, texts, pl.from_pandas(typed), pl.from_pandas(texts):
        take = rows.iloc if isinstance(rows, pd.DataFrame) else rows
        assert_alike(scores(rows), wanted)
        assert_alike(scores(take[some]), wanted[some])
        assert_alike([scores(take[[int(row)]])[0] for row in some[:3]], wanted[some[:3]])
        assert_alike(service(rows, reasons=0)["score"], wanted)
    assert_alike(service(texts.iloc[some[:1]])["score"], wanted[some[:1]])

    texts.to_csv("later.csv", index=False)
    assert run_command("predict", "run", "later.csv", "--out", "out.csv").status == 0
    decided, served = pd.read_csv("out.csv", dtype={"reason_4": str}), service(texts)
    assert_alike(decided["score"], wanted)
    for found in decided, served:
        assert_array_equal(found["decision"], model.predict(typed))
        assert_array_equal(
            found["decision"] == "yes", found["score"] > result.to_dict()["model"]["cutoff"]
        )
        if "reason_1" in found:
            assert_array_equal(
                found["reason_1"].fillna(""), model.reasons(typed)["reason_1"].fillna("")
            )
    unheard = [name for name, factor in model.influence_.items() if factor == 0]
    assert not decided.filter(like="reason_").isin(unheard).any().any()


@pytest.fixture(scope="module")
def scorers(tmp_path_factory):
    """The library's and the service's, of a model that a file was searched for."""
    folder = tmp_path_factory.mktemp("scorers")
    texts = as_text(applicants(400, 0))
    texts.loc[::50, "amount"] = "withheld"
    texts["months"] = [f"{10 + row % 30} months" for row in range(400)]
    texts.to_csv(folder / "train.csv", index=False)
    columns = [*EVERYTHING, "months"]
    result = fairsift.select(
        folder / "train.csv", **ROLES, learner="logistic", require=columns, seed=0
    )
    service = runpy.run_path(str(write(result.model, folder / "service") / "score.py"))["score"]
    return result.model.predict, lambda rows: service(rows)["decision"]


def later(**cells):
    """With these cells in its third row."""
    rows = as_text(applicants(30, 1)).assign(months="12 months")
    rows.loc[2, list(cells)] = list(cells.values())
    return rows


@pytest.mark.parametrize(
    ("column", "cell", "fix"),
    [
        ("amount", "78*", "Give a number there"),
        ("amount", "90 k", "with no unit"),
        ("amount", "12%", "with no unit"),
        ("amount", "1,5", "with '.' before its decimals"),
        ("amount", "TRUE", "Give a number there"),
        ("pay", "EUR 5,000.00", "in USD as in training"),
        ("months", "3 years", "in months as in training"),
        ("rate", "12", "such as 12%"),
        ("opened", "12/31/2020", "with the day first"),
        ("seen", "03/04/2021", "as 2024-03-31"),
    ],
)
def test_a_cell_that_cannot_be_read_is_refused_in_the_same_words(column, cell, fix, scorers):
    messages = set()
    for score in scorers:
        with pytest.raises(ValueError, match=fix) as refusal:
            score(later(**{column: cell}))
        messages.add(str(refusal.value))
    (message,) = messages
    assert f"In row 3 (index 2), {column!r} holds {cell!r}" in message


@pytest.mark.parametrize(
    ("column", "cell", "meant"),
    [
        ("amount", "Withheld", ""),
        ("pay", "$5,000", "5000"),
        ("pay", "'-5,000 USD", "-5000"),
        ("months", "1 Month", "1"),
        ("rate", "0.125", "12.5%"),
    ],
)
def test_other_spellings_are_read(column, cell, meant, scorers):
    for score in scorers:
        rows = later().assign(**{column: cell})
        assert_array_equal(score(rows), score(rows.assign(**{column: meant})))


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        ({}, None),
        ({"pay": ""}, "'pay' is empty in 30 of 30 rows"),
        ({"grade": ""}, "'grade' is empty in 30 of 30 rows"),
        ({"home": "3"}, "100% of the values in 'home' are new"),
        ({"pay": "500000"}, "100% of the values in 'pay' are new"),
    ],
)
def test_a_column_unlike_training_is_named_in_the_same_words(change, warning, scorers):
    said = []
    for score in scorers:
        with warnings.catch_warnings(record=True, action="always") as given:
            score(later().assign(**change))
        said.append([str(each.message) for each in given])
    assert said[0] == said[1]
    assert [warning in message for message in said[0]] == [True] * bool(warning)


def test_one_rows_blank_is_no_news_where_training_had_blanks(scorers):
    for score in scorers:
        with warnings.catch_warnings(action="error"):
            score(later(amount="", home="").iloc[[2]])


@pytest.mark.parametrize("twin", ["pay", "pay.1", "pay_duplicated_0"])
def test_nobody_is_decided_on_one_of_two_columns(twin, scorers):
    rows = pd.concat([later(), later()["pay"].rename(twin)], axis=1)
    for score in scorers:
        with pytest.raises(ValueError, match="more than one column named 'pay'"):
            score(rows)


def other_types(codes):
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(codes, "D")
    return {
        "times": pd.Series([dt.time(code, 30) for code in codes]),
        "object dates": pd.Series(days.date).mask(codes == 0, None),
        "arrow dates": pd.Series(days).astype("date32[day][pyarrow]"),
        "arrow booleans": pd.Series(codes > 2, dtype="bool[pyarrow]").mask(codes == 0),
        "arrow decimals": pd.Series(
            [Decimal(int(code)) / 2 for code in codes], dtype=pd.ArrowDtype(pa.decimal128(8, 2))
        ),
        "single categories": pd.Series(codes / 10, dtype="float32").astype("category"),
        "durations": pd.Series(pd.to_timedelta(codes * 30, "h")),
        "intervals": pd.Series(pd.cut(codes, 3)),
    }


@pytest.mark.parametrize("learner", ["logistic", "lightgbm", "own lightgbm", "own encoder"])
@pytest.mark.parametrize("name", other_types(np.arange(3)))
def test_a_column_of_any_type_scores_alike_from_text(name, learner):
    table = applicants(300, 0)[["single", "sex", "repaid"]]
    codes = np.random.default_rng(0).integers(4, size=300) + (table["repaid"] == "yes").to_numpy()
    table["x"] = other_types(codes)[name]
    encoder = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["x"]))
    own = {
        "own lightgbm": LGBMClassifier(**TREES),
        "own encoder": make_pipeline(encoder, LogisticRegression()),
    }
    settings = {"learner": own.get(learner, learner), "require": ["single", "x"], "time_limit": 0}
    model = fairsift.select(table, **ROLES, **settings, seed=0, jobs=1).model
    wanted = model.predict_proba(table)
    texts = pd.read_csv(io.StringIO(table.to_csv()), dtype=str, keep_default_na=False)
    assert np.ptp(wanted[:, 1]) > 0.1
    assert_allclose(model.predict_proba(texts), wanted, atol=1e-12)
    assert_allclose([model.predict_proba(table.iloc[[row]])[0] for row in range(6)], wanted[:6])
