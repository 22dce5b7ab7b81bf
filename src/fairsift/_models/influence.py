"""Letting columns count for less in a fitted model, and foreseeing its scores if they do."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from copy import deepcopy
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit

from fairsift._arrays import Floats
from fairsift._errors import InputError, suggestion
from fairsift._models.adapters.linear import LinearModel
from fairsift._models.adapters.sklearn import LoneTree
from fairsift._models.adapters.tree_model import TreeModel
from fairsift._models.internals import Internals, base_score, opened
from fairsift._models.pipelines import with_model
from fairsift._models.retuning import Coefficients, Leaves, Matrix, Tunable
from fairsift._models.rows import batches
from fairsift._trees import kernels, monotone
from fairsift._trees.ensemble import NONE, Ensemble


class PathContributions(NamedTuple):
    """Rows' scores, and each column's part in them, as [row, column].

    In a tree, a column's part is the sum of the changes in the node mean at the splits on it, along
    the row's path (Saabas). With factors a for the `columns`, the rows would score about
    `scores - parts @ (1 - a)`. Higher is more favourable, on whichever scale the model adds up.
    A model that `can_drop` a column takes a factor of 0.
    """

    scores: Floats
    parts: Floats
    columns: Sequence[str]
    can_drop: bool = True

    def probabilities(self, factors: Mapping[str, float]) -> Floats:
        """Return the probabilities under these factors, if the scores are log-odds."""
        cuts = 1 - np.array([factors.get(name, 1) for name in self.columns])
        return (1 + np.tanh((self.scores - self.parts @ cuts) / 2)) / 2


def look_inside(
    estimator: Any, X: Any, source_columns: Sequence[str], weights: Floats | None = None
) -> "Inside":
    """Open a fitted estimator or bare `Trees`, given its training rows and each one's source
    column.

    Raises `OpaqueModelError`, with the reason, for a model whose columns cannot count for less.
    """
    model, sample = opened(estimator, X, source_columns, weights)
    if isinstance(model.reader, LinearModel):
        return _Coefficients(estimator, model, sample)
    if not model.reader.is_monotone:
        kind = _ClippedLeaves if model.scale == "probability" else _Leaves
    else:
        kind = _OrderedLeaves if isinstance(model.reader, LoneTree) else _Averages
    return kind(estimator, model, sample)


class Inside(ABC):
    """An opened model. Its scores are on the additive `scale`, and higher for the second class.

    It holds some training rows, so it is not for saving. The models that it makes hold none.
    """

    can_drop = True

    def __init__(self, estimator: Any, model: Internals, sample: Any) -> None:
        self.source_columns, self.scale = model.source_columns, model.scale
        self._estimator, self._model, self._sample = estimator, model, sample
        self._base = base_score(model.reader, sample, self._parts(sample)[0][:, None])

    def path_contributions(self, X: Any) -> tuple[Floats, Floats]:
        """Return the scores s and the contributions C. With factors a, s becomes s - C (1 - a)."""
        totals, parts = self._parts(self._model.inputs(X))
        return self._base + totals, parts

    def is_exact_for(self, factors: Mapping[str, float]) -> bool:
        """Return whether the contributions give the scaled model's scores, but for clipping."""
        return True

    def scaled(self, factors: Mapping[str, float]) -> Any:
        """Return a plain copy of the estimator, in which these columns count for their factors."""
        for name, factor in factors.items():
            if name not in self.source_columns:
                hint = suggestion(name, self.source_columns)
                raise InputError(f"The model has no column {name!r}. {hint}")
            if not 0 <= factor <= 1:
                raise InputError(f"The factor of {name!r} must be from 0 to 1, not {factor!r}.")
            if factor == 0 and not self.can_drop:
                raise InputError(f"This model's trees cannot do without {name!r}. Refit it so.")
        in_order = np.array([factors.get(name, 1) for name in self.source_columns], np.float64)
        if (in_order == 1).all():
            return deepcopy(self._estimator)
        return with_model(self._estimator, self._scaled(in_order))

    @cached_property
    def tunable(self) -> Tunable:
        reader = self._model.reader
        return (
            Coefficients(reader, self._sample)
            if isinstance(reader, LinearModel)
            else Leaves(reader)
        )

    def linearised(self, X: Any) -> tuple[Matrix, Floats]:
        """Return the matrix that takes the `tunable` values to the scores, and the scores."""
        matrix = self.tunable.matrix(self._model.inputs(X))
        return matrix, self._base + matrix.times(self.tunable.values[None])[0] - self._constant

    def with_model(self, model: Any) -> Any:
        """Return a copy of the estimator that ends in this model."""
        return with_model(self._estimator, model)

    def rescaled(self, slope: float, intercept: float) -> Any:
        """Return a copy of the estimator whose scores are slope * score + intercept."""
        return self.with_model(self.tunable.rescaled(slope, intercept))

    def margin_of(self, probability: float) -> float:
        """Return the score at which the model gives its second class this probability.

        Some objectives scale the log-odds, so the line between the two is found on a sample.
        """
        if self.scale == "log-odds":
            return float(logit(probability))
        reader = self._model.reader
        given = reader.model.predict_proba(self._sample)[:, 1].clip(1e-12, 1 - 1e-12)
        return float(
            np.polyval(np.polyfit(logit(given), reader.scores(self._sample), 1), logit(probability))
        )

    @cached_property
    def _constant(self) -> float:
        """What `matrix` times the values has beyond the sum of a row's parts."""
        products = self.tunable.matrix(self._sample).times(self.tunable.values[None])[0]
        return float(np.median(products - self._parts(self._sample)[0]))

    @abstractmethod
    def _parts(self, inputs: Any) -> tuple[Floats, Floats]:
        """Return the scores but for a constant, and the path contributions."""

    @abstractmethod
    def _scaled(self, factors: Floats) -> Any:
        """Return the model at the end of the pipeline, with a factor for each source column."""


class _Coefficients(Inside):
    @property
    def _reader(self) -> Any:
        return self._model.reader

    def _parts(self, inputs: Any) -> tuple[Floats, Floats]:
        terms = self._reader.terms(inputs, self._model.source_of, len(self.source_columns))
        return terms.sum(axis=1), terms

    def _scaled(self, factors: Floats) -> Any:
        return self._reader.scaled(factors[self._model.source_of])


class _Leaves(Inside):
    """Trees whose path contributions are scaled. The splits on a column at 0 are removed."""

    def __init__(self, estimator: Any, model: Internals, sample: Any) -> None:
        assert isinstance(model.reader, TreeModel)
        self._reader: TreeModel = model.reader
        self._trees: Ensemble = model.reader.ensemble
        self._sources_of_splits = model.source_of[self._trees.nodes["input"]].astype(np.int64)
        self.can_drop = model.reader.can_drop_inputs
        super().__init__(estimator, model, sample)

    def is_exact_for(self, factors: Mapping[str, float]) -> bool:
        return all(factors.values())

    def _parts(self, inputs: Any) -> tuple[Floats, Floats]:
        width = int(max(self._reader.n_inputs, self._trees.nodes["feature"].max()))
        by_batch = [self._walk(self._reader.values(batch)) for batch in batches(inputs, width)]
        totals, parts = zip(*by_batch, strict=True)
        return np.concatenate(totals), np.vstack(parts)

    def _walk(self, values: Floats) -> tuple[Floats, Floats]:
        parts = np.zeros((len(values), len(self.source_columns)))
        kernels.add_path_contributions(
            *self._way(values), self._sources_of_splits, self._trees.means, parts
        )
        return parts.sum(axis=1), parts

    def _way(self, values: Floats) -> tuple[Any, Any, Any, Floats]:
        return self._trees.nodes, self._trees.roots, self._trees.levels_left, values

    def _sum_of_leaves(self, values: Floats, table: Floats) -> Floats:
        sums = np.zeros((len(values), table.shape[1]))
        kernels.add_leaves(*self._way(values), np.ascontiguousarray(table), sums)
        return sums

    def _totals(self, values: Floats) -> Floats:
        return self._sum_of_leaves(values, self._trees.means[:, None])[:, 0]

    def _scaled(self, factors: Floats) -> Any:
        return self._reader.written(self._without(self._changed(factors), factors))

    def _without(self, trees: Ensemble, factors: Floats) -> Ensemble:
        """Remove the splits on columns at 0, which would still send rows to other leaves."""
        is_dropped, is_split = factors[self._model.source_of] == 0, trees.nodes["left"] != NONE
        is_used = is_dropped[trees.nodes["input"][is_split]].any()
        return self._reader.without(trees, is_dropped) if is_used else trees

    def _changed(self, factors: Floats) -> Ensemble:
        return self._trees.with_values(self._trees.scaled_values(factors[self._model.source_of]))


class _ClippedLeaves(_Leaves):
    """Trees whose leaves are probabilities, which are clipped to lie between 0 and 1."""

    def _walk(self, values: Floats) -> tuple[Floats, Floats]:
        parts, source_columns = (
            np.zeros((len(values), len(self.source_columns))),
            self._sources_of_splits,
        )
        totals = np.zeros(len(values))
        kernels.add_clipped_path_contributions(
            *self._way(values), source_columns, self._trees.means, totals, parts
        )
        return totals, parts


class _OrderedLeaves(_Leaves):
    """A lone monotone tree. A column's contribution is what a factor of 0 takes from the leaf."""

    def is_exact_for(self, factors: Mapping[str, float]) -> bool:
        return False

    @cached_property
    def _leaf_contributions(self) -> Floats:
        """Each column's contribution to each leaf, as [node, source column]."""
        others = self._model.source_of != np.arange(len(self.source_columns))[:, None]
        without = [
            self._ordered(self._trees, self._trees.scaled_values(factors)) for factors in others
        ]
        return self._trees.means[:, None] - np.column_stack(without)

    def _walk(self, values: Floats) -> tuple[Floats, Floats]:
        return self._totals(values), self._sum_of_leaves(values, self._leaf_contributions)

    def _changed(self, factors: Floats) -> Ensemble:
        values = self._trees.means - self._leaf_contributions @ (1 - factors)
        trees = self._without(self._trees.with_values(values), factors)
        return trees.with_values(self._ordered(trees, trees.nodes["value"]))

    def _ordered(self, trees: Ensemble, values: Floats) -> Floats:
        signs = np.asarray(self._reader.model.monotonic_cst)
        return monotone.ordered_leaves(trees, values, signs)


class _Averages(_Leaves):
    """A monotone ensemble.

    A column's contribution is what averaging over it takes from the score.
    """

    def is_exact_for(self, factors: Mapping[str, float]) -> bool:
        return False

    @cached_property
    def _turns(self) -> Any:
        return monotone.left_turns(self._trees, self._reader.values(self._sample))

    @cached_property
    def _shares(self) -> Floats:
        return monotone.background_shares(self._trees, self._turns, self._sources_of_splits)

    def _walk(self, values: Floats) -> tuple[Floats, Floats]:
        parts, depth = (
            np.zeros((len(values), len(self.source_columns))),
            len(self._trees.splits_by_depth),
        )
        source_columns = self._sources_of_splits
        kernels.add_marginal_contributions(
            *self._way(values), source_columns, self._shares, depth, parts
        )
        return self._totals(values), parts

    def _changed(self, factors: Floats) -> Ensemble:
        return self._reader.averaged(self._turns, factors[self._model.source_of])
