"""`audit` without an outcome, `compare`, and their folders."""

import json
import shlex
from math import comb
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.stats import chi2_contingency, fisher_exact
from sklearn.metrics import roc_auc_score

import fairsift as library

pytestmark = pytest.mark.filterwarnings("ignore::fairsift.FairsiftWarning")

SAMPLES = Path(__file__).parents[1] / "samples"
HIRING = {"sensitive": ["race", "sex"], "prediction": "stage", "approved": "hired"}
LENDING = {"target": "y", "favourable": 1, "sensitive": "group", "current_score": "old"}
AUDIT = "--sensitive", "race", "--prediction", "stage", "--approved", "hired"


def funnel(n=600):
    rng = np.random.default_rng(0)
    race = rng.choice(["A", "B", "C", ""], n, p=[0.5, 0.25, 0.2, 0.05])
    test = rng.normal(size=n) - 0.6 * (race == "B")
    return pl.DataFrame(
        {
            "race": pl.Series(race).replace("", None),
            "sex": rng.choice(["F", "M"], n),
            "test": test,
            "stage": np.where(test > 0.2, "hired", "rejected"),
            "stayed": (test + rng.normal(size=n) > 0) * 1,
        }
    )


def scored(n=3000):
    """The old model marks group B down. `new` does not, and `noisy` is the old one made worse."""
    rng = np.random.default_rng(0)
    (merit, a, b, c), group = rng.normal(size=(4, n)), rng.choice(["A", "B"], n)
    old = merit + 0.5 * a - 0.7 * (group == "B")
    columns = {"old": old, "new": merit + 0.5 * a, "noisy": old + c - 0.5 * (group == "B")}
    return pl.DataFrame({"y": (merit + 0.5 * b > 0) * 1, "group": group, **columns})


def by_name(groups):
    return {group["group"]: group for group in groups}


def test_an_audit_agrees_with_fairlearn_and_scipy():
    metrics, table = pytest.importorskip("fairlearn.metrics"), funnel()
    document = library.audit(table, **HIRING).to_dict()
    for part, names in ("groups", ["race"]), ("intersections", ["race", "sex"]):
        known = table.drop_nulls()
        keys = known.select(pl.concat_str(names, separator=" & ")).to_series().to_numpy()
        hired = (known["stage"] == "hired").to_numpy()
        rates = metrics.MetricFrame(
            metrics=metrics.selection_rate, y_true=hired, y_pred=hired, sensitive_features=keys
        ).by_group
        groups, best = by_name(document[part]), rates.idxmax()
        lowest = metrics.demographic_parity_ratio(hired, hired, sensitive_features=keys)
        assert groups[rates.idxmin()]["impact_ratio"] == pytest.approx(lowest)
        for name, rate in rates.drop(best).items():
            group, counts = groups[name], [np.bincount(hired[keys == k]) for k in (name, best)]
            assert group["selection_rate"] == pytest.approx(rate)
            assert group["shortfall"] == pytest.approx((rates.max() - rate) * sum(keys == name))
            assert group["p_value"] == pytest.approx(fisher_exact(counts).pvalue)
            pearson = chi2_contingency(counts, correction=False).statistic
            assert group["z_score"] == pytest.approx(-(pearson**0.5))
    unknown, race = table.filter(pl.col("race").is_null()), document["attributes"][0]
    assert race["unknown_rows"] == len(unknown)
    assert race["unknown_selection_rate"] == pytest.approx((unknown["stage"] == "hired").mean())


def test_the_words_begin_with_the_widest_gap_and_go_by_the_adjusted_p():
    hired = [1] * 50 + [0] * 50 + [1] * 40 + [0] * 60 + [1] * 34 + [0] * 66
    table = pl.DataFrame({"sex": ["F", "M"] * 150, "site": np.repeat([*"abc"], 100), "in": hired})
    more = {"sensitive": ["sex", "site"], "prediction": "in", "approved": 1}
    first = library.audit(table, **more).to_dict()["findings"][1]
    assert "0.680" in first
    assert "could be chance (p = 0.031, or p = 0.094 allowing for 3 comparisons)" in first
    assert "'b'" not in first  # Exactly four fifths is not below the line.


def test_ricci_by_hand(data_dir):
    """Of those who sat either exam, 41 of 68 white, 9 of 27 black and 6 of 23 Hispanic passed."""
    review = library.audit(
        data_dir / "raw/ricci.csv", sensitive="Race", prediction="Combine", approved=">=70"
    )
    groups = by_name(review.to_dict()["groups"])
    for name, passed, sat in ("B", 9, 27), ("H", 6, 23):
        ways = [comb(sat, k) * comb(68, 41 + passed - k) for k in range(sat + 1)]
        p_value = sum(each for each in ways if each <= ways[passed]) / sum(ways)
        keys = "approved", "rows", "impact_ratio", "shortfall", "p_value", "adjusted_p_value"
        expected = (
            passed,
            sat,
            passed / sat / (41 / 68),
            sat * 41 / 68 - passed,
            p_value,
            3 * p_value,
        )
        assert [groups[name][key] for key in keys] == pytest.approx(expected)
    assert "26.1% of 'H' were approved, against 60.3% of 'W'" in review.text
    assert "is 0.433" in review.text


def test_without_an_outcome_the_keys_are_the_same_and_what_needs_one_is_null():
    alone = library.audit(funnel(), **HIRING, exclude="stayed").to_dict()
    full = library.audit(funnel(), **HIRING, target="stayed", favourable=1).to_dict()
    assert alone.keys() == full.keys()
    for part, needs in (
        (lambda d: d["scores"], {"gmean", "fpr_balance", "fnr_balance"}),
        (lambda d: d["groups"][1], {"outcome_rate", "fpr", "fnr", "fpr_gap", "fnr_gap"}),
    ):
        own, other = part(alone), part(full)
        assert {key for key in own if own[key] is None} - {
            "selection_rate_linear",
            "within",
            "adjusted",
            "crude",
        } == needs
        for key in own.keys() - needs - {"intervals"}:
            assert own[key] == pytest.approx(other[key])


def test_rows_groups_and_reference_are_the_users():
    more = {"where": "sex=F", "merge": "race:Rest=A,C", "reference": {"race": "B"}}
    table = funnel()
    groups = by_name(
        library.audit(table, **HIRING | more | {"sensitive": "race"}).to_dict()["groups"]
    )
    women = table.filter(sex="F").drop_nulls()
    rest, b = (
        (women.filter((women["race"] == "B") == is_b)["test"] > 0.2).mean()
        for is_b in (False, True)
    )
    assert groups["Rest"]["ratio_to_reference"] == pytest.approx(rest / b)
    assert groups["B"]["impact_ratio"] == pytest.approx(b / rest)
    assert groups["Rest"]["adjusted_p_value"] == groups["Rest"]["p_value"]


def test_a_filter_may_leave_nobody_who_was_approved():
    assert "0.0% were approved" in library.audit(funnel(), **HIRING, where="test<0").text


def test_copies_do_not_make_a_difference_surer():
    once, thrice = (
        library.audit(pl.concat([funnel()] * times), **HIRING).to_dict() for times in (1, 3)
    )
    assert [g["p_value"] for g in thrice["groups"]] == [g["p_value"] for g in once["groups"]]


@pytest.mark.parametrize("lower", [False, True])
def test_a_risk_is_read_as_the_user_says(lower):
    table = funnel().with_columns(risk=-pl.col("test"))
    roles = {"sensitive": "sex", "prediction": "risk", "target": "stayed", "favourable": 1}
    document = library.audit(table, **roles, approval_rate=0.25, lower_is_better=lower).to_dict()
    best, women = table.sort("risk", descending=not lower)[:150], document["groups"][0]
    assert women["approved"] == (best["sex"] == "F").sum()
    assert women["mean_score"] == pytest.approx(table.filter(sex="F")["risk"].mean())
    assert ("score_direction" in [each["code"] for each in document["warnings"]]) != lower


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ({"approved": None}, "are 'hired', 'rejected'. Say which"),
        ({"approved": "hird"}, "Did you mean 'hired'"),
        ({"approved": None, "approval_rate": 0.5}, "not numbers.*'rejected'"),
        ({"approval_rate": 0.5}, "Give only one"),
        ({"favourable": "hired"}, "--target"),
        ({"prediction": "test", "approved": ">0", "lower_is_better": True}, "picks the highest"),
        ({"split_by": "test"}, "no setting 'split_by'"),
    ],
)
def test_an_audit_names_what_is_wrong(more, cause):
    with pytest.raises(library.InputError, match=cause):
        library.audit(funnel(), **HIRING | more)


def test_each_alternative_is_judged_allowing_for_the_others():
    table = scored()
    one, two = (
        library.compare(table, **LENDING, alternative_score=names, approval_rate=0.5).to_dict()
        for names in ("new", ["noisy", "new"])
    )
    verdicts = {each["alternative"]: each["verdict"]["outcome"] for each in two["comparisons"]}
    assert verdicts == {"noisy": "worse", "new": "improved"}
    alone, among = one["comparisons"][0], two["comparisons"][1]
    for side, name in ("baseline", "old"), ("selected", "new"):
        rates = table.group_by("group").agg((pl.col(name) > table[name].median()).mean())[name]
        assert 1 - among["scores"][side]["discrimination_score"] == pytest.approx(
            np.ptp(rates.to_numpy())
        )
        auc = among["evidence"]["auc"][side]["value"]
        assert auc == pytest.approx(roc_auc_score(table["y"], table[name]))
    narrow, wide = (each["evidence"]["summary"]["gmean"]["change"] for each in (alone, among))
    assert wide["high"] - wide["low"] == pytest.approx(
        1.14 * (narrow["high"] - narrow["low"]), rel=0.08
    )


def test_a_score_that_is_not_compared_does_not_say_who_is_similar():
    table = scored().drop("noisy").with_columns(band=(4 * pl.col("old")).round())
    document = library.compare(table, **LENDING, alternative_score="new", approved=">0").to_dict()
    assert document["similarity_columns"] == []
    assert document["comparisons"][0]["verdict"]["outcome"] == "improved"


def test_approving_more_is_no_improvement():
    table = scored().with_columns(lax=pl.col("old") + 2)
    review = library.compare(
        table, **LENDING, alternative_score="lax", approved=">=0", accuracy_tolerance=1
    )
    assert review.to_dict()["comparisons"][0]["verdict"]["outcome"] != "improved"


def test_a_stored_comparison_replays_and_keeps_users_text_as_text(fairsift, saved, tmp_path):
    name, out = "<i>new", tmp_path / "out"
    table = scored(400).rename({"new": name}).with_columns(pl.col("group") + "<i>")
    more = {"alternative_score": [name, "noisy"], "approved": ">=0", "where": "old>-3"}
    review = library.compare(saved(table), **LENDING, **more, out=out)
    document = review.to_dict()
    assert fairsift(*shlex.split(document["origin"]["command"])[1:], "--json").document == document
    assert fairsift("report", out, "--json").document == document
    assert (out / "report.html").read_text(encoding="utf-8") == review.to_html()
    assert "<i>new" not in review.to_html()
    assert "A<i>" not in review.to_html()
    assert "held-out" not in review.to_html() + fairsift("report", out).out


def test_a_folder_loses_nothing(fairsift, saved, tmp_path):
    data, out = saved(funnel()), tmp_path / "out"
    first = fairsift("audit", data, *AUDIT, "--out", out, "--json").document
    assert fairsift("audit", data, *AUDIT, "--out", out).out.startswith("Of 600 rows")
    assert not (out / "earlier").exists()
    second = fairsift("audit", data, *AUDIT, "--where", "sex=F", "--out", out, "--json").document
    assert [library.load_result(p).to_dict() for p in (out / "earlier/1", out)] == [first, second]
    roles = "--target", "stayed", "--favourable", 1, "--sensitive", "sex"
    for command in (
        ("apply", out, data, "--out", tmp_path / "x.csv"),
        ("select", data, *roles, "--out", out),
    ):
        assert "holds the result of audit" in fairsift(*command).err


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("result.json", '{"job": "compare", "format_version": 3}', "has format 3"),
        ("result.json", (SAMPLES / "result-v1.json").read_text(), "a run of select"),
        ("scores.sqlite", "", "a run of select"),
        ("report.html", funnel().write_csv(), "input"),
    ],
    ids=["later", "result", "log", "input"],
)
def test_a_folder_is_refused(fairsift, saved, tmp_path, name, content, cause):
    data = tmp_path / name if cause == "input" else saved(funnel())
    (tmp_path / name).write_text(content)
    refused = fairsift("audit", data, *AUDIT, "--out", tmp_path)
    assert (refused.status, cause in refused.err) == (2, True)
    assert (tmp_path / name).read_text() == content


@pytest.mark.parametrize("name", ["audit-v1.json", "compare-v1.json", "compare-v2.json"])
def test_a_sample_opens(name):
    review, stored = library.load_result(SAMPLES / name), json.loads((SAMPLES / name).read_bytes())
    assert review.text == stored["text"]
    assert stored["origin"]["date"] in review.to_html()
