"""What a search costs in fits and in CPU time, beside a peer and an earlier release."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from time import process_time
from typing import Any
from unittest.mock import patch

import pandas as pd
from lightgbm import LGBMClassifier

import fairsift
from benchmarks.alternatives.methods import LIGHTGBM, estimator, exponentiated_gradient
from benchmarks.pages import ROOT
from benchmarks.tables import ROLES, inputs, public_case
from fairsift._models import group_model

PAIRS = ("adult sex=Female", "adult Age<=25", "coverage DIS=1")
LEVERS = ("influence", "weights", "influence,weights", "columns,influence,weights")
ROWS, _WARM_UP_ROWS = 20_000, 1_000

# Uses public names only, since it runs on both sides. A small run first pays for the imports.
_SELECT = """
import json, sys, time, warnings
import fairsift, pandas

warnings.simplefilter("ignore")
table, given = pandas.read_pickle(sys.argv[1]), json.loads(sys.argv[2])
fairsift.select(table[:1000], **given, population=4, generations=1)
began = time.process_time()
fairsift.select(table, **given)
print(time.process_time() - began)
"""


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


def _whole_select(table: pd.DataFrame, checkout: Path) -> float:
    given = ROLES | {"learner": "lightgbm", "params": LIGHTGBM, "vary": "columns,weights"}
    with tempfile.TemporaryDirectory() as folder:
        table.to_pickle(path := Path(folder, "table.pickle"))
        words = [sys.executable, "-c", _SELECT, path, json.dumps(given | {"seed": 0, "jobs": 1})]
        environment = os.environ | {"PYTHONPATH": str(checkout.resolve() / "src")}
        return round(float(subprocess.check_output(words, env=environment)), 2)


def measure_costs(pair: str, data_dir: Path, release: Path) -> dict[str, Any]:
    """`release` is a checkout of the release to compare with."""
    train, test = public_case(*pair.split(), data_dir).split(0, ROWS)
    _search(train[:_WARM_UP_ROWS], LEVERS[-1])
    exponentiated_gradient(train[:_WARM_UP_ROWS], test, "lightgbm", 0)
    began = process_time()
    exponentiated_gradient(train, test, "lightgbm", 0)
    peer = round(process_time() - began, 2)
    table = pd.concat([train, test])
    return {
        "searches": {vary: _search(train, vary) for vary in LEVERS},
        "ExponentiatedGradient": peer,
        "select": {"now": _whole_select(table, ROOT), "release": _whole_select(table, release)},
    }
