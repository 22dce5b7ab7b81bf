"""A population whose true probabilities are known, and selections whose answer is given."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

import fairsift
from tests.support.internals import Candidate, CellWeights, Search, evidence

COLUMNS = ("merit", "proxy", "noise")
ASKED = {"target": "repaid", "favourable": 1, "sensitive": "group", "seed": 0, "jobs": 1}
ASKED |= {"learner": LogisticRegression(), "require": list(COLUMNS), "vary": "columns"}


def population(n_rows, seed=0):
    """Group b repays less often, and the proxy gives it away. The truth comes with it."""
    rng = np.random.default_rng(seed)
    is_b = rng.random(n_rows) < 0.4
    merit, noise, blur = rng.normal(size=(3, n_rows))
    proxy = blur - 2.0 * is_b
    in_b = expit(logit(0.4) - 2 * proxy - 2)
    repays = expit(1.2 * merit[:, None] + [1.0, -1.2])
    frame = pl.DataFrame(
        {
            **dict(zip(COLUMNS, (merit, proxy, noise), strict=True)),
            "group": np.where(is_b, "b", "a"),
            "repaid": (rng.random(n_rows) < np.where(is_b, repays[:, 1], repays[:, 0])).astype(int),
        }
    )
    groups = np.column_stack([1 - in_b, in_b])
    return frame, np.stack([groups * (1 - repays), groups * repays], axis=1)


def selected(frame, answer=None, **options):
    """`answer` changes the baseline into the search's answer, so that every lever can be seen."""
    run = Search.run

    def found(search, controls):
        result = run(search, controls)
        return replace(result, best=answer(result.baseline), rate=0.5) if answer else result

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Search, "run", found)
        patch.setattr(evidence, "audit_proxies", lambda *_, **__: {})
        patch.setattr(evidence, "column_effects", lambda *_, **__: {})
        return fairsift.select(frame, **ASKED | options)


def every_lever(baseline):
    cells = [("a", 1.5, 0.5), ("b", 0.5, 2.0)]
    weights = tuple(CellWeights("group", *each) for each in cells)
    columns = tuple(name for name in baseline.columns if name != "noise")
    return Candidate(columns, weights, (("C", 0.5),), (("proxy", 0.5),))
