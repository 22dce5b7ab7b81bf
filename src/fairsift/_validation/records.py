"""What is to be said about a model that is handed over, and its held-out rows."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fairsift._data.problem import Attribute, Problem
from fairsift._documents.figures import Comparisons
from fairsift._documents.selection import CellWeights, ModelRecord
from fairsift._io.table.names import distinct_names
from fairsift._models.candidate import Candidate
from fairsift._models.learner import Chosen
from fairsift._validation.holdout import Tried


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
    """An outcome or a decision is 1 where it is favourable. A missing outcome is left empty."""
    outcome = pl.Series(test.kinds, dtype=pl.Int8).replace(2, None)
    first = {"row": test.rows, "outcome": outcome}
    last = {} if test.weights is None else {"weight": test.weights}
    for name, model in ("baseline", baseline), ("selected", selected):
        last |= {f"{name}_score": model.scores, f"{name}_decision": model.decisions.astype(np.int8)}
    own: Sequence[str] = [*first, *last]
    columns = [column for attribute in test.attributes for column in _group_columns(attribute)]
    names = distinct_names([*own, *(column.name for column in columns)])[len(own) :]
    return pl.DataFrame({**first, **dict(zip(names, columns, strict=True)), **last})


def _group_columns(attribute: Attribute) -> list[pl.Series]:
    """Each row's group, or its probability for each."""
    name, groups = attribute.name, attribute.groups
    if attribute.chances is None:
        return [pl.Series(name, [*groups, None]).gather(attribute.codes % (len(groups) + 1))]
    return [pl.Series(f"{name}:{group}", attribute.share_in(g)) for g, group in enumerate(groups)]


def read_holdout_rows(path: Path, compared: Comparisons | None) -> pl.DataFrame:
    """A group stays text, even if it looks like a number."""
    types: dict[str, Any] = {"row": pl.Int64, "outcome": pl.Int8, "weight": pl.Float64}
    for name in "baseline", "selected":
        types |= {f"{name}_score": pl.Float64, f"{name}_decision": pl.Int8}
    for table in compared.headline.attributes if compared else ():
        types |= {f"{table.attribute}:{g.group}": pl.Float64 for g in table.groups if table.linear}
    texts = pl.read_csv(path, infer_schema=False, glob=False)
    return texts.cast({name: kind for name, kind in types.items() if name in texts.columns})
