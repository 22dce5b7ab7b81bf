"""What `select`, `audit` and `compare` do unasked, and the settings that name a test in advance."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.special import expit

import fairsift
from tests.production.loans import loans, selected
from tests.support.command import run_command

pytestmark = pytest.mark.filterwarnings("ignore::fairsift.FairsiftWarning")
OUTCOME = {"target": "repaid", "favourable": "yes", "sensitive": "group"}
INFLUENCE = {"vary": "influence", "accuracy_tolerance": 0.05, "population": 32, "generations": 12}


def codes(result):
    return {each["code"] for each in result.to_dict()["warnings"]}


def test_an_audit_of_a_lenders_file_counts_the_refused_and_gives_no_error_rate():
    table = loans(2000).assign(approved=lambda rows: rows["old"] > 0.5)
    table["repaid"] = table["repaid"].where(table["approved"] | (table.index % 50 == 0))
    review = fairsift.audit(table, **OUTCOME, prediction="approved", approved=True)
    found, rates = review.to_dict(), table.groupby("group")["approved"].mean()
    assert [each["selection_rate"] for each in found["groups"]] == pytest.approx(rates.tolist())
    assert {each[rate] for each in found["groups"] for rate in ("fpr", "fnr")} == {None}
    assert found["scores"]["gmean"] is None
    assert "Only the approved have outcomes" in review.text
    assert "False positive rate" not in review.to_html()


def test_outcomes_that_are_missing_at_random_still_measure_errors():
    table = loans(2000)
    table["repaid"] = table["repaid"].where(table.index % 4 == 0)
    review = fairsift.audit(table, **OUTCOME, prediction="old", approved=">0.5")
    known = table[table["repaid"] == "yes"]
    fnr = (known["old"] <= 0.5).groupby(known["group"]).mean().tolist()
    assert [each["fnr"] for each in review.to_dict()["groups"]] == pytest.approx(fnr)
    assert (review.to_dict()["rows"], "missing_outcome" in codes(review)) == (2000, True)


def visits(name="ID", clashes=0.03):
    rng = np.random.default_rng(0)
    table = loans(400).drop(columns="id").assign(**{name: rng.permutation(900)[:400]})
    table = table.loc[table.index.repeat(3)].reset_index(drop=True)
    table["income"] += rng.normal(size=1200)
    table["group"] = table["group"].mask(
        rng.random(1200) < clashes, table["group"].map({"A": "B", "B": "A"})
    )
    return table


@pytest.mark.parametrize("name", ["ID", "customer_no"])
def test_a_plain_id_acts_as_the_person_even_when_some_records_clash(name):
    table = visits(name)
    found, named, without = (
        selected(table, exclude="old", person=each) for each in (None, name, False)
    )
    assert found.to_dict()["evidence"] == named.to_dict()["evidence"]
    assert codes(found) - codes(named) == {"repeated_person"}
    for result, shared in (found, False), (without, True):
        is_held_out = table.index.isin(result.holdout_scores()["row"])
        assert table[name][is_held_out].isin(table[name][~is_held_out]).any() == shared


def test_whoever_handled_the_case_is_no_person():
    table = loans(1500).assign(employee_id=np.arange(1500) % 25)
    assert "repeated_person" not in codes(selected(table))


def test_test_rows_may_lack_an_id_that_was_found():
    result = selected(visits(), exclude="old", test=loans(300, 1))
    assert "ID" in result.to_dict()["excluded"]
    assert result.check(loans(300, 2)).to_dict()["rows"] == 300


def test_the_flags_that_switch_a_default_off_are_replayed(tmp_path):
    visits().to_csv(path := tmp_path / "visits.csv", index=False)
    audit = "audit", path, "--sensitive", "group", "--prediction", "old", "--approved", ">0"
    found = run_command(*audit, "--no-person", "--no-count-unlabelled", "--json").document
    assert {"--no-person", "--no-count-unlabelled"} <= set(found["origin"]["command"].split())
    assert found["warnings"] == []
    assert "Give only one" in run_command(*audit, "--no-person", "--person", "ID").err


def test_probabilities_that_a_lever_bent_are_calibrated_and_no_decision_changes():
    table = loans(6000)
    default, plain = (selected(table, **INFLUENCE, calibrate=each) for each in (None, False))
    rows, bent = default.holdout_scores(), plain.holdout_scores()
    assert default.model.influence_
    assert_array_equal(rows["selected_decision"], bent["selected_decision"])
    assert_array_equal(rows["baseline_score"], bent["baseline_score"])
    errors = [abs((each["selected_score"] - each["outcome"]).mean()) for each in (rows, bent)]
    assert errors[0] < 0.02
    assert (
        default.to_dict()["model"]["calibration"] != plain.to_dict()["model"]["calibration"] is None
    )
    assert selected(table).to_dict()["model"]["calibration"] is None


@pytest.mark.parametrize("lower", [False, True])
def test_calibration_is_judged_against_stored_probabilities(lower):
    rng = np.random.default_rng(0)
    merit, is_b = rng.normal(size=8000), rng.random(8000) < 0.4
    old, new = expit(merit - is_b), expit(merit - 0.4)
    table = pd.DataFrame(
        {"group": np.where(is_b, "B", "A"), "old": abs(lower - old), "new": abs(lower - new)}
    )
    table["repaid"] = np.where(rng.random(8000) < old, "yes", "no")
    scores = {"current_score": "old", "alternative_score": "new", "lower_is_better": lower}
    review = fairsift.compare(table, **OUTCOME, **scores, approval_rate=0.5)
    assert "The probabilities no longer hold for 'B'" in review.text
    assert f"{new[is_b].mean():.3f}" in review.text


@pytest.mark.parametrize("learner", ["logistic", "lightgbm"])
@pytest.mark.parametrize("seed", range(3))
def test_the_delivered_model_approves_the_baselines_share(learner, seed):
    table, test = (
        each.round({"income": -1, "debt": -1}) for each in (loans(8000, seed), loans(20_000, 9))
    )
    rows = selected(table, test=test, learner=learner, trees=20, **INFLUENCE).holdout_scores()
    # A point, and a standard error of the difference between two samples of rows.
    assert abs((rows["selected_decision"] - rows["baseline_decision"]).mean()) < 0.015


def scored(n_rows=20_000, old=(0, 0.8), new=(0, 0.4), noise=0.05, shares=None, seed=0):
    rng = np.random.default_rng(seed)
    merit, luck, blur = rng.normal(size=(3, n_rows))
    group = rng.choice(len(old), n_rows, p=shares)
    return pd.DataFrame(
        {
            "group": np.array(list("ABCD"))[group],
            "repaid": np.where(merit + luck > 0, "yes", "no"),
            "old": merit - np.array(old)[group],
            "new": merit - np.array(new)[group] + noise * blur,
        }
    )


def compared(table, **settings):
    settings = {"approval_rate": 0.5} | settings
    return fairsift.compare(
        table, **OUTCOME, current_score="old", alternative_score="new", **settings
    )


def verdict(table, **settings):
    return compared(table, **settings).to_dict()["comparisons"][0]["verdict"]


@pytest.mark.parametrize(
    ("new", "noise", "finding", "words"),
    [
        (0.71, 0.05, "narrowed", "Improved: "),
        (0.78, 0.0, "too_small", "reliable but too small"),
        (0.8, 0.5, "blurred", "not reliably better than blurring"),
    ],
)
def test_the_words_never_deny_a_change(new, noise, finding, words):
    found = verdict(scored(new=(0, new), noise=noise), accuracy_tolerance=0.1)
    assert (found["tested"]["finding"], words in found["text"]) == (finding, True)
    assert "did not reliably" not in found["text"]
    assert not found["text"].startswith("No reliable change")


def test_blurring_is_no_gain_where_only_the_approved_have_outcomes():
    table = scored(new=(0, 0.8), noise=0.6)
    table["repaid"] = table["repaid"].where(table["old"] > table["old"].median())
    assert verdict(table, accuracy="auc")["gains"] == []


@pytest.mark.parametrize("markdown", [0.8, 3.0])
def test_a_group_of_forty_neither_vetoes_a_gain_nor_sets_the_headline(markdown):
    table = scored(4000)
    small = table.index[table["group"] == "A"][:40]
    table.loc[small, ["old", "new"]] -= markdown
    table.loc[small, "group"] = "C"
    found, without = verdict(table), verdict(table.drop(small))
    assert (found["outcome"], found["tested"]["high"], found["tested"]["low"]) == (
        "improved",
        "A",
        "B",
    )
    figures = [each["tested"]["figure"]["selected"]["value"] for each in (found, without)]
    assert figures[0] == pytest.approx(figures[1], abs=0.005)


def test_a_small_group_that_reliably_loses_counts_against_the_alternative():
    table = scored(4000)
    small = table.index[table["group"] == "A"][:60]
    table.loc[small, "new"] -= 1.5
    table.loc[small, "group"] = "C"
    found = verdict(table)
    assert found["outcome"] == "trade_off"
    assert "'C'" in found["text"].partition(", but ")[2].partition(". ")[0]


def test_a_focus_names_the_tested_group_in_advance():
    table = scored(old=(0, 0.8, 0.4), new=(0, 0.8, 0.1))
    assert verdict(table)["outcome"] != "improved"
    found = verdict(table, focus={"group": "c"})
    assert (found["outcome"], found["tested"]["among"]) == ("improved", ["A", "C"])
    assert verdict(table, focus="group=C", reference="group=B")["tested"]["among"] == ["C", "B"]
    for wrong, message in ("group=Z", "no group of"), (["group=B", "group=C"], "once"):
        with pytest.raises(fairsift.InputError, match=message):
            compared(table, focus=wrong)


@pytest.mark.parametrize("vary", ["columns", "influence"])
def test_the_search_puts_the_focus_group_first(vary):
    rng = np.random.default_rng(0)
    group, (merit, b, c, luck) = rng.choice(list("ABC"), 12_000), rng.normal(size=(4, 12_000))
    b, c = b - 2.5 * (group == "B"), c - 1.5 * (group == "C")
    repaid = np.where(merit + 0.25 * (b + c) + luck > -0.3, "yes", "no")
    table = pd.DataFrame({"merit": merit, "b": b, "c": c, "group": group, "repaid": repaid})
    settings = {
        **OUTCOME,
        "learner": "logistic",
        "vary": vary,
        "accuracy_tolerance": 0.02,
        "seed": 0,
    }
    gaps = {}
    for focus in None, "group=C":
        found = fairsift.select(table, **settings, focus=focus, jobs=1)
        rates = found.holdout_scores().groupby("group")["selected_decision"].mean()
        gaps[focus] = rates["A"] - rates["C"]
    tested = found.to_dict()["verdict"]["tested"]
    assert (tested["high"], tested["low"], tested["narrowed"]) == ("A", "C", True)
    assert gaps["group=C"] < gaps[None] - 0.01


def test_the_floor_may_be_on_the_bad_rate():
    table = scored(new=(0, 0), old=(0, 0.3), noise=0.45)
    old, new = (
        (table["repaid"] == "no")[table[n] > table[n].median()].mean() for n in ("old", "new")
    )
    for tolerance, outcome in (new - old + 0.001, "improved"), (new - old - 0.001, "trade_off"):
        found = verdict(table, accuracy="bad-rate", accuracy_tolerance=float(tolerance))
        assert found["outcome"] == outcome
        assert f"The bad rate changed by an estimated {new - old:+.3f}" in found["text"]
    assert f"bad rate among the approved rose from {old:.1%} to {new:.1%}" in verdict(table)["text"]
    low = table.assign(repaid=table["repaid"].where(table.index % 8 == 0, "yes"))
    assert verdict(low, accuracy="bad-rate")["accuracy_tolerance"] == pytest.approx(
        old / 80, rel=0.15
    )


def test_a_search_keeps_to_a_floor_on_the_bad_rate():
    table, found = loans(12_000), {}
    for tolerance in 0.001, 0.04:
        result = selected(
            table, **INFLUENCE | {"accuracy_tolerance": tolerance}, accuracy="bad-rate"
        )
        found[tolerance] = result.to_dict()["evidence"]["holdout"]["summary"]
        assert found[tolerance]["bad_rate"]["change"]["low"] <= tolerance
        assert "Bad rate" in result.to_html()
    tight, loose = (each["impact_ratio"]["selected"]["value"] for each in found.values())
    assert loose > tight + 0.1


def test_a_change_of_volume_is_said():
    table = scored()
    text = verdict(table, approval_rate=None, approved=">0")["text"]
    assert f"approves {(table['new'] > 0).mean():.1%} of the rows, where the baseline" in text
