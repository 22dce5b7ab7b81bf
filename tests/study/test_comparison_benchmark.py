"""The benchmark of strategies keeps its accounts straight."""

from argparse import Namespace

import pytest

from benchmarks.strategies import methods
from benchmarks.strategies.__main__ import _measure
from benchmarks.strategies.generated import generated_pair
from benchmarks.strategies.tables import INNER_FOLDS, _seconds_alone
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
