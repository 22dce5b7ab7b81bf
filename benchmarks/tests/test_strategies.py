"""The benchmark of strategies keeps its accounts straight."""

from argparse import Namespace
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.strategies import methods
from benchmarks.strategies.__main__ import _measure
from benchmarks.strategies.generated import generated_pair, offers_the_group
from benchmarks.strategies.tables import BLIND, INNER_FOLDS, _seconds_alone, against_blind
from fairsift._study.spec import load_study


def test_random_is_given_as_many_scores_as_surrogate_took_repeats_included(monkeypatch):
    monkeypatch.setitem(methods.FINAL_LEARNER, "n_trees", 2)
    study, pair, known = load_study("paper"), generated_pair(0), {}
    for method in "surrogate", "random":
        known[method] = _measure(study, method, pair, known, Namespace(jobs=1))
    assert known["surrogate"]["evaluations"][0] >= 12 * 32
    # Every search also scores all the columns.
    assert known["random"]["fitted"] - known["surrogate"]["fitted"] in (0, INNER_FOLDS)


def test_forests_that_pairs_shared_are_charged_to_each():
    first = {"evaluations": [10], "fitted": 30, "cpu_seconds": 3.0}
    second = {"evaluations": [10], "fitted": 6, "cpu_seconds": 0.6}
    pairs = {"set a": {"lgaffs": first}, "set b": {"lgaffs": second}}
    assert _seconds_alone(pairs, "lgaffs") == pytest.approx(6.0)


@pytest.mark.parametrize(
    ("method", "needs_the_group"),
    [
        ("ExponentiatedGradient, blind", False),
        ("logistic, blind", False),
        ("CorrelationRemover, logistic", True),
    ],
)
def test_only_the_remover_needs_the_group_when_it_decides(method, needs_the_group):
    assert offers_the_group(4)
    fold = generated_pair(4).fold(1)
    test, (group,) = fold.test, fold.test.attributes
    *others, column = test.features.columns
    features = replace(test.features, columns=(*others, replace(column, values=1 - column.values)))
    swapped = replace(test, features=features, attributes=(replace(group, codes=1 - group.codes),))
    decide = methods.WITHOUT_SEARCH[method]
    is_same = np.array_equal(decide(fold), decide(replace(fold, test=swapped)))
    assert is_same != needs_the_group


def test_each_method_is_set_against_the_blind_model_of_its_own_learner():
    def result(gmean, gap):
        gaps = dict.fromkeys(["discrimination_score", "fpr_balance", "fnr_balance"], 1 - gap)
        return {"gmean": gmean, **gaps}

    pair = {
        "surrogate": result(0.79, 0.15),
        BLIND: result(0.8, 0.2),
        "CorrelationRemover, logistic": result(0.68, 0.04),
        "logistic, blind": result(0.7, 0.1),
    }
    ours, theirs = against_blind({"all": {"set a": pair}, "none": {}}).splitlines()[2:]
    assert "0.200 to 0.150 (-25%)" in ours
    assert "0.100 to 0.040 (-60%)" in theirs
    assert "0.700 to 0.680 (-0.0200)" in theirs
