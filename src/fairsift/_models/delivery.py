"""Building the state of the model that a user gets, from only what scoring needs.

A run stores this state without importing scikit-learn, which is slow. It is loaded as a
`SelectedModel`.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cache, partial
from typing import Any, NotRequired, TypedDict

import numpy as np

from fairsift._arrays import Floats, Ints
from fairsift._config.entries import MissingCode
from fairsift._data.problem import Problem
from fairsift._forest.predictor import Trees
from fairsift._io.table.columns import Column, Table
from fairsift._io.table.labels import as_categorical
from fairsift._models import privacy
from fairsift._models.classifier import configured
from fairsift._models.column_specs import serving_specs
from fairsift._models.contributions import estimating_explainer
from fairsift._models.fitted_model import FittedModel, Prediction
from fairsift._models.personal import OTHER, microaggregated, personal_levels
from fairsift._models.pipelines import transformed, unwrapped
from fairsift._models.score_bands import JUST_PASSING, score_bands
from fairsift._scoring import ColumnSpec, ModelSpec, label_text

# These two are parts of messages: "This model ..." and "... cannot give reasons, since ...".
KEEPS_ROWS = "keeps rows that it was trained on"
NO_EXPLANATION = "it serves only as the baseline"
# The reference for reasons is the mean contribution of the rows that just pass. Among a sample of
# training rows, those are the lowest tenth of the approved ones. From 20 to 300 of them are
# explained, as many as an estimated 0.2 seconds allow. All of these numbers are judgements.
_MOST_SCORED_ROWS = 5_000
_FEWEST_ROWS, _MOST_ROWS, _SECONDS = 20, 300, 0.2
# For amounts, the reference is the mean contribution over all rows. Those vary more than the rows
# that just pass, so this many times as many are explained.
_ROWS_FOR_AN_AVERAGE = 5
# For other cut-offs, rows of all scores are explained too: at least so many, or as time allows.
_FEWEST_BANDED_ROWS, _BANDING_SECONDS = 64, 0.3
# TreeSHAP visits every node for every row, so our forest gets sampled Shapley values if it has more
# nodes than this. The limit is a judgement.
_MOST_NODES = 1_000_000


class ModelState(TypedDict):
    """Everything that a `SelectedModel` holds.

    `spec` is a `ModelSpec` as a dict, and `labels` are the estimator's own values for the two
    outcomes. `quantiles` are those of each column of numbers or dates, for drawing synthetic rows.
    `explanation` has the stored explainer and the `reference` for reasons, or says why there is
    none. If the estimator cannot score without personal data, `personal_data` says what it keeps.
    `unsigned_cutoff` is a cut-off that was set after the run, on the scale of the own scores.
    """

    spec: dict[str, Any]
    estimator: Any
    labels: tuple[Any, Any]
    config: dict[str, Any]
    influence: dict[str, float]
    quantiles: dict[str, tuple[float, ...]]
    explanation: dict[str, Any] | str
    personal_data: str | None
    unsigned_cutoff: NotRequired[float]


def state_of(
    model: FittedModel, missing: Sequence[str | MissingCode], names: Sequence[str]
) -> ModelState:
    """Build the state of a fitted model, without its explanation.

    `missing` holds the user's codes for missing values, and `names` all the table's columns. The
    explanation takes time, so it is left to `explanation_of`.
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
    # Pickle memoises strings by identity. Using the table's own name objects makes a model that was
    # restored from the log pickle to the same bytes.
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
    """Return the stored explainer and the reference for reasons, or a text that says why not.

    The reference is each column's mean contribution among the rows that just pass. The `bands` give
    it for other cut-offs.
    """
    try:
        return _explanation(model)
    except Exception as error:  # The user's estimator may raise anything, and can still score.
        return f"it failed on made-up rows ({type(error).__name__}: {error})"


def _explanation(model: FittedModel) -> dict[str, Any]:
    train, estimator = model.train.with_outcome(), model.estimator
    sample = train.take(np.random.default_rng(0).permutation(train.n_rows)[:_MOST_SCORED_ROWS])
    if isinstance(estimator, Trees) and len(estimator.nodes) > _MOST_NODES:
        source_columns = [*model.encoder.source_columns.values()]
        explainer: Any = estimating_explainer(
            estimator, _anonymised_inputs(model, sample), source_columns, sample.weights
        )
    else:
        explainer = model.explainer(background=lambda: _anonymised_inputs(model, train))
    most = int(np.clip(_SECONDS / explainer.seconds_a_row, _FEWEST_ROWS, _MOST_ROWS))
    found = model.predict(sample.features)
    if model.score_kind == "amount":
        rows = _evenly_spaced(np.argsort(found.scores, kind="stable"), _ROWS_FOR_AN_AVERAGE * most)
    else:
        rows = _just_passing(found, most)
    values = model.contributions(explainer, sample.features.take(rows)).values
    means = np.average(values, axis=0, weights=sample.row_weights[rows]).tolist()
    stored = {
        "explainer": explainer.stored(),
        "reference": dict(zip(explainer.source_columns, means, strict=True)),
    }
    if model.score_kind == "amount":
        return stored
    return stored | {"bands": _bands(model, explainer, sample, found.scores)}


def _bands(model: FittedModel, explainer: Any, sample: Problem, scores: Floats) -> dict[str, Any]:
    """Explain rows that are evenly spaced in rank, and average them by band of score."""
    most = max(_FEWEST_BANDED_ROWS, int(_BANDING_SECONDS / explainer.seconds_a_row))
    rows = _evenly_spaced(np.argsort(scores, kind="stable"), most)
    values = model.contributions(explainer, sample.features.take(rows)).values
    return score_bands(scores[rows], values, sample.row_weights[rows])


def _just_passing(found: Prediction, most: int) -> Ints:
    """Return up to `most` rows, evenly spaced in rank over the lowest tenth of those that pass.

    If no row passes, it returns those with the highest scores.
    """
    passing = np.flatnonzero(found.decisions)
    if len(passing) == 0:
        return np.argsort(-found.scores, kind="stable")[:_FEWEST_ROWS]
    count = max(_FEWEST_ROWS, int(JUST_PASSING * len(passing)))
    lowest = passing[np.argsort(found.scores[passing], kind="stable")[:count]]
    return _evenly_spaced(lowest, most)


def _evenly_spaced(rows: Ints, most: int) -> Ints:
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).round().astype(np.intp)]


def _anonymised_inputs(model: FittedModel, rows: Problem) -> Any:
    """Return the estimator's inputs for these rows, with personal values replaced."""
    columns = (
        _anonymised_column(spec, rows.features.column(spec.name), rows.clusters)
        for spec in model.encoder.specs
    )
    return model.encoder(Table(tuple(columns)))


def _anonymised_column(spec: ColumnSpec, column: Column, people: Ints | None) -> Column:
    """Replace a column's personal levels with `OTHER`, and microaggregate its rare numbers."""
    if column.is_categorical and spec.kind != "other":
        pairs = zip(personal_levels(column, people), column.levels, strict=True)
        levels = tuple(OTHER if is_personal else level for is_personal, level in pairs)
        return replace(column, levels=levels, original=None)
    if column.is_categorical:
        is_shared = ~np.append(personal_levels(column, people), False)[column.values]
    else:
        averaged = microaggregated(column)
        is_shared = (averaged.values == column.values) | column.missing
        if spec.holds != "text" or spec.text_format or not (is_shared & ~column.missing).any():
            return averaged
    # Replacements cannot be written in this column's format, so only shared cells are used.
    return column.take(np.resize(np.flatnonzero(is_shared), len(is_shared)))


def _without_personal_data(model: FittedModel) -> tuple[Any, str | None]:
    """Strip the estimator of per-row data that it can score without.

    Returns the estimator and, if it still holds personal data, a phrase that says what.
    """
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
    """Return the column's personal values, spelt as the estimator was given them.

    Numbers and dates are included, since they can identify a person as text can.
    """
    labels = as_categorical(column)
    codes, rows = np.unique(labels.values, return_index=True)
    is_personal = np.append(personal_levels(labels, people), False)[codes]
    if column.original is None:
        return [labels.levels[code] for code in codes[is_personal]]
    return [*map(label_text, column.original.take(rows[is_personal]).objects)]


def _scores_alike(model: FittedModel, estimator: Any, train: Problem) -> bool:
    """Return whether this estimator gives the model's own scores on the first training rows."""
    rows = train.features.take(np.arange(min(train.n_rows, _MOST_ROWS)))
    with suppress(Exception):  # The user's estimator may raise anything.
        scores = model.with_estimator(estimator).predict(rows).scores
        return bool(np.allclose(scores, model.predict(rows).scores, rtol=0, atol=1e-12))
    return False


def _quantiles(column: Column) -> tuple[float, ...]:
    """Return ten quantiles from 5% to 95%, rounded since one may be a person's exact value."""
    found = np.quantile(column.values[~column.missing], np.linspace(0.05, 0.95, 10))
    return tuple(float(f"{value:.5g}") for value in found)
