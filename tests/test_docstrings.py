import doctest
import inspect
import re

import pandas as pd
import pytest

import fairsift
from tests.support.tables import lending_frame

PUBLIC = [name for name in fairsift.__all__ if name != "__version__"]


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_has_examples_and_says_what_it_returns(name):
    thing = getattr(fairsift, name)
    headings = set(re.findall(r"^(\w+)\n-{3,}$", inspect.cleandoc(thing.__doc__), re.MULTILINE))
    assert "Examples" in headings
    assert not inspect.isfunction(thing) or {"Parameters", "Returns"} <= headings


@pytest.mark.filterwarnings("ignore::fairsift.FairsiftWarning")
@pytest.mark.parametrize("name", PUBLIC)
def test_the_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    loans = pd.DataFrame(lending_frame(1_000).to_dict(as_series=False))
    known = {
        "fairsift": fairsift,
        "FairsiftError": fairsift.FairsiftError,
        "FairsiftWarning": fairsift.FairsiftWarning,
        "InputError": fairsift.InputError,
        "loans": loans,
        "X": loans.drop(columns=["repaid", "group"]),
        "y": loans["repaid"],
        "roles": {"target": "repaid", "favourable": "yes", "sensitive": "group"},
    }
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
    for test in doctest.DocTestFinder().find(getattr(fairsift, name), name, globs=known):
        runner.run(test)
    assert runner.tries > 0
    assert runner.failures == 0
