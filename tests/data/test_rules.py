"""Rules and codes mean what was typed, or the user is told."""

import datetime as dt
import operator
import shlex

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from sklearn.linear_model import LogisticRegression

import fairsift
from tests.support.command import run_command
from tests.support.internals import (
    DataSet,
    ReadOptions,
    Roles,
    as_categorical,
    hold_out,
    load,
    read_table,
    request_from,
    rows_where,
    table_from,
    with_test_table,
)

pytestmark = pytest.mark.filterwarnings("ignore::fairsift.FairsiftWarning")

OPERATORS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
STAGES = ["Hired", "Offer declined", "Rejected", "No, thanks"]
ROLES = {"target": "repaid", "favourable": "1", "sensitive": ("group",)}


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    columns = {
        "group": rng.choice(["A", "B"], 240),
        "stage": STAGES * 60,
        "mark": rng.integers(60, 90, 240),
        "noise": rng.normal(size=240),
        "repaid": rng.integers(2, size=240),
    }
    return pd.DataFrame(columns)


@pytest.fixture(params=["frame", "file"])
def given(request, tmp_path):
    def as_file(frame):
        frame.to_csv(tmp_path / "table.csv", index=False)
        return tmp_path / "table.csv"

    return as_file if request.param == "file" else lambda frame: frame


def audit(data, **settings):
    usual = {"sensitive": "group", "prediction": "repaid", "approved": 1}
    return fairsift.audit(data, **usual | settings).to_dict()


def warned(document):
    return {each["code"]: each["message"] for each in document["warnings"]}


def counted(**groups):
    rows = [(name, (n < yes) * 1) for name, (size, yes) in groups.items() for n in range(size)]
    return pd.DataFrame(rows, columns=["group", "repaid"])


@pytest.mark.parametrize("sign", OPERATORS)
@pytest.mark.parametrize(
    ("text", "period"),
    [("2024", "2024"), ("2024-02", "2024-02"), ("Dec 2023", "2023-12"), ("2024-12-31",) * 2],
)
def test_a_period_stands_for_all_of_its_moments(sign, text, period):
    times = pd.date_range("2023-11-01", "2025-02-01", freq="8h")
    times = times.append(times - pd.Timedelta(seconds=1))
    wanted = pd.Period(period)
    found = rows_where(table_from(pd.DataFrame({"day": times})), [f"day{sign}{text}"])
    assert (found == OPERATORS[sign](times.to_period(wanted.freq), wanted)).all()


@pytest.mark.parametrize(
    ("values", "labels", "expected"),
    [
        (STAGES, "hired, Offer declined", [1, 1, 0, 0]),
        (STAGES, "No, thanks", [0, 0, 0, 1]),
        (STAGES, ["Hired", "No, thanks"], [1, 0, 0, 1]),
        (STAGES, "!=Hired,Rejected", [0, 1, 0, 1]),
        (["a", "b", "a,b"], "a,b", [0, 0, 1]),
        (["a", "b", "a,b"], {"a", "b"}, [1, 1, 0]),
        ([">50K", "<10K", "other"], ">50K,<10K", [1, 1, 0]),
        ([0, 1, 2, 3], "2,0", [1, 0, 1, 0]),
        ([0, 1, 2, 3], np.array([1.0, 3.0]), [0, 1, 0, 1]),
        (["1", "1,5", "5"], "=1,5", [0, 1, 0]),
        (["1", "1,5", "5"], ">=1,5", [0, 1, 1]),
    ],
)
def test_several_labels(values, labels, expected):
    frame = pd.DataFrame({"group": list("ABCD"[: len(values)]), "x": values})
    groups = audit(frame, prediction="x", approved=labels)["groups"]
    assert [group["approved"] for group in groups] == expected


@pytest.mark.parametrize(
    ("labels", "words"),
    [("Hired,Rejectd", "Did you mean 'Rejected'"), (STAGES, "picks every row"), ([], "is empty")],
)
def test_a_list_that_cannot_be_meant(table, labels, words):
    with pytest.raises(fairsift.InputError, match=words):
        audit(table, target="stage", favourable=labels)


def test_labels_and_codes_survive_the_replay_command(table, tmp_path):
    table.to_csv(path := tmp_path / "stages.csv", index=False)
    labels = ["Hired", "No, thanks"]
    settings = {"target": "stage", "favourable": labels, "missing": {"mark": [60, 61]}}
    document = audit(path, prediction="stage", approved=None, **settings)
    assert document["selection_rate"] == 0.5
    again = run_command(*shlex.split(document["origin"]["command"])[1:], "--json").document
    assert again == document


def test_a_study_file_takes_a_list_and_codes_by_column():
    given = {"favourable": [1, "b"], "read": {"missing": {"sex": [3]}}}
    recipe = DataSet.model_validate({"file": "f", "target": "y", "sensitive": "sex", **given})
    assert (recipe.favourable, recipe.read.missing) == ('"1", "b"', ["sex=3"])


def test_a_repeated_flag_says_which_it_keeps(table, tmp_path):
    table.to_csv(path := tmp_path / "stages.csv", index=False)
    flags = "--sensitive", "group", "--sensitive", "mark<70", "--prediction", "stage", "--json"
    ran = run_command("audit", path, *flags, "--approved=Rejected", "--approved", "Hired")
    assert ran.document["selection_rate"] == 0.25
    assert "--approved takes one value and was given 2" in ran.err
    assert "--sensitive" not in ran.err


def test_a_bare_number_on_scores(table):
    marks = {"prediction": "mark"}
    assert "'>=75'" in warned(audit(table, **marks, approved=75))["bare_number"]
    assert "bare_number" not in warned(audit(table, **marks, approved="=75"))
    assert "bare_number" not in warned(audit(table))
    with pytest.raises(fairsift.InputError, match=r">=75\.5"):
        audit(table, **marks, approved=75.5)
    scores = {"current_score": "mark", "alternative_score": "other", "approved": 75}
    compared = fairsift.compare(table.assign(other=table["mark"] + 1), **ROLES, **scores)
    assert "bare_number" in warned(compared.to_dict())


@pytest.mark.parametrize(
    "settings",
    [
        {"prediction": "share", "approved": "<=43"},
        {"prediction": "share", "approved": ">43"},
        {"where": "share<=43"},
    ],
)
def test_a_rule_that_picks_all_or_none(table, given, settings):
    document = audit(given(table.assign(share=table["mark"].map("{}%".format))), **settings)
    assert "read as 0.62" in warned(document)["idle_rule"]


def test_rows_that_are_left_out_for_being_blank_are_counted(table, given):
    data = given(table.assign(site=["L", "Y", None] * 80))
    assert "leaves out 80 " in warned(audit(data, where="site!=L"))["blank_rows"]
    assert "leaves out 20 " in warned(audit(data, where=["site=Y", "stage=Hired"]))["blank_rows"]


def test_the_median_is_of_the_rows_used_in_whole_people(table):
    used = table[table["stage"] == "Hired"]
    above = (used["mark"] > used["mark"].median()).groupby(used["group"]).sum()
    document = audit(table, prediction="mark", approved="> Median", where="stage=Hired")
    assert [group["approved"] for group in document["groups"]] == above.tolist()
    assert f"which is {used['mark'].median():g} " in document["origin"]["decisions"]


def test_codes_for_one_column_and_for_all(given):
    times = ["9999-12-31 23:59:59", "2024-01-01 10:00:00", "2024-01-02 10:00:00"]
    frame = pd.DataFrame({"a=b": [1, 2, 3], "n": [3, 3, 4], "pay": ["Refused", 5, 6], "end": times})

    def read(missing):
        data = load(given(frame), request_from({"missing": missing}, ["missing"]).reading)
        gaps = [int(column.missing.sum()) for column in data.table.columns]
        return gaps, [notice.code for notice in data.notices], data.table

    gaps, codes, typed = read({"A=B": 3, "pay": "refused", "end": "9999-12-31"})
    assert (gaps, codes, typed.column("pay").kind) == ([1, 0, 1, 1], [], "numeric")
    assert read([3.0])[:2] == ([1, 2, 0, 0], ["shared_code"])
    assert read(["n=1", "nn=3", "-999"])[:2] == ([0, 0, 0, 0], ["unused_code"] * 3)


def test_a_code_for_one_column_reaches_the_delivered_model(table):
    table = table.assign(n=np.arange(240) % 4, m=np.arange(240) % 5)[["n", "m", "group", "repaid"]]
    search = {"learner": "logistic", "population": 2, "generations": 1, "seed": 0, "jobs": 1}
    model = fairsift.select(table, **ROLES, **search, require=["n", "m"], missing={"n": 3}).model
    rows = pd.DataFrame({"n": [3, np.nan, 1, 1], "m": [1, 1, 3, np.nan]})
    for scores in model.predict_proba(rows), model.predict_proba(rows.to_numpy()):
        assert scores[0, 0] == scores[1, 0]
        assert scores[2, 0] != scores[3, 0]


@pytest.mark.parametrize("write", [pyreadstat.write_dta, pyreadstat.write_sav])
@pytest.mark.parametrize("missing", [("9",), ("sex=9", "age=9"), ("Not asked",)])
def test_a_code_or_its_label_in_a_labelled_column(tmp_path, write, missing):
    frame = pd.DataFrame({"sex": [1, 2, 9, 9], "age": [30, 40, 50, 9]})
    labels = {"sex": {1: "Male", 2: "Female", 9: "Not asked"}, "age": {9: "Not asked"}}
    write(frame, str(tmp_path / "file"), variable_value_labels=labels)
    loaded = read_table(tmp_path / "file", ReadOptions(missing=missing))
    assert [column.missing.sum() for column in loaded.table.columns] == [2, 1]
    assert "unused_code" not in [notice.code for notice in loaded.notices]


DAYS = (dt.date(2020, 7, 1) - dt.date(1960, 1, 1)).days
SPSS_SECONDS = (dt.date(2020, 7, 1) - dt.date(1582, 10, 14)).total_seconds()


@pytest.mark.parametrize(
    ("write", "display", "number", "expected"),
    [
        (pyreadstat.write_dta, "%tdDD/NN/CCYY", DAYS, "2020-07-01"),
        (pyreadstat.write_dta, "%-td", DAYS, "2020-07-01"),
        (pyreadstat.write_dta, "%tcCCYY-NN-DD_HH", (DAYS + 0.5) * 864e5, "2020-07-01 12:00:00"),
        (pyreadstat.write_dta, "%tm", 726, "2020-07-01"),
        (pyreadstat.write_dta, "%tq", -1, "1959-10-01"),
        (pyreadstat.write_dta, "%tw", 3121, "2020-01-08"),
        (pyreadstat.write_dta, "%ty", 2020, "2020"),
        (pyreadstat.write_dta, "%9.0g", DAYS, str(DAYS)),
        (pyreadstat.write_xport, "MONYY7.", DAYS, "2020-07-01"),
        (pyreadstat.write_xport, "WORDDATE18.", DAYS, "2020-07-01"),
        (pyreadstat.write_xport, "DTDATE9.", DAYS * 86_400, "2020-07-01"),
        (pyreadstat.write_xport, "DOLLAR9.", DAYS, str(DAYS)),
        (pyreadstat.write_sav, "MOYR8", SPSS_SECONDS, "2020-07-01"),
    ],
)
def test_a_display_format_makes_a_date(tmp_path, write, display, number, expected):
    frame = pd.DataFrame({"applied": [number, None, number], "n": [1, 2, 3]}, dtype=float)
    write(frame, str(tmp_path / "file"), variable_format={"applied": display})
    column = as_categorical(read_table(tmp_path / "file").table.column("applied"))
    assert (column.levels, column.values.tolist()) == ((expected,), [0, -1, 0])


@pytest.mark.parametrize("sensitive", ["group", "group!=A"])
@pytest.mark.parametrize("label", ["Race Not Available", "I don't wish to answer", "not_stated"])
def test_the_flag_for_an_unknown_group_sets_it_aside(sensitive, label):
    frame = counted(A=(40, 30), Other=(40, 28), **{label: (40, 5)})
    message = warned(audit(frame, sensitive=sensitive))["unknown_group"]
    (code,) = shlex.split(message.partition("--missing")[2].partition(", or in")[0])
    document = audit(frame, sensitive=sensitive, missing=code)
    assert document["attributes"][0]["unknown_rows"] == 40
    assert "unknown_group" not in warned(document)


@pytest.mark.parametrize(
    ("groups", "reference", "words"),
    [
        ({"A": (25, 20), "B": (150, 75), "C": (125, 55)}, (), ["0.550", "small", "8.3% of all"]),
        ({"A": (500, 250), "B": (500, 125)}, "group=B", ["'B' (0.500)"]),
        ({"A": (100, 60), "B": (100, 50), "C": (100, 45)}, "group=B", ["'C' (0.750)"]),
        ({"A": (100, 50), "B": (100, 48), "C": (20, 4)}, (), ["0.400; small, with 20 rows"]),
        ({"A": (100, 50), "B": (100, 0)}, "group=B", ["'B' (0.000)"]),
    ],
)
def test_the_words_never_reassure_beside_a_low_ratio(groups, reference, words):
    text = audit(counted(**groups), reference=reference)["text"]
    assert "not below" not in text
    assert [each for each in words if each not in text] == []


def test_a_split_by_date_says_what_went_wrong(table):
    table = table.assign(person=np.arange(240) % 60, month=np.arange(240) // 60)

    def codes(split):
        return {notice.code for notice in split.notices} & {"few_training_rows", "early_test_rows"}

    by_month, by_person = (Roles(**ROLES, split_by="month", person=p) for p in (False, "person"))
    panel = table_from(table[(table["person"] >= 8) | (table["month"] <= 1)])
    assert codes(hold_out(panel, by_person, 0.3, 0)) == {"few_training_rows"}
    assert codes(hold_out(panel, by_month, 0.3, 0)) == set()
    early, late = table_from(table[:120]), table_from(table[120:])
    assert codes(with_test_table(late, early, by_month)) == {"early_test_rows"}
    assert codes(with_test_table(early, late, by_month)) == set()


def test_a_list_of_labels_in_the_estimators_and_in_a_folder(table, tmp_path):
    labels, search = ["Hired", "No, thanks"], {"population_size": 2, "generations": 1}
    X, merged = table[["mark", "noise", "group"]], table["stage"].isin(labels)
    usual, model = {"sensitive": "group", **search}, LogisticRegression()
    by_list, by_truth = (
        fairsift.FairFeatureSelector(model, **usual, pos_label=label, random_state=0).fit(X, y)
        for label, y in ((labels, table["stage"]), (True, merged))
    )
    np.testing.assert_equal(by_list.cv_results_, by_truth.cv_results_)

    def select(favourable):
        roles = {"target": "stage", "favourable": favourable, "learner": "logistic"}
        return fairsift.select(table, **roles, **usual, seed=0, jobs=1, out=tmp_path).selected

    assert select(labels) == select('Hired,"No, thanks"')
    with pytest.raises(fairsift.InputError, match="different problem"):
        select(["Hired", "Rejected"])
