import subprocess
import sys
from math import nan

import numpy as np
import pytest

import fairsift
from fairsift import InputError
from tests.core import paper_settings
from tests.support.internals import DEFAULT_STRATEGY, STRATEGIES, make_strategy
from tests.support.tables import lending_frame


def test_the_defaults_are_the_papers():
    paper = {
        "population_size": 100,
        "generations": 50,
        "tournament_size": 2,
        "min_p": 0.1,
        "max_p": 0.5,
        "crossover_probability": 0.9,
        "mutation_probability": 0.05,
        "epsilon": 0.01,
        "fair_win_epsilon": 1,
        "fair_rank_epsilon": 1,
    }
    assert paper_settings() == paper_settings(**paper)
    assert paper_settings(epsilon=0.03).search_tolerance == 0.03


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("population_size", 1),
        ("population_size", 10.5),
        ("generations", 0),
        ("generations", True),
        ("tournament_size", 0),
        ("tournament_size", 101),
        ("min_p", 0.6),
        ("max_p", 1.1),
        ("crossover_probability", "0.9"),
        ("mutation_probability", -0.1),
        ("epsilon", nan),
        ("fair_win_epsilon", -1),
        ("fair_rank_epsilon", "none"),
        ("max_evaluations", 0),
    ],
)
def test_a_bad_setting_is_named(setting, value):
    with pytest.raises(InputError, match=setting):
        paper_settings(**{setting: value})


def test_numpy_numbers_are_settings_too():
    assert paper_settings(population_size=np.int64(100), max_p=np.float32(0.5)) == paper_settings()


@pytest.mark.parametrize(
    ("preferences", "message"),
    [
        ({"priority": ["fpr"]}, "priority names 'fpr'.*'fpr_balance'"),
        ({"measures": ["consistancy"]}, "Did you mean 'consistency'"),
        ({"measures": 3}, "measures names 3"),
        ({"priority": ["gmean"]}, "accuracy_tolerance"),
        ({"priority": ["consistency"] * 2}, "twice"),
        ({"priority": ["consistency"], "measures": ["fpr_balance"]}, "measures leaves out"),
        ({"accuracy_tolerance": 2}, "accuracy_tolerance"),
    ],
)
def test_bad_preferences_are_explained(preferences, message):
    with pytest.raises(InputError, match=message):
        paper_settings(**preferences)


def test_equal_preferences_are_equal_however_they_are_written():
    assert (
        paper_settings(priority=None, measures=None)
        == paper_settings(priority=[], measures=[])
        == paper_settings()
    )
    assert {paper_settings(priority="FPR-balance", measures=["fpr_balance", "consistency"])} == {
        paper_settings(priority=("fpr_balance",), measures=("consistency", "fpr_balance"))
    }


@pytest.mark.parametrize(
    "limits",
    [
        {"exclude": ["income", "debt_ratio"]},
        {"max_features": 0},
        {"require": ["income", "debt_ratio"], "max_features": 1},
    ],
)
def test_a_space_without_subsets_is_refused(limits):
    loans = lending_frame(200).select("income", "debt_ratio", "group", "repaid")
    with pytest.raises(InputError, match=r"No .*column|max.features|at most 1"):
        fairsift.select(loans, target="repaid", favourable="yes", sensitive="group", **limits)


def test_every_name_has_a_strategy_and_a_near_miss_is_offered_one():
    assert DEFAULT_STRATEGY in STRATEGIES
    assert all(make_strategy(paper_settings(strategy=name)) for name in STRATEGIES)
    with pytest.raises(InputError, match="Did you mean 'fair-forward'"):
        paper_settings(strategy="fair_forward")


@pytest.mark.parametrize(
    ("module", "heavy"), [("_config.settings", "numpy"), ("_search.strategy", "pymoo")]
)
def test_heavy_libraries_are_imported_late(module, heavy):
    code = f"import sys, fairsift.{module}; sys.exit({heavy!r} in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
