import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import d2_tweedie_score

import fairsift
from tests.support.command import run_command

SAMPLES = Path(__file__).parents[1] / "samples"


def audit(table, **settings):
    roles = {"sensitive": "sex", "prediction": "premium", "amount": True}
    return fairsift.audit(table, **roles | settings).to_dict()


def width(group, key):
    return group["intervals"][key]["high"] - group["intervals"][key]["low"]


@pytest.mark.parametrize(
    ("loss", "power"), [(None, 0), ("poisson", 1), ("tweedie", 1.5), ("gamma", 2)]
)
def test_the_figures_match_a_naive_twin(policies, loss, power):
    found = audit(
        policies,
        sensitive=["sex", "region"],
        target="cost",
        exposure="years",
        weight="weight",
        loss=loss,
        lower_is_better=True,
    )
    frame = policies.to_pandas().eval("w = weight * years")
    known = frame.dropna()
    explained = d2_tweedie_score(
        known.cost / known.years, known.premium, sample_weight=known.w, power=power
    )
    assert found["scores"]["explained"] == pytest.approx(explained)
    deviation = np.sqrt(np.cov(frame.premium, aweights=frame.w, ddof=0))

    def mean(rows):
        return np.average(rows.premium, weights=rows.w)

    men, women = (frame[frame.sex == each] for each in "MF")
    paid, group = men.dropna(), found["groups"][1]
    assert (found["attributes"][0]["reference"], group["group"]) == ("F", "M")
    expected = {
        "mean": mean(men),
        "mean_ratio": mean(men) / mean(women),
        "standardised_mean_difference": (mean(men) - mean(women)) / deviation,
        "outcome_ratio": (paid.cost @ paid.weight) / (paid.premium @ paid.w),
    }
    assert {key: group[key] for key in expected} == pytest.approx(expected)
    crossed = next(g for g in found["intersections"] if g["group"] == "M & west")
    assert crossed["mean"] == pytest.approx(mean(men[men.region == "west"]))


def test_a_payroll_needs_no_outcome(policies):
    found = audit(policies)
    women = policies.filter(sex="F")["premium"].to_numpy()
    group = found["groups"][0]
    assert found["attributes"][0]["reference"] == "M"
    assert (group["outcome_ratio"], found["scores"]["explained"]) == (None, None)
    percentiles = np.percentile(women, [5, 25, 50, 75, 95], method="inverted_cdf")
    assert group["percentiles"] == pytest.approx(percentiles, rel=0.01)
    assert width(group, "mean") == pytest.approx(3.92 * women.std() / len(women) ** 0.5, rel=0.15)


def test_one_persons_rows_count_once(policies):
    once = policies[:400].with_row_index("who")
    repeated = pl.concat([once.with_columns(pl.col("premium") + k / 1e4) for k in range(4)])
    alone, together = audit(once), audit(repeated, person="who")
    widths = [width(each["groups"][0], "mean") for each in (alone, together)]
    assert widths[1] == pytest.approx(widths[0], rel=0.1)


def test_estimated_groups_have_a_weighted_and_a_linear_mean(policies):
    p = np.where(policies["sex"] == "F", 0.8, 0.2)
    found = audit(
        policies.with_columns(f=p, m=1 - p), sensitive=(), sensitive_probabilities="sex:F=f,M=m"
    )
    premium = policies["premium"].to_numpy()
    linear = np.linalg.lstsq(np.column_stack([p, 1 - p]), premium)[0]
    assert found["groups"][0]["mean"] == pytest.approx(np.average(premium, weights=p))
    assert [g["mean_linear"] for g in found["groups"]] == pytest.approx(linear)


def test_a_group_with_no_claim_is_not_sure_to_have_none(policies):
    cost = pl.when(sex="F").then(0).otherwise("cost")
    group = audit(policies[:100].with_columns(cost=cost), target="cost")["groups"][0]
    assert group["outcome_ratio"] == group["intervals"]["outcome_ratio"]["low"] == 0
    assert group["intervals"]["outcome_ratio"]["high"] > 0.05


def test_the_page_and_the_terminal_speak_of_amounts(policies, tmp_path, words_of_decisions):
    policies.write_csv(data := tmp_path / "policies.csv")
    flags = "--amount --prediction premium --target cost --exposure years --control risk"
    groups = "--sensitive", "sex", "--sensitive", "region"
    ran = run_command("audit", data, *flags.split(), *groups, "--out", tmp_path / "out")
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert words_of_decisions(ran.printed + ran.err + page) == []
    assert "<b>east" not in page
    assert "The distribution of the amounts by sex" in page
    assert fairsift.load_result(tmp_path / "out").to_html() == page


@pytest.mark.parametrize(
    "name", ["audit-amounts-v2.json", "compare-amounts-v2.json", "check-amounts-v2.json"]
)
def test_a_sample_opens(name):
    review, stored = fairsift.load_result(SAMPLES / name), json.loads((SAMPLES / name).read_bytes())
    assert review.text == stored["text"]
    assert "Outcome ratio" in review.to_html()


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        ({"years": pl.col("years").floor()}, {"exposure": "years"}, "zero in .* 'years>0'"),
        ({}, {"exposure": "risk"}, "'risk' is negative in"),
        ({}, {"target": "risk", "loss": "poisson"}, "poisson loss cannot take a negative"),
        ({"cost": pl.col("cost").floor()}, {"target": "cost", "loss": "gamma"}, "above zero"),
        ({}, {"prediction": "risk", "target": "cost", "loss": "gamma"}, "predictions above zero"),
        ({"cost": pl.col("risk").sign()}, {"target": "cost"}, "only two values"),
        ({"premium": pl.col("risk").sign()}, {}, "only two values"),
        ({}, {"prediction": "region"}, "must hold numbers"),
        ({}, {"amount": False}, "--amount"),
        ({}, {"amount": False, "target": "cost"}, "--amount"),
        ({}, {"amount": False, "exposure": "years"}, "Add --amount"),
        ({}, {"approved": ">1"}, "--amount takes the place of --approved"),
        ({}, {"approval_rate": 0.5}, "is for decisions"),
        ({}, {"within": "region"}, "--control"),
    ],
)
def test_bad_input_gets_a_clear_message(policies, change, settings, message):
    with pytest.raises(fairsift.InputError, match=message):
        audit(policies.with_columns(**change), **settings)
