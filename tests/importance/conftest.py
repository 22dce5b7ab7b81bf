import warnings

import numpy as np
import pandas as pd
import pytest

from fairsift import FairsiftWarning, feature_importance


@pytest.fixture
def frame():
    """`strong` and `kind` decide `y`; the rest is noise. Some cells are missing."""
    rng, n = np.random.default_rng(0), 600
    X = pd.DataFrame(
        {
            "strong": rng.normal(size=n).round(1),
            "kind": rng.choice(["a", "b", "c"], n),
            "noise": np.where(rng.random(n) < 0.1, np.nan, rng.normal(size=n)),
            "town": rng.choice([*(f"town {i}" for i in range(40)), None], n),
        }
    )
    y = 1.5 * X["strong"] + 1.5 * (X["kind"] == "a") + rng.normal(size=n) > 0.5
    return X, y.to_numpy().astype(int)


@pytest.fixture
def measured():
    """The document of a small, seeded forest, whose warnings are left in it."""

    def measure(X, y, **options):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FairsiftWarning)
            found = feature_importance(X, y, **{"n_estimators": 30, "random_state": 0} | options)
        document = found.to_dict()
        document["of"] = {entry["column"]: entry for entry in document["importances"]}
        document["codes"] = {(each["code"], each["column"]) for each in document["warnings"]}
        return document

    return measure
