"""What is to be said about a model that is handed over, and its held-out rows."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fairsift._data.problem import Attribute, Problem
from fairsift._data.table.names import distinct_names
from fairsift._documents.selection import CellWeights, ModelRecord
from fairsift._evaluation.holdout import Tried
from fairsift._models.candidate import Candidate
from fairsift._models.learner import Chosen


def model_record(chosen: Chosen, seed: int) -> ModelRecord:
    candidate, train = chosen.candidate, chosen.train
    sensitive = {attribute.column for attribute in train.attributes}
    return ModelRecord(
        **vars(chosen.model.recipe()),
        cutoff=chosen.cutoff,
        seed=seed,
        weight_column=train.weight_column,
        training_weights=cell_weights(candidate, train.attributes),
        changed_settings=dict(candidate.settings),
        added=tuple(name for name in candidate.columns if name not in train.baseline_columns),
        removed=tuple(name for name in train.baseline_columns if name not in candidate.columns),
        sensitive=tuple(name for name in candidate.columns if name in sensitive),
    )


def cell_weights(candidate: Candidate, attributes: Sequence[Attribute]) -> tuple[CellWeights, ...]:
    return tuple(
        CellWeights(attribute.name, group, *weights)
        for attribute, table in zip(attributes, candidate.weights, strict=False)
        for group, weights in zip(attribute.groups, table, strict=True)
    )


def holdout_rows(test: Problem, selected: Tried, baseline: Tried) -> pl.DataFrame:
    """An outcome or a decision is 1 where it is favourable."""
    first = {"row": test.rows, "outcome": test.outcome.astype(np.int8)}
    last = {} if test.weights is None else {"weight": test.weights}
    for name, model in ("baseline", baseline), ("selected", selected):
        last |= {f"{name}_score": model.scores, f"{name}_decision": model.decisions.astype(np.int8)}
    own: Sequence[str] = [*first, *last]
    names = distinct_names([*own, *(attribute.name for attribute in test.attributes)])[len(own) :]
    groups = {
        name: pl.Series([*each.groups, None]).gather(each.codes % (len(each.groups) + 1))
        for name, each in zip(names, test.attributes, strict=True)
    }
    return pl.DataFrame({**first, **groups, **last})


def read_holdout_rows(path: Path) -> pl.DataFrame:
    """A group stays text, even if it looks like a number."""
    types: dict[str, Any] = {"row": pl.Int64, "outcome": pl.Int8, "weight": pl.Float64}
    for name in "baseline", "selected":
        types |= {f"{name}_score": pl.Float64, f"{name}_decision": pl.Int8}
    texts = pl.read_csv(path, infer_schema=False, glob=False)
    return texts.cast({name: kind for name, kind in types.items() if name in texts.columns})
