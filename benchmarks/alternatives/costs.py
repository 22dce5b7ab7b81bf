"""What a search costs in fits and in CPU time, beside a peer."""

from pathlib import Path
from time import process_time
from typing import Any
from unittest.mock import patch

import pandas as pd
from lightgbm import LGBMClassifier

import fairsift
from benchmarks.alternatives.methods import estimator, exponentiated_gradient
from benchmarks.tables import inputs, public_case
from fairsift._models import group_model

PAIRS = ("adult sex=Female", "adult Age<=25", "coverage DIS=1")
LEVERS = ("influence", "weights", "influence,weights", "columns,influence,weights")
ROWS, _WARM_UP_ROWS = 20_000, 1_000


def _search(train: pd.DataFrame, vary: str) -> dict[str, float]:
    search = fairsift.AlternativeSearchCV(
        estimator("lightgbm", 0), vary=vary, random_state=0, n_jobs=1
    )
    with (
        patch.object(LGBMClassifier, "fit", autospec=True, side_effect=LGBMClassifier.fit) as own,
        patch.object(group_model, "grow_trees", side_effect=group_model.grow_trees) as auxiliary,
    ):
        began = process_time()
        search.fit(inputs(train), train["y"], sensitive_features=train["group"])
        seconds = process_time() - began
    return {"fits": own.call_count + auxiliary.call_count, "cpu_seconds": round(seconds, 2)}


def measure_costs(pair: str, data_dir: Path) -> dict[str, Any]:
    train, test = public_case(*pair.split(), data_dir).split(0, ROWS)
    _search(train[:_WARM_UP_ROWS], LEVERS[-1])
    exponentiated_gradient(train[:_WARM_UP_ROWS], test, "lightgbm", 0)
    began = process_time()
    exponentiated_gradient(train, test, "lightgbm", 0)
    peer = round(process_time() - began, 2)
    return {
        "searches": {vary: _search(train, vary) for vary in LEVERS},
        "ExponentiatedGradient": peer,
    }
