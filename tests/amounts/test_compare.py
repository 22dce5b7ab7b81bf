import numpy as np
import polars as pl
import pytest
from sklearn.metrics import r2_score

import fairsift
from tests.amounts.simulated import COVERED, FALSE_CASES, compared, one_run, pay
from tests.support.command import run_command


@pytest.fixture(scope="module")
def table():
    return pay(3_000, np.random.default_rng(0))


def judged(table, new, **settings):
    return compared(table.with_columns(new=new), **settings).to_dict()["comparisons"][0]


def test_dropping_a_proxy_is_a_gain_and_the_figures_match_a_naive_twin(table):
    found = judged(table, pl.col("better"))
    summary, frame = found["evidence"]["summary"], table.to_pandas()
    assert found["verdict"]["outcome"] == "improved"
    for side, name in ("selected", "better"), ("baseline", "current"):
        gap = np.ptp(frame.groupby("group")[name].mean()) / frame[name].std(ddof=0)
        explained = r2_score(frame.outcome, frame[name])
        assert summary["standardised_gap"][side]["value"] == pytest.approx(gap)
        assert summary["explained"][side]["value"] == pytest.approx(explained)
    change = frame.better / frame.current - 1
    moves = [(each["up"], each["down"]) for each in found["evidence"]["moves"]]
    assert moves == [((change > x).sum(), (change < -x).sum()) for x in (0.05, 0.1)]


def test_closing_a_gap_in_true_outcomes_comes_with_a_caution(table):
    is_b = (table["group"] == "B").to_numpy()
    lower = table.with_columns(pl.col("outcome", "current") - 8 * pl.lit(1.0 * is_b))
    text = judged(lower, table["current"] - 2.4)["verdict"]["text"]
    assert "The amounts of 'B' in 'group' now follow its outcomes less closely" in text


def test_a_discount_for_everyone_changes_nothing(table):
    found = judged(table, 0.8 * pl.col("current"), lower_is_better=True)
    assert (found["verdict"]["outcome"], found["verdict"]["title"]) == ("no_reliable_change", "")
    assert found["evidence"]["summary"]["explained"]["change"]["value"] == pytest.approx(0)
    assert found["evidence"]["moves"][0]["share"] == 0
    assert "total is 20.0% below" in found["verdict"]["text"]


def test_the_tolerance_is_a_share_of_what_the_baseline_explains(table):
    new = (pl.col("better") + 100) / 2
    explained = judged(table, new)["evidence"]["summary"]["explained"]
    lost = -explained["change"]["value"] / explained["baseline"]["value"]
    tolerances = None, lost - 0.01, lost + 0.01
    outcomes = [judged(table, new, accuracy_tolerance=t)["verdict"]["outcome"] for t in tolerances]
    assert (lost > 0.1, outcomes) == (True, ["trade_off", "trade_off", "improved"])


@pytest.mark.parametrize("lower_is_better", [False, True])
def test_a_wider_gap_is_worse_and_a_reversed_one_is_no_gain(table, lower_is_better):
    is_b = (table["group"] == "B").to_numpy()
    current = table["current"].to_numpy()
    gap = current[~is_b].mean() - current[is_b].mean()
    wider, reversed_ = (
        judged(table, current + shift * is_b, lower_is_better=lower_is_better)["verdict"]
        for shift in (-2, 2 * gap)
    )
    assert (wider["outcome"], reversed_["gains"]) == ("worse", [])
    assert wider["tested"]["low"] == ("A" if lower_is_better else "B")


def test_the_focus_is_tested_and_a_tiny_group_is_not(table):
    rows = np.arange(table.height)
    groups = np.where(rows < 12, "tiny", np.where(rows % 3 == 0, "C", table["group"]))
    table = table.with_columns(group=groups, current=table["current"] - 40 * (rows < 12))
    found = judged(table, pl.col("better"))
    assert found["verdict"]["tested"]["low"] == "B"
    assert found["evidence"]["summary"]["standardised_gap"]["baseline"]["value"] < 1
    tested = judged(table, pl.col("better"), focus="group=B", reference="group=C")["verdict"]
    assert (tested["tested"]["high"], tested["tested"]["low"]) == ("C", "B")


def test_blurring_is_seldom_a_gain_and_intervals_hold_under_heavy_tails():
    runs = [one_run("claims", case, seed) for case in FALSE_CASES for seed in range(20)]
    assert sum(run["gain"] for run in runs) <= 3
    assert min(np.mean([run[key] for run in runs]) for key in COVERED) >= 0.9


def test_the_first_sheet_has_outcome_ratios_and_moves(policies, tmp_path, words_of_decisions):
    policies.write_csv(data := tmp_path / "policies.csv")
    flags = "--amount --target cost --exposure years --sensitive sex --sensitive region"
    scores = "--current-score", "premium", "--alternative-score", "other"
    ran = run_command("compare", data, *flags.split(), *scores, "--out", tmp_path / "out")
    review = fairsift.load_result(tmp_path / "out")
    page, evidence = review.to_html(), review.to_dict()["comparisons"][0]["evidence"]
    assert words_of_decisions(ran.printed + ran.err + page) == []
    assert "<b>east" not in page
    sheet = page[: page.index("Reviewed by")]
    for ratio in (g["outcome_ratio"] for t in evidence["tables"][:2] for g in t["groups"]):
        assert f"{ratio['baseline']['value']:.3f} → <b>{ratio['selected']['value']:.3f}" in sheet
    for moves in evidence["moves"]:
        assert f"{moves['up'] + moves['down']:,} amounts" in sheet


def test_a_user_who_forgets_amount_is_told(policies):
    roles = {"sensitive": "sex", "current_score": "premium", "alternative_score": "other"}
    with pytest.raises(fairsift.InputError, match="--amount"):
        fairsift.compare(policies, target="cost", **roles)
