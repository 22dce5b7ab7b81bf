"""The speed part of `benchmarks.importance`: one thread each, and equal trees and repeats.

scikit-learn's forest is timed on the folds that we use, behind a one-hot encoder, so that
`permutation_importance` shuffles one original column at a time. Both start from one pandas frame.
Our time is that of the whole public call, which also looks for related and useless columns.
"""

import platform
import statistics
from time import perf_counter

import numpy as np
import pandas as pd
import sklearn
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.inspection import permutation_importance
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from fairsift import feature_importance
from fairsift._config.options import COLUMN_SHUFFLES
from fairsift._importance.permutation import held_out_folds

TARGETS = {"german": "CreditStatus", "adult": "Income"}
TREES = 100


def peer(X, y, folds):
    for train, test in folds:
        # Dense, since scikit-learn's forest is slower on sparse rows.
        dummies = OneHotEncoder(handle_unknown="ignore", sparse_output=False, dtype=np.float32)
        text = make_column_selector(dtype_exclude="number")
        model = make_pipeline(
            make_column_transformer((dummies, text), remainder="passthrough"),
            RandomForestClassifier(TREES, random_state=0),
        ).fit(X.iloc[train], y[train])
        permutation_importance(
            model, X.iloc[test], y[test], scoring="neg_brier_score", n_repeats=COLUMN_SHUFFLES
        )


def seconds(work, *arguments, **options):
    began = perf_counter()
    work(*arguments, **options)
    return perf_counter() - began


def compare(path, target, n_runs):
    frame = pd.read_csv(path)
    X, y = frame.drop(columns=target), np.unique(frame[target], return_inverse=True)[1]
    folds = held_out_folds(y, 0)
    feature_importance(X[:200], y[:200], n_estimators=2)
    ours, theirs = [], []
    for _ in range(n_runs):
        ours.append(seconds(feature_importance, X, y, n_estimators=TREES, random_state=0))
        theirs.append(seconds(peer, X, y, folds))
    speed_up = statistics.median(theirs) / statistics.median(ours)
    return {
        "folds": len(folds),
        "held_out_rows": sum(len(test) for _, test in folds),
        "fairsift_seconds": ours,
        "scikit_learn_seconds": theirs,
        "speed_up": speed_up,
    }


def run(data_dir, n_runs):
    sets = {
        name: compare(data_dir / f"{name}.csv", target, n_runs or 3)
        for name, target in TARGETS.items()
    }
    return {
        "machine": platform.platform(),
        "scikit_learn": sklearn.__version__,
        "trees": TREES,
        "repeats": COLUMN_SHUFFLES,
        "data_sets": sets,
        "checks": {f"ten_times_on_{name}": each["speed_up"] >= 10 for name, each in sets.items()},
    }
