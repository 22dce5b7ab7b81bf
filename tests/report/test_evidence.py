"""Why the models differ and for whom, against calculations by hand on the held-out rows."""

from functools import cache

import numpy as np
import polars as pl
import pytest
from scipy.special import logit
from scipy.stats import rankdata
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB

from tests.report.known import COLUMNS, every_lever, population, selected
from tests.support.internals import (
    Candidate,
    drivers,
    estimator_learner,
    evidence,
    group_model,
    lazy_forest,
)

pytestmark = pytest.mark.filterwarnings("ignore::fairsift.FairsiftWarning")


@cache
def changed():
    frame = population(900)[0].with_columns(w=1.0 + pl.int_range(900) % 3)
    result = selected(frame, every_lever, weight="w", calibrate=False)
    return frame, result.holdout_scores(), result.to_dict()


def mean_difference(rows, values):
    a, b = ((rows["group"] == name).to_numpy() for name in "ab")
    weights = rows["weight"].to_numpy() if "weight" in rows.columns else np.ones(len(rows))
    return np.average(values, weights=weights * a) - np.average(values, weights=weights * b)


def test_the_keys_are_those_of_the_interface():
    found = changed()[2]["evidence"]
    assert {key: list(found[key][0]) for key in ("drivers", "swaps", "steps", "reach")} == {
        "drivers": ["attribute", "column", "baseline", "selected"],
        "swaps": ["attribute", "group", "gained", "lost"],
        "steps": ["lever", "holdout"],
        "reach": ["accuracy", "gap"],
    }


@pytest.mark.parametrize("model", ["baseline", "selected"])
def test_the_drivers_add_up_to_the_difference_in_mean_log_odds(model):
    _, rows, document = changed()
    parts = {each["column"]: each[model] for each in document["evidence"]["drivers"]}
    (gap,) = document["evidence"]["score_gaps"]
    assert (gap["high"], gap["low"], gap["scale"], gap["exact"]) == ("a", "b", "log-odds", True)
    expected = mean_difference(rows, logit(rows[f"{model}_score"].to_numpy()))
    assert sum(parts.values()) == pytest.approx(expected) == gap[model]
    assert (parts["noise"] == 0) == (model == "selected")


def test_a_linear_models_driver_is_its_coefficient_times_the_difference_in_means():
    frame = population(600)[0]
    result = selected(frame)
    rows, found = result.holdout_scores(), result.to_dict()["evidence"]["drivers"]
    for each, coefficient in zip(found, result.model.estimator_.coef_[0], strict=True):
        difference = mean_difference(rows, frame[each["column"]].gather(rows["row"]).to_numpy())
        assert each["selected"] == each["baseline"] == pytest.approx(coefficient * difference)


@pytest.mark.parametrize(
    ("options", "most_error"),
    [({"learner": "forest", "n_trees": 10}, 0.01), ({"learner": GaussianNB()}, 0.05)],
)
def test_a_sample_of_rows_still_adds_up_to_the_difference_on_all(monkeypatch, options, most_error):
    def found():
        result = selected(population(1500)[0], **options)
        return result, result.to_dict()["evidence"]

    result, whole = found()
    monkeypatch.setattr(drivers, "_SECONDS", 0.02)
    result, sampled = found()
    rows = result.holdout_scores()
    assert sampled["score_gaps"][0]["rows"] < whole["score_gaps"][0]["rows"] == len(rows)
    parts = [[each["selected"] for each in one["drivers"]] for one in (whole, sampled)]
    assert sum(parts[1]) == pytest.approx(mean_difference(rows, rows["selected_score"].to_numpy()))
    assert parts[1] == pytest.approx(parts[0], abs=3 * sampled["score_gaps"][0]["error"])
    assert whole["score_gaps"][0]["error"] == 0 < sampled["score_gaps"][0]["error"] < most_error


@pytest.mark.parametrize("influence", [(), (("proxy", 0.5),)])
def test_some_trees_stand_for_a_very_large_forest(monkeypatch, influence):
    def found():
        change = Candidate(("merit", "proxy"), influence=influence)
        result = selected(
            population(1500)[0], lambda _: change, learner="forest", n_trees=40, calibrate=False
        )
        return result.holdout_scores(), result.to_dict()["evidence"]

    monkeypatch.setattr(drivers, "_SECONDS", 100)
    whole = found()[1]
    monkeypatch.setattr(lazy_forest, "_MOST_NODES", 1)
    rows, thinned = found()
    assert [each["score_gaps"][0]["exact"] for each in (whole, thinned)] == [True, False]
    for model in "baseline", "selected":
        exact, parts = ([each[model] for each in one["drivers"]] for one in (whole, thinned))
        assert sum(parts) == pytest.approx(mean_difference(rows, rows[f"{model}_score"].to_numpy()))
        assert parts != exact == pytest.approx(parts, abs=0.015)


def test_swaps_count_the_rows_that_one_model_alone_approves():
    _, rows, document = changed()
    found = document["evidence"]
    for swap, outcomes in zip(found["swaps"], found["swap_outcomes"], strict=True):
        own = rows.filter(group=swap["group"])
        for name, after in ("gained", 1), ("lost", 0):
            moved = own.filter(selected_decision=after, baseline_decision=1 - after)["outcome"]
            assert swap[name] == len(moved)
            assert outcomes[f"{name}_favourable"] == moved.sum()
            assert outcomes[f"{name}_unfavourable"] == len(moved) - moved.sum()
    assert found["swaps"][1]["gained"] > found["swaps"][1]["lost"]


def test_the_change_in_rank_is_set_against_the_group_by_auc():
    result = selected(population(600)[0], require=["merit", "noise"], max_features=2)
    rows, (shift,) = result.holdout_scores(), result.to_dict()["evidence"]["score_shifts"]
    rise = rankdata(rows["selected_score"]) - rankdata(rows["baseline_score"])
    assert shift["auc"] == pytest.approx(roc_auc_score(rows["group"] == "b", rise))
    (step,) = result.to_dict()["evidence"]["steps"]
    tested = result.to_dict()["verdict"]["tested"]["figure"]["baseline"]["value"]
    assert result.to_dict()["evidence"]["step_tested"] == {"columns": pytest.approx(tested)}
    assert (step["lever"], step["holdout"]["selected"]) == ("columns", step["holdout"]["baseline"])


def test_a_step_is_the_answer_refitted_without_that_lever():
    frame, rows, document = changed()
    steps = {each["lever"]: each["holdout"]["selected"] for each in document["evidence"]["steps"]}
    assert list(steps) == ["columns", "influence", "weights", "settings"]
    test, train = (
        frame[rows["row"]],
        frame.with_row_index().filter(~pl.col("index").is_in(rows["row"].to_list())),
    )
    unweighted = LogisticRegression(C=0.5).fit(train[COLUMNS[:2]], train["repaid"], train["w"])
    scores = test[COLUMNS[:2]].to_numpy() @ (unweighted.coef_[0] * [1, 0.5])
    order, weights = np.argsort(-scores), test["w"].to_numpy()
    approved = np.empty(len(order))
    approved[order] = np.cumsum(weights[order]) <= weights @ rows["selected_decision"].to_numpy()
    gap = abs(mean_difference(rows, approved))
    assert steps["weights"]["discrimination_score"] == pytest.approx(1 - gap, abs=0.01)

    factors = np.select(
        [
            (train["group"] == "b") & (train["repaid"] == 1),
            (train["group"] == "a") & (train["repaid"] == 0),
        ],
        [2.0, 1.5],
        0.5,
    )
    final, weighting = factors * train["w"].to_numpy(), document["evidence"]["weighting"]
    assert (weighting["lowest"], weighting["highest"], weighting["rows"]) == (0.5, 2, len(train))
    assert weighting["effective_rows"] == pytest.approx(final.sum() ** 2 / (final**2).sum())


def test_each_tenth_has_its_mean_prediction_and_its_outcomes():
    result = selected(population(1000)[0])
    rows = result.holdout_scores().sort("selected_score")
    tenths = [e for e in result.to_dict()["evidence"]["tenths"] if e["model"] == "selected"]
    assert len(rows) == 300
    for tenth, own in zip(tenths, rows.iter_slices(30), strict=True):
        assert tenth["predicted"] == pytest.approx(own["selected_score"].mean())
        assert tenth["observed"] == pytest.approx(own["outcome"].mean())


def true_frontier(rows, probabilities, rate):
    """The best blind rules, from the truth and a grid of prices, as (G-mean, mean gap)."""
    outcome, in_b = rows["outcome"].to_numpy() == 1, (rows["group"] == "b").to_numpy()
    shares = probabilities / probabilities.mean(axis=0)
    by_outcome = probabilities.sum(axis=2) / probabilities.sum(axis=2).mean(axis=0)
    gain, leads = by_outcome[:, 1] - by_outcome[:, 0], shares[:, :, 1] - shares[:, :, 0]
    for prices in np.stack(np.meshgrid(*[np.linspace(-0.2, 0.7, 19)] * 2), -1).reshape(-1, 2):
        ranking = gain + leads @ prices
        approved = ranking > np.quantile(ranking, 1 - rate)
        gaps = [
            abs(approved[kind & in_b].mean() - approved[kind & ~in_b].mean())
            for kind in (outcome, ~outcome, outcome | True)
        ]
        yield np.sqrt(approved[outcome].mean() * (1 - approved[~outcome].mean())), np.mean(gaps)


def test_the_reach_follows_the_true_frontier():
    frame, probabilities = population(16_000)
    result = selected(frame)
    rows, found = result.holdout_scores(), result.to_dict()["evidence"]
    truth = np.array(
        [*true_frontier(rows, probabilities[rows["row"]], rows["baseline_decision"].mean())]
    )
    for point in found["reach"]:
        best = truth[truth[:, 1] <= point["gap"] + 0.005, 0].max()
        # The best of many rules on these very rows is flattered, by about a standard error.
        assert best - 0.015 < point["accuracy"] < best + 0.005
    gaps = [point["gap"] for point in found["reach"]]
    assert min(gaps) < 0.1 < 0.2 < max(gaps)
    assert found["sampled_rows"]["reach"] <= 8000


def test_a_level_that_only_the_test_file_has_leaves_the_reach_as_it_is():
    frame = population(1_200)[0]
    frame = frame.with_columns(proxy=pl.col("proxy").cut([-2, -1, 0]).cast(pl.String))
    frame = frame.with_columns(proxy="level " + pl.col("proxy"))

    def reach(new_level):
        stranger = frame[-1].with_columns(proxy=pl.lit(new_level))
        test = pl.concat([frame[800:], stranger])
        found = selected(frame[:800], test=test, vary="influence", require=[]).to_dict()
        return [[each["accuracy"], each["gap"]] for each in found["evidence"]["reach"]]

    # The first name moves the codes of all the known levels, and the second moves none.
    first, last = reach("a new level"), reach("zero")
    assert len(first) > 1
    np.testing.assert_allclose([first[0], first[-1]], [last[0], last[-1]], atol=0.02)


@pytest.mark.parametrize("n_attributes", [1, 5])
def test_the_evidence_refits_the_learner_only_to_undo_a_lever(monkeypatch, n_attributes):
    fits, explain = [], evidence.explain

    def counted(function):
        return lambda *given, **named: fits.append(function) or function(*given, **named)

    def counting(holdout, validation, warned):
        with pytest.MonkeyPatch.context() as patch:
            learner = estimator_learner.EstimatorLearner
            patch.setattr(learner, "train", counted(learner.train))
            patch.setattr(group_model, "grow_trees", counted(group_model.grow_trees))
            explain(holdout, validation, warned)

    monkeypatch.setattr(evidence, "explain", counting)
    rng = np.random.default_rng(1)
    more = {f"g{n}": rng.choice(["x", "y"], 500) for n in range(1, n_attributes)}
    frame = population(500)[0].with_columns(**more)
    result = selected(frame, every_lever, sensitive=["group", *more], folds=6)
    found = result.to_dict()["evidence"]
    assert (len(found["steps"]), len(found["score_gaps"])) == (4, n_attributes)
    assert found["reach"]
    assert len(set(fits)) == 2
    # Three levers act before the fit, and the estimated frontier has a forest for three folds.
    assert len(fits) <= 3 + 3


def test_estimated_groups_unlabelled_rows_and_a_model_known_by_its_scores():
    frame, probabilities = population(900)
    in_b = probabilities[:, :, 1].sum(axis=1)
    frame = frame.drop("group").with_columns(
        a=1 - in_b,
        b=in_b,
        old=pl.col("merit") + pl.col("proxy"),
        repaid=pl.when(pl.int_range(900) % 5 > 0).then("repaid"),
    )
    options = {
        "sensitive": (),
        "sensitive_probabilities": {"group": {"a": "a", "b": "b"}},
        "count_unlabelled": True,
    }
    options |= {"current_score": "old", "approval_rate": 0.5, "objective": "impact-ratio"}
    result = selected(frame, require=["merit"], max_features=1, accuracy="auc", **options)
    rows, document = result.holdout_scores(), result.to_dict()
    found = document["evidence"]
    assert "incomplete_evidence" not in [each["code"] for each in document["warnings"]]
    assert [(e["column"], e["baseline"]) for e in found["drivers"]] == [("merit", None)]
    scores = logit(rows["selected_score"].to_numpy())
    a, b = (np.average(scores, weights=rows[f"group:{name}"]) for name in "ab")
    assert found["drivers"][0]["selected"] == pytest.approx(a - b)
    gained = rows.filter(selected_decision=1, baseline_decision=0)
    assert found["swaps"][1]["gained"] == round(gained["group:b"].sum())
    assert {each["model"] for each in found["tenths"]} == {"selected"}
    assert sum(each["rows"] for each in found["tenths"]) == rows["outcome"].count()
    assert found["steps"]
    assert all(0.5 < each["accuracy"] < 1 and 0 <= each["gap"] < 1 for each in found["reach"])


def test_a_stage_that_fails_costs_a_warning_and_nothing_else(monkeypatch):
    monkeypatch.setattr(evidence, "drivers", lambda *_: 1 / 0)
    document = selected(population(400)[0]).to_dict()
    (warning,) = [e for e in document["warnings"] if e["code"] == "incomplete_evidence"]
    assert "lacks the drivers: division by zero" in warning["message"]
    assert document["evidence"]["drivers"] == []
    assert all(document["evidence"][key] for key in ("holdout", "swaps", "reach"))
