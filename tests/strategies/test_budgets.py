"""Two strategies can be compared at the same cost."""

import numpy as np
import polars as pl
import pytest

import fairsift
from tests.support.tables import lending_frame, with_a_wide_gap


def scores_taken(out, **settings):
    noise = np.random.default_rng(0).normal(size=(10, 400))
    data = lending_frame(400).with_columns(**{f"noise_{i}": n for i, n in enumerate(noise)})
    roles = {"target": "repaid", "favourable": "yes", "sensitive": "group"}
    fairsift.select(with_a_wide_gap(data), **roles, n_trees=2, seed=0, out=out, **settings)
    return len(pl.read_csv(out / "subsets.csv", infer_schema=False))


@pytest.mark.filterwarnings("ignore::fairsift.FairsiftWarning")
def test_random_takes_as_many_scores_as_surrogate_took_repeats_included(tmp_path):
    taken = scores_taken(tmp_path / "surrogate", strategy="surrogate")
    assert taken >= 4 * 32
    by_random = scores_taken(tmp_path / "random", strategy="random", max_evaluations=taken)
    # Every search also scores all the columns.
    assert by_random - taken in (0, 1)
