"""What leaves a run of a fitted model. It is built from a list of what scoring needs.

A run stores this state without loading scikit-learn, which is slow. It loads as a `SelectedModel`.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cache, partial
from typing import Any, TypedDict

import numpy as np

from fairsift._arrays import Ints
from fairsift._data.problem import Problem
from fairsift._forest.predictor import Trees
from fairsift._io.table.columns import Column, Table
from fairsift._io.table.labels import as_categorical
from fairsift._models import privacy
from fairsift._models.classifier import configured
from fairsift._models.column_specs import serving_specs
from fairsift._models.contributions import estimating_explainer
from fairsift._models.fitted_model import FittedModel
from fairsift._models.personal import OTHER, blurred, personal_levels
from fairsift._models.pipelines import transformed, unwrapped
from fairsift._scoring import ColumnSpec, ModelSpec, label_text

KEEPS_ROWS = "keeps rows that it was trained on"
NO_EXPLANATION = "it serves only as the baseline"
_MOST_SCORED_ROWS = 5_000
_JUST_PASSING, _FEWEST_ROWS, _MOST_ROWS, _SECONDS = 0.1, 20, 300, 0.2
# Exact values visit each of a forest's nodes for each row, so a larger one gets estimates.
_MOST_NODES = 1_000_000


class ModelState(TypedDict):
    """`spec` is a `ModelSpec` as a dict, and `labels` are the estimator's own for its labels.

    `quantiles` are those of each column of numbers or dates, between which rows can be made up.
    `explanation` has what an explainer stored and the `reference` for reasons, or says why there
    is none. If the estimator cannot do without people's data, `personal_data` says what it keeps.
    """

    spec: dict[str, Any]
    estimator: Any
    labels: tuple[Any, Any]
    config: dict[str, Any]
    influence: dict[str, float]
    quantiles: dict[str, tuple[float, ...]]
    explanation: dict[str, Any] | str
    personal_data: str | None


def state_of(model: FittedModel, missing: Sequence[str], names: Sequence[str]) -> ModelState:
    """`missing` holds the user's codes for missing values, and `names` all the table's columns.

    The explanation takes time, so it is left to `explanation_of`.
    """
    features, coding = model.train.features, model.encoder.coding
    specs = serving_specs(model.encoder.specs, features, missing, names)
    spec = ModelSpec(
        columns=specs,
        container=coding.container,
        labels=model.train.labels,
        score_kind=model.score_kind,
        cutoff=model.cutoff,
        calibration=model.calibration._asdict() if model.calibration else None,
        keeps_types=not coding.is_bare,
    )
    estimator, personal_data = _without_personal_data(model)
    # With the table's own strings, a model that came from the log pickles to the same bytes.
    factors, kept = dict(model.candidate.influence), features.select(each.name for each in specs)
    return ModelState(
        spec=asdict(spec),
        estimator=estimator,
        labels=model.labels,
        config=dict(model.config),
        influence={name: factors[name] for name in kept.names if name in factors},
        quantiles={
            column.name: _quantiles(column)
            for column in kept.columns
            if not column.is_categorical and not column.missing.all()
        },
        explanation=NO_EXPLANATION,
        personal_data=personal_data,
    )


def explanation_of(model: FittedModel) -> dict[str, Any] | str:
    """Its explainer, and each column's mean contribution among the rows that just pass."""
    try:
        return _explanation(model)
    except Exception as error:  # The user's estimator may raise anything, and still decides.
        return f"it failed on made-up rows ({type(error).__name__}: {error})"


def _explanation(model: FittedModel) -> dict[str, Any]:
    train, estimator = model.train.with_outcome(), model.estimator
    sample = train.take(np.random.default_rng(0).permutation(train.n_rows)[:_MOST_SCORED_ROWS])
    if isinstance(estimator, Trees) and len(estimator.nodes) > _MOST_NODES:
        source_columns = [*model.encoder.source_columns.values()]
        explainer: Any = estimating_explainer(
            estimator, _nobodys(model, sample), source_columns, sample.weights
        )
    else:
        explainer = model.explainer(background=lambda: _nobodys(model, train))
    most = int(np.clip(_SECONDS / explainer.seconds_a_row, _FEWEST_ROWS, _MOST_ROWS))
    rows = _just_passing(model, sample.features, most)
    values = model.contributions(explainer, sample.features.take(rows)).values
    means = np.average(values, axis=0, weights=sample.row_weights[rows]).tolist()
    return {
        "explainer": explainer.stored(),
        "reference": dict(zip(explainer.source_columns, means, strict=True)),
    }


def _just_passing(model: FittedModel, rows: Table, most: int) -> Ints:
    """Rows spread over the lowest tenth of those that pass or, if none does, the highest rows."""
    found = model.predict(rows)
    passing = np.flatnonzero(found.decisions)
    if len(passing) == 0:
        return np.argsort(-found.scores, kind="stable")[:_FEWEST_ROWS]
    count = max(_FEWEST_ROWS, int(_JUST_PASSING * len(passing)))
    lowest = passing[np.argsort(found.scores[passing], kind="stable")[:count]]
    return lowest[np.linspace(0, len(lowest) - 1, min(most, len(lowest))).round().astype(np.intp)]


def _nobodys(model: FittedModel, rows: Problem) -> Any:
    """The estimator's inputs for the rows, without any value that is one person's own."""
    columns = (
        _shared(spec, rows.features.column(spec.name), rows.clusters)
        for spec in model.encoder.specs
    )
    return model.encoder(Table(tuple(columns)))


def _shared(spec: ColumnSpec, column: Column, people: Ints | None) -> Column:
    if column.is_categorical and spec.kind != "other":
        pairs = zip(personal_levels(column, people), column.levels, strict=True)
        levels = tuple(OTHER if is_personal else level for is_personal, level in pairs)
        return replace(column, levels=levels, original=None)
    if column.is_categorical:
        is_shared = ~np.append(personal_levels(column, people), False)[column.values]
    else:
        averaged = blurred(column)
        is_shared = (averaged.values == column.values) | column.missing
        if spec.holds != "text" or spec.text_format or not (is_shared & ~column.missing).any():
            return averaged
    # We cannot write such cells ourselves, so rare ones give way to those that many rows share.
    return column.take(np.resize(np.flatnonzero(is_shared), len(is_shared)))


def _without_personal_data(model: FittedModel) -> tuple[Any, str | None]:
    """The estimator with all removed that it can do without, and what it must keep of people."""
    if isinstance(model.estimator, Trees):
        return model.estimator, None
    train = model.train.with_outcome()
    estimator = privacy.without_row_values(model.estimator, train.n_rows)
    if estimator is not model.estimator and not _scores_alike(model, estimator, train):
        return privacy.without_row_values(model.estimator, None), KEEPS_ROWS
    if privacy.keeps_rows(estimator, train.n_rows):
        return estimator, KEEPS_ROWS
    if model.encoder.coding.is_bare:
        return estimator, None  # A library's own classifier was given no personal level.

    def inputs() -> tuple[Any, Any]:
        X = model.encoder(train.features)
        with configured(model.config):
            return X, transformed(unwrapped(estimator)[0], X)

    if privacy.holds_rows(estimator, inputs):
        return estimator, KEEPS_ROWS
    for spec in model.encoder.specs:
        values = cache(partial(_personal_values, train.features.column(spec.name), train.clusters))
        is_text = spec.holds == "text" or spec.kind == "other"
        if privacy.holds_as_keys(estimator, values) or (
            is_text and values() and privacy.holds_text(estimator, values())
        ):
            return estimator, f"keeps values of {spec.name!r} that are each one person's own"
    return estimator, None


def _personal_values(column: Column, people: Ints | None) -> list[str]:
    """As the estimator was given them. Numbers and dates may identify a person as text does."""
    labels = as_categorical(column)
    codes, rows = np.unique(labels.values, return_index=True)
    is_personal = np.append(personal_levels(labels, people), False)[codes]
    if column.original is None:
        return [labels.levels[code] for code in codes[is_personal]]
    return [*map(label_text, column.original.take(rows[is_personal]).objects)]


def _scores_alike(model: FittedModel, estimator: Any, train: Problem) -> bool:
    rows = train.features.take(np.arange(min(train.n_rows, _MOST_ROWS)))
    with suppress(Exception):  # The user's estimator may raise anything.
        scores = model.with_estimator(estimator).predict(rows).scores
        return bool(np.allclose(scores, model.predict(rows).scores, rtol=0, atol=1e-12))
    return False


def _quantiles(column: Column) -> tuple[float, ...]:
    """Rounded, since a quantile may be one person's own value."""
    found = np.quantile(column.values[~column.missing], np.linspace(0.05, 0.95, 10))
    return tuple(float(f"{value:.5g}") for value in found)
