"""Who is likely to be in which group, given the columns. It is evidence, and never decides."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fairsift._arrays import Floats, Ints
from fairsift._data.problem import Attribute, Problem
from fairsift._forest.binning import rank_columns
from fairsift._forest.ensemble import grow_trees
from fairsift._forest.layout import make_rules
from fairsift._forest.predictor import value_matrix
from fairsift._io.table.columns import Column, Table
from fairsift._metrics.rates import is_large

_MOST_CLASSES, _MOST_ROWS = 12, 20_000

_TREES, _LEAF_SIZE = 30, 5


@dataclass(frozen=True, eq=False)
class GroupClasses:
    """An attribute's largest `groups`, each a class, and a last class for all other rows.

    `class_of` has each group's class, and then that of rows with no group.
    """

    attribute: Attribute
    groups: Ints
    class_of: Ints

    @classmethod
    def largest(cls, attribute: Attribute) -> Self:
        sizes = attribute.sizes
        by_size = np.argsort(-sizes, kind="stable")[:_MOST_CLASSES]
        groups = by_size[is_large(sizes, sizes)[by_size]]
        class_of = np.full(len(sizes) + 1, len(groups))
        class_of[groups] = np.arange(len(groups))
        return cls(attribute, groups, class_of)

    def of(self, rows: Problem) -> Ints:
        (attribute,) = (each for each in rows.attributes if each.name == self.attribute.name)
        return self.class_of[attribute.codes]

    def chances(self, train: Problem, columns: tuple[str, ...], rows: Table, seed: int) -> Floats:
        """Each class's probability for the rows if they had each outcome: [outcome, row, class]."""
        train = train.take(
            np.sort(np.random.default_rng(seed).permutation(train.n_rows)[:_MOST_ROWS])
        )
        present, labels = np.unique(self.of(train), return_inverse=True)

        def with_outcome(table: Table, outcome: Floats) -> tuple[Column, ...]:
            return (*table.select(columns).columns, Column("", "numeric", outcome))

        inputs = with_outcome(train.features, train.outcome.astype(np.float64))
        asked = [value_matrix(with_outcome(rows, np.full(rows.n_rows, y))) for y in (0.0, 1.0)]
        found = np.zeros((2, rows.n_rows, len(self.groups) + 1))
        rules = make_rules(min_samples_leaf=_LEAF_SIZE)
        trees = grow_trees(
            rank_columns(inputs),
            labels,
            len(present),
            rules,
            n_trees=_TREES,
            seed=seed,
            weights=train.weights,
        )
        found[:, :, present] = [trees.probabilities(each) for each in asked]
        return found
