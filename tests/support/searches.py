"""Whole searches of made-up tables, whose right verdict is known."""

import warnings
from typing import Any
from unittest.mock import patch

import numpy as np
import polars as pl

import fairsift
from tests.support.internals import PROXY, evidence
from tests.support.tables import lending_frame

NOISE = "channel"
# Half the default, for speed. Fewer trees make a gain no easier to see.
TREES = 50
# Where any gain is false, noisier forests give the verdict more probabilities to be wrong.
NULL_TREES = 20
SEARCH_SIZE = {"population_size": 12, "generations": 5, "max_evaluations": 60}
LENDING = {"target": "repaid", "favourable": "yes"}
Record = dict[str, Any]


def selected(data: pl.DataFrame, seed: int, **options: Any) -> Record:
    """A whole `select`, less the stages that come after the verdict and take the most fits."""
    with (
        warnings.catch_warnings(action="ignore", category=fairsift.FairsiftWarning),
        patch.object(evidence, "explain"),
        patch.object(evidence, "audit_proxies", return_value=()),
        patch.object(evidence, "column_effects", return_value=()),
    ):
        options = {"n_trees": TREES, **SEARCH_SIZE, **options}
        document = fairsift.select(data, seed=seed, jobs=1, **options).to_dict()
    after, before, model = (
        *map(document["holdout"].get, ("selected", "baseline")),
        document["model"],
    )
    return {
        "outcome": document["verdict"]["outcome"],
        "changed": bool(model["removed"] or model["training_weights"] or model["influence"]),
        "dropped_proxy": PROXY in document["dropped"],
        "changes": {
            name: round(after[name] - before[name], 5) for name in after if after[name] is not None
        },
    }


def random_groups(
    seed: int, strategy: str, n_groups: int, n_rows: int = 1_000, copies: int = 1, **options: Any
) -> Record:
    """Every column is free, and the groups have nothing to do with any of them."""
    codes = np.random.default_rng([seed, n_groups]).integers(n_groups, size=n_rows)
    data = lending_frame(n_rows, seed).with_columns(group=np.array(list("abcdefgh"))[codes])
    data, options = pl.concat([data] * copies), {"n_trees": NULL_TREES, **options}
    return selected(data, seed, **LENDING, sensitive="group", strategy=strategy, **options)


def planted_proxy(seed: int, strategy: str, n_rows: int) -> Record:
    """The search decides on the proxy and one column of noise. The rest are required, for speed."""
    data = lending_frame(n_rows, seed)
    required = [name for name in data.columns if name not in (PROXY, NOISE, "group", "repaid")]
    return selected(data, seed, **LENDING, sensitive="group=B", require=required, strategy=strategy)
