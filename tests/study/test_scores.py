import pickle
import warnings
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from fairlearn import metrics
from imblearn.metrics import geometric_mean_score

import fairsift
from tests.core import candidate, search
from tests.support.internals import (
    FULL,
    CrossValidator,
    ForestLearner,
    Measures,
    Part,
    SharedScores,
    held_out_model,
    load_pairs,
    load_study,
    plan,
    run_fold,
    stored_selections,
)


def oracle(problem, decisions):
    y, groups = problem.outcome, problem.attributes[0].codes
    known = groups >= 0
    functions = metrics.selection_rate, metrics.false_positive_rate, metrics.false_negative_rate
    gaps = [
        metrics.MetricFrame(
            metrics=f, y_true=y[known], y_pred=decisions[known], sensitive_features=groups[known]
        ).difference()
        for f in functions
    ]
    gmean = geometric_mean_score(y, decisions, average="binary")
    return [gmean, 1 - gaps[0], None, 1 - gaps[1], 1 - gaps[2]]


def test_mean_and_pooled_scores_agree_with_fairlearn(desk):
    frame = pl.read_csv(desk.data)
    known = pl.int_range(len(frame)) % 9 > 0
    frame.with_columns(pl.when(known).then("channel")).write_csv(desk.data)
    found = desk.document("--attribute", "channel")["pairs"][1]["methods"]["lgaffs"]
    study = load_study(desk.file)
    pair = load_pairs(study, "loans")["channel"]
    pooled, by_fold = np.empty(len(frame), bool), []
    for number, record in stored_selections(study, pair, "lgaffs", desk.out).items():
        fold = pair.fold(number)
        decisions = held_out_model(fold, record.selection, study.methods["lgaffs"].judge).decisions
        pooled[pair.splits[number - 1].test] = decisions
        by_fold.append(oracle(fold.test, decisions > 0))
        by_fold[-1][2] = Measures(fold.test).scores(decisions).consistency
    expected = oracle(pair.problem, pooled)
    expected[2] = Measures(pair.problem).scores(pooled).consistency
    assert list(found["pooled"].values()) == pytest.approx(expected, abs=1e-7)
    assert list(found["mean"].values()) == pytest.approx(np.mean(by_fold, axis=0), abs=1e-7)


@pytest.mark.parametrize("setting", ["", "approval_rate = 0.4"])
@pytest.mark.parametrize("keep", ["true", "false"])
def test_sharing_changes_no_answer(desk, keep, setting):
    desk.edit("keep_sensitive = true", f"keep_sensitive = {keep}")
    desk.edit("generations = 3", f"generations = 3\n{setting}")
    document, study = desk.document("--first-folds", 1), load_study(desk.file)
    for shown, pair in zip(document["pairs"], load_pairs(study, "loans").values(), strict=True):
        fold = pair.fold(1)
        for name in "lgaffs", "forward":
            alone = search(fold.train, study.methods[name].settings, seed=fold.seed)
            found = shown["methods"][name]["folds"][0]
            assert tuple(found["selected"]) == alone.best.columns
            assert found["evaluations"] == len(alone.by_candidate)
    first, second = (pair["methods"] for pair in document["pairs"])
    assert first["lgaffs"]["fitted"] == 3 * first["lgaffs"]["evaluations"]
    assert (second["forward"]["fitted"] == 0) == (keep == "true")


def test_shared_predictions_keep_to_their_memory_and_their_rows(desk):
    pair = load_pairs(load_study(desk.file), "loans")["channel"]
    shared, plain = SharedScores(most_bytes=600), ForestLearner(n_trees=3)
    a, b, c, d = pair.fold(1).train.features.names[:4]
    subsets = [candidate(a), candidate(b), candidate(a, b), candidate(c, d)]
    for number in 1, 1, 2:
        given = pair.problem, plain, pair.splits[number - 1 : number], [0], FULL
        ours, theirs = CrossValidator(*given, shared), CrossValidator(*given)
        for subset in subsets:
            assert np.array_equal(ours.decisions(subset), theirs.decisions(subset))
    # There is room for two.
    assert shared.fitted == 4 + 2 + 4


def test_a_fold_is_a_task_that_can_run_anywhere_in_any_order(desk):
    (work,) = plan(load_study(desk.file), Part(), desk.out, jobs=1)
    task = pickle.loads(pickle.dumps(replace(work.tasks[2], logs=None)))
    alone = [(r.selection.columns, r.held_out.scores) for r in run_fold(task)]
    assert not desk.out.exists()
    folds = (m["folds"][2] for pair in desk.document()["pairs"] for m in pair["methods"].values())
    assert alone == [
        (f["selected"] and tuple(f["selected"]), tuple(f["scores"].values())) for f in folds
    ]


def test_no_search_sees_the_test_file(desk):
    frame = pl.read_csv(desk.data)
    frame[:180].write_csv(desk.data)
    desk.append('test.file = "test.csv"\n')
    found = []
    for test in frame[180:], frame[180:].with_columns(pl.col("repaid").reverse()):
        test.write_csv(desk.folder / "test.csv")
        found.append(desk.document("--attribute", "group=B")["pairs"][0]["methods"]["lgaffs"])
    assert sum(group["weight"] for group in found[0]["groups"]) == 60
    assert found[0]["mean"] == found[0]["pooled"] != found[1]["mean"]
    assert found[0]["folds"][0]["selected"] == found[1]["folds"][0]["selected"]


def test_weights_count_and_people_stay_on_one_side(desk):
    rows = pl.int_range(240)
    pl.read_csv(desk.data).with_columns(w=rows % 3 / 4 + 0.5, who=rows // 4).write_csv(desk.data)
    desk.append('weight = "w"\nperson = "who"\n')
    found = desk.document("--method", "all-features")["pairs"][0]["methods"]["all-features"]
    assert sum(group["weight"] for group in found["groups"]) == pytest.approx(180)
    for train, test in load_pairs(load_study(desk.file), "loans")["channel"].splits:
        assert not set(train // 4) & set(test // 4)


def test_a_mean_leaves_out_the_folds_where_a_score_is_undefined(desk):
    frame = pl.read_csv(desk.data)
    lone = frame["repaid"].to_list().index("no")
    rare = (pl.int_range(240) == lone) | ((pl.col("repaid") == "yes") & (pl.col("group") == "B"))
    frame.with_columns(rare=rare.cast(pl.Int8)).write_csv(desk.data)
    desk.edit('"group=B", "channel"', '"rare=1"')
    found = desk.document("--method", "all-features")["pairs"][0]["methods"]["all-features"]
    (defined,) = [s for fold in found["folds"] if (s := fold["scores"]["fpr_balance"]) is not None]
    assert found["mean"]["fpr_balance"] == defined
    assert "fpr_balance is undefined in 2 of 3 folds" in desk.stderr


def test_a_comparison_gets_the_verdict_of_compare_on_the_pooled_rows(desk):
    found = desk.document("--attribute", "channel")["pairs"][1]["methods"]
    study = load_study(desk.file)
    pair = load_pairs(study, "loans")["channel"]
    scores = {name: np.empty(pair.problem.n_rows) for name in ("lgaffs", "all-features")}
    for name, pooled in scores.items():
        for number, record in stored_selections(study, pair, name, desk.out).items():
            model = held_out_model(pair.fold(number), record.selection, study.methods[name].judge)
            pooled[pair.splits[number - 1].test] = model.scores
    table = pl.DataFrame(
        scores | {"y": pair.problem.outcome, "g": pair.problem.attributes[0].codes}
    )
    roles = {"current_score": "all-features", "alternative_score": "lgaffs", "approved": ">0.5"}
    with warnings.catch_warnings(action="ignore"):
        review = fairsift.compare(table, target="y", favourable=True, sensitive="g", **roles)
    outcome = review.to_dict()["comparisons"][0]["verdict"]["outcome"]
    assert found["lgaffs"]["verdicts"]["all-features"] == outcome
    assert "By the rule of" in (desk.out / "study.html").read_text(encoding="utf-8")
