"""Rows with no outcome, and groups that are known only as probabilities."""

import shlex
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from fairlearn import metrics as fairlearn
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score

import fairsift
from tests.evaluation.simulated import compared, judge, simulate
from tests.support.applicants import applicants, estimated, planted_proxy, problem_of
from tests.support.command import run_command
from tests.support.internals import (
    Attribute,
    Candidate,
    Estimate,
    Figure,
    Linear,
    Measures,
    Predictions,
    detectable_gaps,
    named_weights,
    proxy_notices,
    sample_by_cell,
    sample_by_outcome,
    significance,
    training_for,
)
from tests.support.searches import LENDING

pytestmark = [
    pytest.mark.filterwarnings("ignore::fairsift.FairsiftWarning"),
    pytest.mark.filterwarnings("error::RuntimeWarning"),
]

QUICK = {"population_size": 6, "generations": 2, "n_trees": 10, "seed": 0}
FLAGS = (
    "--target repaid --favourable yes --exclude group --count-unlabelled "
    "--sensitive-probabilities race:B=p_B,A=p_A"
)


def command(line):
    return run_command(*shlex.split(line))


def leaves(document, path=""):
    if isinstance(document, dict | list):
        for key, part in document.items() if isinstance(document, dict) else enumerate(document):
            yield from leaves(part, f"{path}/{key}")
    else:
        yield path, document


def both_models(problem):
    columns = problem.features
    income, area = (columns.column(name).values for name in ("income", "area_score"))
    scores = np.array([[income], [income + area]])
    return Predictions(scores, (scores > 0) * 1.0)


@pytest.mark.parametrize("weighted", [False, True])
def test_every_figure_agrees_with_the_oracles(weighted):
    data = applicants(1_200, 0, 3).with_columns(p_C=pl.col("p_C") * (pl.col("noise") < 1))
    problem = problem_of(data, **estimated(3))
    if weighted:
        problem = replace(problem, weights=np.random.default_rng(0).exponential(size=1_200))
    predictions, weights, known = both_models(problem), problem.row_weights, problem.labelled
    found = compared(problem, predictions, neighbour_rows=1_200)
    scores, decided = (each[0, 0] for each in predictions)
    probabilities, outcome = data.select("p_A", "p_B", "p_C").to_numpy(), problem.outcome[known]
    with_unknown = np.column_stack([probabilities, 1 - probabilities.sum(axis=1)])
    linear = LinearRegression(fit_intercept=False).fit(with_unknown, decided, weights).coef_
    for group, chance, slope in zip(
        found.headline.tables[0].groups, probabilities.T, linear, strict=False
    ):
        judged = outcome * 1, decided[known].astype(int)
        shares = weights * chance
        assert group.rows == round(chance.sum())
        assert group.share_without_outcome == pytest.approx(np.average(~known, weights=chance))
        assert group.outcome_rate == pytest.approx(np.average(outcome, weights=shares[known]))
        for figure, expected in (
            (group.selection_rate, np.average(decided, weights=shares)),
            (group.selection_rate_linear, slope),
            (group.fpr, fairlearn.false_positive_rate(*judged, sample_weight=shares[known])),
            (group.fnr, fairlearn.false_negative_rate(*judged, sample_weight=shares[known])),
            (group.mean_score, np.average(scores, weights=shares)),
        ):
            assert figure.selected.value == pytest.approx(expected)
    summary = found.summary
    auc = roc_auc_score(outcome, scores[known], sample_weight=weights[known])
    assert summary.auc.selected.value == pytest.approx(auc)
    assert summary.approval_rate.selected.value == pytest.approx(
        np.average(decided, weights=weights)
    )
    bad = np.average(~outcome, weights=(decided * weights)[known])
    assert summary.bad_rate.selected.value == pytest.approx(bad)
    booked = Measures(problem.with_outcome()).scores(decided[known])
    assert summary.gmean.selected.value == pytest.approx(booked.gmean)

    # The search measures the same things.
    measures = Measures(problem)
    assert measures.scores(decided) == pytest.approx(found.headline.scores_of("selected"))
    folds = [np.arange(1_200)]
    assert measures.mean_auc(scores, folds) == pytest.approx(auc)
    distance = measures.details(decided, folds, 1, to_reference=False).distances[0]["impact_ratio"]
    assert 1 - distance == pytest.approx(summary.impact_ratio.selected.value)


def test_probabilities_of_0_and_1_give_the_figures_of_a_column():
    data = applicants(1_500, 1, 3).drop("old_score", "p_A", "p_B", "p_C")
    data = data.with_columns(sex=pl.col("noise") > 0)
    options = {**LENDING, **QUICK, "count_unlabelled": True, "vary": ("columns", "weights")}
    column = fairsift.select(data, **options, sensitive=["sex", "group"]).to_dict()
    probabilities = {"group": {name: f"group_{name}" for name in "CAB"}}
    dummies = data.to_dummies("group")
    shared = fairsift.select(
        dummies, **options, sensitive="sex", sensitive_probabilities=probabilities
    )
    ours, theirs = (
        {
            path: value
            for path, value in leaves([each[key] for key in ("search", "model", "evidence")])
            if "linear" not in path
        }
        for each in (shared.to_dict(), column)
    )
    assert ours == pytest.approx(theirs)
    group = shared.to_dict()["evidence"]["holdout"]["own_cutoffs"]["tables"][1]["groups"][0]
    linear, weighted = (group[f"selection_rate{kind}"]["selected"] for kind in ("_linear", ""))
    assert linear["value"] == pytest.approx(weighted["value"])


def test_the_flag_changes_nothing_where_every_row_has_an_outcome():
    data = applicants(1_000, 2).drop_nulls()
    first, second = (
        fairsift.select(data, **(estimated() | QUICK | {"count_unlabelled": flag})).to_dict()
        for flag in (False, True)
    )
    assert first | {"origin": None} == second | {"origin": None}


def test_the_impact_ratio_is_that_of_all_applicants():
    data = applicants(3_000, 3).drop("p_A", "p_B")
    booked = f">={data.drop_nulls()['old_score'].min() + 0.1}"
    options = {**LENDING, **QUICK, "sensitive": "group", "current_score": "old_score"}
    hidden, shown = (
        fairsift.select(data, **options, approved=booked, count_unlabelled=flag)
        for flag in (False, None)
    )
    before, after = (
        each.to_dict()["evidence"]["holdout"]["summary"]["impact_ratio"]["baseline"]["value"]
        for each in (hidden, shown)
    )
    rows = shown.holdout_scores()
    assert (len(rows), rows["outcome"].null_count()) == (900, 450)
    assert rows["outcome"].is_null().equals(data["repaid"].gather(rows["row"]).is_null())
    decided = rows["baseline_decision"]
    ratio = fairlearn.demographic_parity_ratio(decided, decided, sensitive_features=rows["group"])
    assert after == pytest.approx(ratio)
    assert after < 0.8 < 0.9 < before
    assert "Such rows are left out" in str(hidden.to_dict()["warnings"])
    assert "Only the approved have outcomes" in shown.to_html()
    assert "% with no outcome" in shown.to_html()


def test_a_model_is_trained_on_outcomes_alone_and_cut_off_on_everyone():
    data = applicants(2_000, 4)
    learner, required = LogisticRegression(), ["income", "credit"]
    result = fairsift.select(
        data,
        **estimated(),
        learner=learner,
        require=required,
        max_features=2,
        approval_rate=0.3,
        seed=0,
    )
    train = data.filter(~pl.int_range(pl.len()).is_in(result.holdout_scores()["row"].implode()))
    by_hand = clone(learner).fit(train.drop_nulls()[required], train["repaid"].drop_nulls())
    np.testing.assert_allclose(
        result.model.predict_proba(data[required]), by_hand.predict_proba(data[required]), atol=1e-6
    )
    assert np.mean(result.model.predict(train) == "yes") == pytest.approx(0.3, abs=0.02)


def test_a_planted_proxy_is_found_from_probabilities_alone():
    found = planted_proxy(0)
    assert found["dropped_proxy"]
    assert found["changes"]["discrimination_score"] > 0
    problem = problem_of(applicants(2_000, 0), **estimated())
    assert [n.column for n in proxy_notices(problem.features, problem.attributes)] == ["area_score"]


def test_a_row_counts_towards_each_group_by_its_probability():
    data = applicants(600, 5).with_columns(p_A=pl.col("p_A") / 2, sex=pl.col("noise") > 0)
    problem = problem_of(data, **estimated(), sensitive="sex")
    a, b, sex = (data[name].to_numpy() for name in ("p_A", "p_B", "sex"))
    cells = named_weights((((1, 1), (1, 1)), ((2, 3), (4, 5))), problem.attributes)
    weights = training_for(Candidate((), cells), problem).rows.weights
    expected = np.where(problem.outcome, 3 * a + 5 * b, 2 * a + 4 * b) + (1 - a - b)
    np.testing.assert_allclose(weights, expected)
    predictions = both_models(problem)
    _, race, crossed = compared(problem, predictions).headline.tables
    assert race.unknown_rows == round((1 - a - b).sum())
    assert crossed.groups[3].group.lower() == "true & b"
    rate = np.average(predictions.decisions[0, 0], weights=b * sex)
    assert crossed.groups[3].selection_rate.selected.value == pytest.approx(rate)
    sizes = [each.sum() ** 2 / (each @ each) for each in (a, b)]
    smallest = 2.8 * np.sqrt(sum(0.25 / size for size in sizes))
    assert detectable_gaps(problem)[1].selection_rate == pytest.approx(smallest)


def test_screening_samples_stand_for_all_rows():
    problem, rng = problem_of(applicants(20_000, 6, 3), **estimated(3)), np.random.default_rng(0)
    rows, weights = sample_by_cell(problem, np.arange(20_000), 4_000, rng)
    tested = replace(problem.take(rows), weights=weights)
    assert tested.weights @ tested.labelled == pytest.approx(problem.labelled.sum())
    np.testing.assert_allclose(
        tested.weights @ tested.attributes[0].probabilities, problem.attributes[0].sizes, rtol=0.05
    )
    train = problem.with_outcome(sample_by_outcome(problem, np.arange(20_000), 1_000, rng))
    assert train.labelled is None
    assert train.outcome.mean() == pytest.approx(problem.with_outcome().outcome.mean(), abs=0.002)


def test_the_verdict_says_when_the_linear_estimate_disagrees():
    problem, predictions = simulate(np.random.default_rng(0), 6_000, {}, {"markdown": 0.8})
    codes = problem.attributes[0].codes
    attribute = Attribute("group", ("a", "b"), codes, probabilities=0.1 + 0.8 * np.eye(2)[codes])
    problem = replace(problem, attributes=(attribute,))
    found = compared(problem, predictions)
    verdict = judge(problem, predictions, found=found)
    assert "the linear estimate of the gap in approval rate is" in " ".join(verdict.notes)
    assert "disagrees" not in verdict.text
    (table,) = found.control.tables
    wider = Figure(*(Estimate(value, value - 0.1, value + 0.1) for value in (0.5, 0.3, 0.2)))
    control = replace(found.control, tables=(replace(table, linear=Linear(wider)),))
    verdict = judge(problem, predictions, found=replace(found, matched_rate=control))
    assert verdict.outcome == "improved"
    assert "by that, the gap in approval rate for 'group' went from 0.300 to 0.5" in verdict.text


def test_probabilities_that_never_vary_have_no_linear_estimate():
    data = applicants(400, 0).with_columns(
        p_A=0.3, p_B=0.7, both=pl.col("income") + pl.col("area_score")
    )
    scores = {"current_score": "both", "alternative_score": "income", "approved": ">0"}
    (found,) = fairsift.compare(data, **estimated(), **scores).to_dict()["comparisons"]
    assert any("no linear estimate" in note for note in found["verdict"]["notes"])


def test_percentages_rounding_merges_and_missing_values():
    data = applicants(300, 7, 3)
    probabilities = data.select("p_A", "p_B", "p_C").to_numpy()
    percentages = data.with_columns((pl.col("^p_.$") * 100).round())
    read = problem_of(percentages, **estimated(3)).attributes[0].probabilities
    np.testing.assert_allclose(read, probabilities, atol=0.015)
    assert read.sum(axis=1).max() == pytest.approx(1)
    merged = problem_of(data, **estimated(3), merge="race:rest=A,C", reference="race=rest")
    np.testing.assert_allclose(
        merged.attributes[0].share_in(0), probabilities[:, [0, 2]].sum(axis=1)
    )
    gaps = data.with_columns(pl.when(pl.int_range(300) >= 5).then(pl.col("^p_.$")))
    problem = problem_of(gaps, **estimated(3), keep_sensitive=True)
    assert problem.attributes[0].share_in(-1).sum() == pytest.approx(5)
    assert not any(name.startswith("p_") for name in problem.features.names)


@pytest.mark.parametrize(
    ("cell", "options", "words"),
    [
        (-0.2, {}, "Row 8 of the data has a negative probability, -0.2, in 'p_A'"),
        (1.7, {}, "In row 8 of the data, the probabilities in 'p_A', 'p_B' add up to"),
        (None, {"require": "p_A", "keep_sensitive": True}, "it is a group's probability"),
        (None, {"sensitive_probabilities": "race"}, "Write --sensitive-probabilities"),
        (None, {"sensitive_probabilities": "race:A=p_A"}, "add a column of 1 less"),
        (None, {"sensitive_probabilities": "race:A=p_A,B=p_A"}, "names a column of 'race' twice"),
        (None, {"sensitive_probabilities": "race:A=p_A,A=p_B"}, "names a group of 'race' twice"),
        (None, {"sensitive_probabilities": "race:A=p_A,B=pB"}, "Did you mean 'p_B'"),
        (None, {"sensitive_probabilities": "race:A=p_A,B=group"}, "must be numbers"),
        (None, {"sensitive_probabilities": {"race": ["p_A"]}}, "Write sensitive_probabilities="),
        (None, {"sensitive": "group", "sensitive_probabilities": "group:A=p_A,B=p_B"}, "Two sens"),
    ],
)
def test_bad_probabilities_are_refused(cell, options, words):
    data = applicants(60, 0)
    if cell is not None:
        data[7, "p_A"] = cell
    with pytest.raises(fairsift.InputError, match=words):
        fairsift.select(data, **(estimated() | options))


def test_an_audit_of_probabilities_of_0_and_1_is_that_of_a_column():
    data = applicants(500, 10, 3).select("group", "old_score", "repaid")
    options = {**LENDING, "prediction": "old_score", "approved": ">0.5", "count_unlabelled": True}
    probabilities = {"group": {name: f"group_{name}" for name in "ABC"}}
    column = fairsift.audit(data, **options, sensitive="group")
    shared = fairsift.audit(
        data.to_dummies("group"), **options, sensitive_probabilities=probabilities
    )
    ours, theirs = (
        {path: value for path, value in leaves(each.to_dict()["groups"]) if "linear" not in path}
        for each in (shared, column)
    )
    assert ours == pytest.approx(theirs)
    assert "accuracy on the other 250 is unknown" in shared.text
    assert "By the linear estimate, the two rates are" in shared.text
    assert "Linear estimate" in shared.to_html()
    assert "Linear estimate" not in column.to_html()


def test_an_audits_test_allows_for_rows_that_are_shared():
    rng = np.random.default_rng(0)
    problem = problem_of(
        applicants(400, 0).with_columns(
            p_A=0.3 + 0.4 * pl.col("p_A"), p_B=0.3 + 0.4 * pl.col("p_B")
        ),
        **estimated(),
    )
    z_scores = [
        significance(problem, problem.attributes[0], rng.integers(2, size=400) * 1.0, 0)[0][
            1
        ].z_score
        for _ in range(300)
    ]
    assert np.std(z_scores) == pytest.approx(1, abs=0.12)


def test_the_commands_that_review_take_both(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    applicants(3_000, 11).write_csv("all.csv")
    scores = "--current-score area_score --alternative-score income"
    shown = command(f"compare all.csv {FLAGS} {scores} --approval-rate 0.5 --out c").printed
    assert "Improved" in shown
    assert "Linear estimate" in fairsift.load_result("c").to_html()
    line = f"audit all.csv {FLAGS[FLAGS.index('--sens') :]} --prediction old_score --approved >0"
    assert "linear" in command(line).printed
    refused = command("audit all.csv --prediction old_score --approved >0")
    assert refused.status == 2
    assert "--sensitive must name" in refused.err


def test_the_command_stores_resumes_and_replays(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = applicants(900, 8).drop("old_score")
    data[:600].write_csv("old.csv")
    data[600:].write_csv("new.csv")
    line = f"select old.csv --test new.csv {FLAGS} --trees 10 --population 4 --generations 1"
    shown = command(f"{line} --placebos 1 --outer-folds 2 --seed 0 --out run").printed
    assert "linear estimate" in shown
    assert "Rows with no outcome, by race: A" in shown
    stored = fairsift.load_result("run")
    np.testing.assert_allclose(stored.holdout_scores()["race:B"], data["p_B"][600:])
    again = run_command(*shlex.split(stored.to_dict()["origin"]["command"])[1:], "--json")
    assert again.document["evidence"] == stored.to_dict()["evidence"]
    assert command(f"{line.replace('B=p_B,A=p_A', 'A=p_B,B=p_A')} --out run").status == 2


@pytest.mark.parametrize("kind", [fairsift.FairFeatureSelector, fairsift.AlternativeSearchCV])
def test_the_estimators_take_both(kind):
    data = applicants(600, 9)
    roles = {key: value for key, value in estimated().items() if key not in LENDING}
    search = kind(
        **roles, pos_label="yes", population_size=4, generations=1, n_estimators=10, random_state=0
    )
    everyone, booked = (
        clone(search).set_params(count_unlabelled=flag).fit(data.drop("repaid"), data["repaid"])
        for flag in (True, False)
    )
    assert not {"p_A", "p_B"} & {n for each in everyone.cv_results_["features"] for n in each}
    gaps = [1 - each.cv_results_["discrimination_score"][0] for each in (everyone, booked)]
    assert gaps[0] > 0
    assert gaps[0] != gaps[1]
