"""A weak signal is told from noise that has many more levels."""

import pandas as pd
import pytest

from tests.support.levels import make_case


@pytest.mark.parametrize("run", [0, 1])
def test_oob_impurity_ranks_a_weak_signal_first(measured, run):
    codes, y = make_case("signal", run)
    X = pd.DataFrame(codes).map("level {:02}".format)
    options = {"method": "oob-impurity", "coding": "integer", "n_estimators": 100}
    found = measured(X, y, **options, random_state=run)["of"]
    *noise, signal = (found[str(name)]["value"] for name in X.columns)
    assert signal > max(noise)
