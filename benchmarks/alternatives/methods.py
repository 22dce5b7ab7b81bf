"""Each method's held-out points, as pairs of the mean gap and the G-mean."""

import io
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from time import process_time
from typing import Any

import numpy as np
import pandas as pd

import fairsift
from benchmarks.tables import ROLES, gap_and_gmean, inputs, public_case

LIGHTGBM = {"num_leaves": 15, "learning_rate": 0.05}
_CLEAR_TREND = 0.05
Found = dict[str, Any]


def estimator(learner: str, seed: int) -> Any:
    if learner == "forest":
        return fairsift.ForestClassifier(min_samples_leaf=5, random_state=seed)
    from lightgbm import LGBMClassifier

    return LGBMClassifier(**LIGHTGBM, random_state=seed, n_jobs=1, verbose=-1)


def matrices(train: pd.DataFrame, test: pd.DataFrame) -> tuple[Any, Any]:
    """One-hot, which every peer takes."""
    return tuple(pd.get_dummies(inputs(part), dtype=float).to_numpy() for part in (train, test))


def learner_settings(learner: str, train: pd.DataFrame) -> dict[str, Any]:
    if learner == "monotone":
        # Each number may act only in the direction of its rank correlation with the outcome.
        trends = inputs(train).select_dtypes("number").rank().corrwith(train["y"])
        signs = np.sign(trends.where(trends.abs() > _CLEAR_TREND)).reindex(inputs(train).columns)
        constraints = {"monotone_constraints": signs.fillna(0).astype(int).tolist()}
        return {"learner": "lightgbm", "params": LIGHTGBM | constraints}
    return {"learner": learner, "params": LIGHTGBM if learner == "lightgbm" else {}}


def ours(train: pd.DataFrame, test: pd.DataFrame, learner: str, seed: int, vary: str) -> Found:
    """A whole `select`, judged by the models that it hands over."""
    settings = learner_settings(learner, train)
    result = fairsift.select(train, **ROLES, **settings, test=test, vary=vary, seed=seed, jobs=1)
    return points_of(result, test)


def points_of(result: Any, test: pd.DataFrame) -> Found:
    """The baseline, the answer and the frontier of a run that held out `test`."""
    frontier = range(len(result.to_dict()["evidence"]["frontier"]))
    models = [result.model, *map(result.frontier_model, frontier)]
    baseline = gap_and_gmean(test, result.holdout_scores()["baseline_decision"])
    points = [gap_and_gmean(test, model.predict(inputs(test))) for model in models]
    return {"baseline": baseline, "answer": points[0], "points": [baseline, *points]}


def oxonfair(train: pd.DataFrame, test: pd.DataFrame, learner: str, seed: int) -> Found:
    """It infers each row's group, and tunes a threshold for each on a third of the training rows.

    It is asked for the best G-mean under several limits on our own measure of the gap.
    """
    from oxonfair import DataDict, FairPredictor
    from oxonfair import group_metrics as metrics
    from oxonfair.utils.group_metric_classes import AddGroupMetrics, GroupMetric

    (X, new), y, group = matrices(train, test), train["y"].to_numpy(), train["group"].to_numpy()
    cut = 2 * len(y) // 3
    model, inferred = (estimator(learner, seed).fit(X[:cut], each[:cut]) for each in (y, group))
    # Its class of uncertain rows is a default that fails unless both groups are sometimes certain.
    is_sure = (inferred.predict_proba(X[cut:]).max(axis=0) > 2 / 3).all()
    tuning = DataDict(y[cut:], X[cut:], group[cut:])
    predictor = FairPredictor(model, tuning, inferred_groups=inferred, threshold=is_sure * 2 / 3)
    gmean = GroupMetric(
        lambda tp, fp, fn, tn: np.sqrt(tp / (tp + fn + 1e-9) * tn / (tn + fp + 1e-9)), "G-mean"
    ).overall
    gap = AddGroupMetrics(metrics.demographic_parity, metrics.equalized_odds, "Mean gap", 1 / 3)
    usual = gap_and_gmean(train[cut:], model.predict_proba(X[cut:])[:, 1] > y.mean())[0]
    points = []
    for number, share in enumerate((1.2, 1, 0.85, 0.7, 0.55, 0.4, 0.25, 0.1)):
        predictor.fit(gmean, gap, share * usual, recompute=not number)
        points.append(gap_and_gmean(test, predictor.predict(DataDict(np.zeros(len(new)), new))))
    return {"points": points}


def exponentiated_gradient(
    train: pd.DataFrame, test: pd.DataFrame, learner: str, seed: int
) -> Found:
    """Under equalised odds. It takes no cut-off, so errors are priced to the same effect."""
    from fairlearn.reductions import EqualizedOdds, ErrorRate, ExponentiatedGradient

    (X, new), prior = matrices(train, test), float(train["y"].mean())
    objective = ErrorRate(costs={"fp": prior, "fn": 1 - prior})
    model = ExponentiatedGradient(estimator(learner, seed), EqualizedOdds(), objective=objective)
    model.fit(X, train["y"].to_numpy(), sensitive_features=train["group"].to_numpy())
    # Its decisions are random, so this is their mean over many draws.
    return {"points": [gap_and_gmean(test, model._pmf_predict(new)[:, 1])]}


def fairgbm(train: pd.DataFrame, test: pd.DataFrame, learner: str, seed: int) -> Found | None:
    """A fork of LightGBM that equalises both error rates, at several strengths.

    Its constraints hold at a cut-off of one half, and it takes no weights, so the rows of the rarer
    outcome are repeated to suit the G-mean.
    """
    if learner != "lightgbm":
        return None
    import fairgbm

    (X, new), y, points = matrices(train, test), train["y"].to_numpy(), []
    by_outcome = [np.flatnonzero(y == outcome) for outcome in (0, 1)]
    taken = np.concatenate([np.resize(rows, max(map(len, by_outcome))) for rows in by_outcome])
    fixed = {"objective": "constrained_cross_entropy", "constraint_type": "FPR,FNR", "verbose": -1}
    # Its scikit-learn class does not work with today's scikit-learn, so this is its own interface.
    for strength in 0.003, 0.01, 0.03, 0.1, 0.3, 1.0:
        settings = {"multiplier_learning_rate": strength, "seed": seed, "num_threads": 1}
        rows = fairgbm.Dataset(
            X[taken], y[taken], constraint_group=train["group"].to_numpy()[taken]
        )
        with redirect_stdout(io.StringIO()):
            model = fairgbm.train(LIGHTGBM | fixed | settings, rows)
        points.append(gap_and_gmean(test, model.predict(new) > 0.5))
    return {"points": points}


BLIND, OURS = "columns,influence", "columns,influence,weights"
PEERS = {"OxonFair": oxonfair, "ExponentiatedGradient": exponentiated_gradient, "FairGBM": fairgbm}
LEVERS = BLIND, OURS, "columns"
METHODS = {vary: partial(ours, vary=vary) for vary in LEVERS} | PEERS


def measure(
    method: str, learner: str, pair: str, seed: int, rows: int, data_dir: Path
) -> Found | None:
    train, test = public_case(*pair.split(), data_dir).split(seed, rows)
    began = process_time()
    found = METHODS[method](train, test, learner, seed)
    return found and found | {"cpu_seconds": round(process_time() - began, 1)}
