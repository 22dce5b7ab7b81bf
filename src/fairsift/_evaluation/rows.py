"""The held-out rows with both models' scores, as holdout.csv has them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fairsift._data.problem import Attribute, Problem
from fairsift._documents.amounts import AmountComparison
from fairsift._documents.selection import SelectionDocument
from fairsift._errors import InputError
from fairsift._evaluation.holdout import HeldOutModels
from fairsift._io.files.write import unescaped
from fairsift._io.table.names import distinct_names
from fairsift._measures import UNKNOWN


def holdout_rows(test: Problem, models: HeldOutModels) -> pl.DataFrame:
    """An outcome or a decision is 1 where it is favourable. A missing outcome is left empty.

    For amounts, the outcome is a rate, the weight includes the exposure, and there is no decision.
    """
    outcome = pl.Series(test.kinds, dtype=pl.Int8).replace(UNKNOWN, None)
    if test.amounts:
        outcome = pl.Series(test.amounts.rates).set(outcome.is_null(), None)
    first = {"row": test.rows, "outcome": outcome}
    last = {} if test.weights is None else {"weight": test.weights}
    baseline, selected = models.baseline, models.selected
    probabilities = selected.probabilities
    last |= {
        "baseline_score": baseline.scores,
        "baseline_decision": baseline.decisions.astype(np.int8),
        "selected_score": selected.scores if probabilities is None else probabilities,
        "selected_decision": selected.decisions.astype(np.int8),
    }
    if test.amounts:
        del last["baseline_decision"], last["selected_decision"]
    own: Sequence[str] = [*first, *last]
    columns = [column for attribute in test.attributes for column in _group_columns(attribute)]
    names = distinct_names([*own, *(column.name for column in columns)])[len(own) :]
    return pl.DataFrame({**first, **dict(zip(names, columns, strict=True)), **last})


def _group_columns(attribute: Attribute) -> list[pl.Series]:
    """Return a column of each row's group, or one of probabilities for each group."""
    name, groups = attribute.name, attribute.groups
    if attribute.probabilities is None:
        return [pl.Series(name, [*groups, None]).gather(attribute.codes % (len(groups) + 1))]
    return [pl.Series(f"{name}:{group}", attribute.share_in(g)) for g, group in enumerate(groups)]


def read_holdout_rows(path: Path, document: SelectionDocument) -> pl.DataFrame:
    """Read holdout.csv. A group stays text, even if it looks like a number."""
    types = _types(document)
    texts = pl.read_csv(path, infer_schema=False, glob=False)
    if len(types) != texts.width:
        raise InputError(f"{path} does not match the result beside it. Run select again.")
    columns = (
        unescaped(cells.alias("")).cast(kind) for cells, kind in zip(texts, types, strict=True)
    )
    return pl.DataFrame(dict(zip(unescaped(pl.Series(texts.columns)), columns, strict=True)))


def _types(document: SelectionDocument) -> list[Any]:
    """Return the type of each column of a run's holdout.csv."""
    assert document.evidence.holdout is not None
    has_weights = bool(document.model and document.model.weight_column)
    types: list[Any]
    if isinstance(compared := document.evidence.holdout, AmountComparison):
        tables = [(t.groups, t.estimated) for t in compared.tables if not t.intersection]
        types, scores = [pl.Int64, pl.Float64], [pl.Float64]
        has_weights |= bool(compared.exposure)
    else:
        tables = [(t.groups, bool(t.linear)) for t in compared.headline.attributes]
        types, scores = [pl.Int64, pl.Int8], [pl.Float64, pl.Int8]
    for groups, is_estimated in tables:
        types += [pl.Float64] * len(groups) if is_estimated else [pl.String]
    return types + [pl.Float64] * has_weights + scores * 2
