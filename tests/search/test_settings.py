import subprocess
import sys
from math import nan

import numpy as np
import pytest

from fairsift._errors import InputError
from fairsift._search.preferences import Preferences
from fairsift._config.settings import DEFAULT_STRATEGY
from fairsift._search.settings import STRATEGY_NAMES
from fairsift._search.settings import SearchSettings
from fairsift._config.settings import STRATEGIES
from fairsift._strategies.strategy import make_strategy
from fairsift._strategies.strategy import Space


def test_the_defaults_are_the_papers():
    assert SearchSettings() == SearchSettings(100, 50, 2, 0.1, 0.5, 0.9, 0.05, 0.01, 1, 1)
    assert SearchSettings(epsilon=0.03).accuracy_tolerance == 0.03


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
        ("fair_rank_epsilon", None),
        ("max_evaluations", 0),
    ],
)
def test_a_bad_setting_is_named(setting, value):
    with pytest.raises(InputError, match=setting):
        SearchSettings(**{setting: value})


def test_numpy_numbers_are_settings_too():
    assert SearchSettings(np.int64(100), max_p=np.float32(0.5)) == SearchSettings()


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
        Preferences(**preferences)


def test_equal_preferences_are_equal_however_they_are_written():
    assert Preferences(None, None) == Preferences([], []) == Preferences()
    assert {Preferences("FPR-balance", ["fpr_balance", "consistency"])} == {
        Preferences(("fpr_balance",), ("consistency", "fpr_balance"))
    }


@pytest.mark.parametrize("space", [(0, (), None), (3, (), 0), (3, (0, 1), 1)])
def test_a_space_without_subsets_is_refused(space):
    with pytest.raises(InputError, match=r"no columns|max_features"):
        Space(*space)


def test_every_name_has_a_strategy_and_a_near_miss_is_offered_one():
    assert set(STRATEGY_NAMES) == set(STRATEGIES) >= {DEFAULT_STRATEGY}
    with pytest.raises(InputError, match="Did you mean 'fair-forward'"):
        make_strategy("fair_forward", SearchSettings())


@pytest.mark.parametrize(("module", "heavy"), [("settings", "numpy"), ("registry", "pymoo")])
def test_heavy_libraries_are_imported_late(module, heavy):
    code = f"import sys, fairsift._search.{module}; sys.exit({heavy!r} in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
