"""A small lending table, and the ways in which its owner would work with it by hand."""

import importlib

import numpy as np
import pandas as pd
from scipy.special import expit, logit

import fairsift

ROWS = 900
CANDIDATES = ["purpose", "score", "debt", "area", "region"]


def loans(rows=ROWS, seed=0):
    """About one in five defaults. `area` marks women down, and `region` bears on default too."""
    rng = np.random.default_rng(seed)
    score, debt, area, noise = rng.normal(size=(4, rows))
    sex, region = rng.choice(["F", "M"], rows), rng.choice(["east", "north", "west"], rows)
    risk = debt - score - 0.5 * area + 1.2 * (region == "west") + noise
    return pd.DataFrame(
        {
            "purpose": rng.choice(["home", "car", "study"], rows),
            "score": (680 + 50 * score).round().astype(int),
            "debt": (30 + 8 * debt).round(1),
            "area": (area - 1.5 * (sex == "F")).round(2),
            "region": region,
            "sex": sex,
            "default": (risk > 2) * 1,
        }
    )


def select(table, learner, **settings):
    usual = {"target": "default", "favourable": 0, "sensitive": "sex", "seed": 0, "jobs": 1}
    usual |= {"population": 4, "generations": 1, "folds": 2}
    return fairsift.select(table, learner=learner, **usual | settings)


def fitted(table, learner, keep=None, weights=None, **settings):
    """The model of exactly the columns to `keep`, with no search to speak of."""
    X = table.drop(columns=["sex", "default"])
    keep = list(X.columns) if keep is None else keep
    usual = {"pos_label": 0, "fixed_features": keep, "max_features": len(keep), "cv": 2}
    usual |= {"population_size": 2, "generations": 1, "n_jobs": 1, "random_state": 0}
    search = fairsift.AlternativeSearchCV(learner, **usual | settings)
    search.fit(X, table["default"], sensitive_features=table["sex"], sample_weight=weights)
    return search.best_estimator_


def parts(table, result):
    """The training rows and the held-out ones."""
    held_out = result.holdout_scores()["row"].to_numpy()
    return table.drop(index=held_out), table.loc[held_out]


def codes(result):
    return {warning["code"]: warning for warning in result.to_dict()["warnings"]}


def refitted_scores(record, train, test):
    """What `model` in result.json says, followed without fairsift."""
    estimator = _built({"class": record["learner"], "settings": record["settings"]})
    weights = train[record["weight_column"]] if record["weight_column"] else 1.0
    is_favourable = train["default"] == 0
    for cell in record["training_weights"]:
        factors = np.where(is_favourable, cell["favourable"], cell["unfavourable"])
        weights = weights * np.where(train[cell["attribute"]] == cell["group"], factors, 1)
    labels = record["labels"]
    y = np.where(is_favourable, labels["favourable"], labels["unfavourable"])
    keywords = {record["weights_as"]: np.asarray(weights)} if record["weights_as"] else {}
    estimator.fit(_coded(record, train), y, **keywords)
    place = list(estimator.classes_).index(labels["favourable"])
    scores = estimator.predict_proba(_coded(record, test))[:, place]
    if sigmoid := record["calibration"]:
        return expit(sigmoid["slope"] * logit(0.0001 + 0.9998 * scores) + sigmoid["intercept"])
    return scores


def _built(value):
    if isinstance(value, list):
        items = [*map(_built, value)]
        return tuple(items) if any(hasattr(item, "fit") for item in items) else items
    if not (isinstance(value, dict) and "class" in value):
        return value
    module, _, name = value["class"].rpartition(".")
    settings = {key: _built(each) for key, each in value["settings"].items()}
    return getattr(importlib.import_module(module), name)(**settings)


def _coded(record, rows):
    made = {}
    for each in record["inputs"]:
        raw, names = rows[each["column"]], each["names"]
        filled = raw if each["fill"] is None else raw.fillna(each["fill"])
        if each["coding"] == "one-hot":
            flags = [raw.isna() if level is None else raw == level for level in each["levels"]]
            made |= {name: flag * 1.0 for name, flag in zip(names, flags, strict=True)}
        elif each["coding"] == "category":
            made[names[0]] = filled.astype(pd.CategoricalDtype(each["levels"], each["ordered"]))
        else:
            made |= dict(zip(names, [filled, raw.isna() * 1.0], strict=False))
    return pd.DataFrame(made)
