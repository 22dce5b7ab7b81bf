"""`check` reads a quarter as the run read its table, and judges only what is new."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import fairsift
from tests.production.loans import COLUMNS, loans, selected, whole_model
from tests.support.command import run_command


def checked(result, rows, **settings):
    return result.check(rows, **settings).to_dict()


def said(document, code):
    return " ".join(each["message"] for each in document["warnings"] if each["code"] == code)


def groups(document):
    return {each["group"]: each["rows"] for each in document["groups"]}


def value(document, figure, side="selected"):
    return document["summary"][figure][side]["value"]


def booked(result, rows):
    return rows.assign(repaid=rows["repaid"].where(result.model.predict(rows) == "yes"))


@pytest.fixture
def result(run):
    return fairsift.load_result(run)


def test_booked_loans_give_everyones_ratio_and_no_error_rate(result):
    rows = loans(4000, 1)
    whole, found = checked(result, rows), checked(result, booked(result, rows))
    for figure in "impact_ratio", "approval_rate", "bad_rate":
        assert value(found, figure) == pytest.approx(value(whole, figure))
    assert (
        value(found, "gmean")
        is found["summary"]["gaps"]["fnr_balance"]["selected"]["value"]
        is None
    )
    assert value(found, "bad_rate", "baseline") is found["detectable"][0]["fnr"] is None
    assert found["text"].startswith("Gap narrowed, accuracy unknown")
    assert "Only the approved have outcomes" in found["text"]
    assert (
        value(checked(result, booked(result, rows), count_unlabelled=False), "approval_rate") == 1
    )


@pytest.mark.parametrize("only_booked", [False, True])
def test_a_fall_in_accuracy_leads_the_page(result, only_booked):
    rows = loans(4000, 1)
    rows["repaid"] = rows["repaid"].to_numpy()[::-1]
    rows = booked(result, rows) if only_booked else rows
    review, known = result.check(rows), rows.dropna(subset="repaid")
    auc = roc_auc_score(known["repaid"], result.model.predict_proba(known)[:, 1])
    assert review.text.startswith("Accuracy fell: the alternative's AUC")
    assert f"is {auc:.3f} now" in review.text
    assert review.to_dict()["comparisons"][0]["verdict"]["outcome"] != "improved"
    assert "verdict bad" in review.to_html()
    assert ' good"' not in review.to_html()


@pytest.mark.parametrize("favourable", ["paid,settled", "!=lost"])
def test_an_outcome_that_the_run_never_saw_is_no_bad_outcome(favourable):
    def worded(rows):
        good = np.resize(["paid", "settled"], len(rows))
        return rows.assign(repaid=np.where(rows["repaid"] == "yes", good, "lost"))

    result, rows = whole_model(worded(loans()), favourable=favourable), worded(loans(600, 1))
    is_open = rows.index % 3 == 0
    found = checked(result, rows.assign(repaid=rows["repaid"].str.upper().mask(is_open, "Current")))
    blank = checked(result, rows.assign(repaid=rows["repaid"].mask(is_open)))
    assert found["summary"] == blank["summary"]
    assert "In 200 rows, 'repaid' is 'Current'" in said(found, "unknown_outcome")


@pytest.mark.parametrize("labels", [("<=50K", ">50K"), (0, 1), (False, True)])
@pytest.mark.parametrize("only", [0, 1])
def test_a_quarter_with_one_outcome_so_far_gets_rates_and_drift(labels, only):
    table = loans()
    table["repaid"] = [labels[each == "yes"] for each in table["repaid"]]
    result = whole_model(table, favourable=labels[1])
    found = checked(result, loans(300, 1).assign(repaid=labels[only]))
    assert (found["comparisons"], len(found["drift"])) == ([], len(COLUMNS))
    assert found["text"].startswith("Only one outcome is known yet")
    assert not said(found, "unknown_outcome")


def test_a_quarter_may_lack_any_value_that_the_runs_rules_name():
    table = loans(900).assign(group=np.resize(list("AAABBCD"), 900), age=np.arange(900) % 50 + 18)
    result = whole_model(
        table,
        sensitive=["group", "age<=25"],
        merge={"group": {"Other": ["C", "D"]}},
        reference={"group": "A"},
        where="purpose!=study",
    )
    rows = loans(400, 1).query("purpose != 'study'")[:200]
    rows = rows.assign(group=np.resize(["b", " c", "E", "b"], 200), age=40)
    found = checked(result, rows.rename(columns={"group": "Group"}))
    assert groups(found) == {"A": 0, "B": 100, "Other": 50, "E": 50, "age<=25": 0, "age>25": 200}


@pytest.mark.parametrize("rule", [">median", "<=median"])
def test_a_median_stays_where_it_was(rule):
    sign = 1 if rule[0] == ">" else -1
    table, rows = (each.assign(old=sign * each["old"]) for each in (loans(), loans(500, 1)))
    selected(table, exclude="id", current_score="old", approved=rule, out="run")
    rows["old"] += sign
    wanted = (sign * rows["old"] > sign * table["old"].median()).mean()
    found = checked(fairsift.load_result("run"), rows)
    assert value(found, "approval_rate", "baseline") == pytest.approx(wanted)
    assert value(found, "auc", "baseline") > 0.6


def banded(rows):
    return rows.round({"income": -1, "debt": -1, "area": 0})


@pytest.mark.parametrize("form", [lambda rows: rows, banded], ids=["exact", "banded"])
@pytest.mark.parametrize("n_old", [0, 100, 1500])
def test_the_runs_own_rows_are_known_again_in_any_file(form, n_old):
    table, new = form(loans(1500)), form(loans(400, 1))
    new["id"] = "n" + new["id"]
    whole_model(table, out="run")
    # A later extract has the old rows in another order, and their outcomes may have changed.
    rows = pd.concat([table[:n_old].assign(repaid="yes"), new]).sample(frac=1, random_state=0)
    rows[rows.columns[::-1]].to_csv("all.csv", sep=";", decimal=",", index=False)
    found = run_command("check", "run", "all.csv", "--json").document
    assert (found["rows"], found["seen_rows"]) == (400, n_old)
    assert value(found, "auc") == pytest.approx(
        value(checked(fairsift.load_result("run"), new), "auc")
    )


@pytest.mark.parametrize("seed", range(1, 6))
def test_rows_that_are_alike_by_chance_are_new(seed):
    table, new = (
        banded(loans(n, s)).drop(columns=["id", "old"]) for n, s in ((3000, 0), (800, seed))
    )
    result = whole_model(table, exclude=())
    assert new.merge(table.drop_duplicates(COLUMNS), on=COLUMNS).shape[0] > 500
    assert checked(result, new)["seen_rows"] == 0


def test_no_hash_tells_an_outcome_or_a_group():
    def stored(table, out):
        whole_model(table, out=out)
        with zipfile.ZipFile(f"{out}/models.zip") as archive:
            return [archive.read(name) for name in archive.namelist() if "hashes" in name]

    table = banded(loans())
    flipped = table.assign(**{name: table[name].to_numpy()[::-1] for name in ("repaid", "group")})
    assert stored(table, "one") == stored(flipped, "other") != []


def test_drift_allows_for_the_size_of_the_batch(result):
    small = [checked(result, loans(50, seed)) for seed in range(1, 11)]
    assert any(each["psi"] > 0.25 for found in small for each in found["drift"])
    assert not any(said(found, "drift") for found in small)
    assert "'income'" in said(checked(result, loans(50, 1, richer=15)), "drift")


def test_drift_sees_values_outside_the_run_and_rare_categories_that_become_common():
    rng = np.random.default_rng(0)
    table, rows = (
        each.assign(
            late=rng.poisson(0.6, 2000), town=[f"t{n}" for n in rng.integers(150, size=2000)]
        )
        for each in (loans(2000), loans(2000, 1))
    )
    result = selected(table, require=[*COLUMNS, "late", "town"])
    assert not said(checked(result, rows), "drift")
    rows.loc[rows["late"] == 0, "late"], rows.loc[:399, "town"] = -1, "t7"
    drift = {each["column"]: each for each in checked(result, rows)["drift"]}
    assert drift["late"]["outside"] == pytest.approx((rows["late"] < 0).mean(), abs=0.002)
    assert drift["town"]["risen"] == ["t7"]
    assert drift["late"]["shift"] == "none"


def test_the_page_names_the_file_of_the_held_out_rows_and_repeats_no_advice():
    loans(1500).to_csv("train.csv", index=False)
    loans(1500, 2).to_csv("judged.csv", index=False)
    result = selected("train.csv", test="judged.csv", vary="influence", accuracy_tolerance=0.1)
    review = result.check(loans(3000, 1))
    assert "held-out rows of judged.csv" in review.to_html()
    assert review.text.startswith("Improved")
    assert "newer rows" in result.to_dict()["verdict"]["text"]
    assert "newer rows" not in review.text
