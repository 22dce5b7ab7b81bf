"""Who is likely to be in which group, given the columns. It is evidence, and never decides."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from fairsift._arrays import Floats, Ints, ratio
from fairsift._data.problem import Attribute, Problem
from fairsift._forest.binning import rank_columns
from fairsift._forest.ensemble import grow_trees
from fairsift._forest.layout import make_rules
from fairsift._forest.predictor import value_matrix
from fairsift._io.table.columns import Column, Table
from fairsift._metrics.rates import is_large

_MOST_CLASSES, _MOST_ROWS = 12, 20_000

_TREES, _LEAF_SIZE = 30, 5
_MOST_JOINT_CLASSES, _JOINT_TREES, _JOINT_LEAF_SIZE = 15, 16, 12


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

    def probabilities(
        self, train: Problem, columns: tuple[str, ...], rows: Table, seed: int
    ) -> Floats:
        """Estimate P(class | columns, outcome) for the rows, as [outcome, row, class]."""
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


def cell_probabilities(
    classes: Sequence[GroupClasses], train: Problem, rows: Sequence[Table], seed: int
) -> list[list[Floats]]:
    """For each table and attribute, the [row, outcome, class] probabilities from the tables'
    columns.

    One forest serves all attributes. It learns the outcome together with the commonest
    combinations of their classes, and each of those is shared out as its training rows are.
    """
    members = np.column_stack([each.of(train) for each in classes])
    _, combination, sizes = np.unique(members, axis=0, return_inverse=True, return_counts=True)
    by_size = np.argsort(np.argsort(-sizes, kind="stable"))
    common = np.minimum(by_size, _MOST_JOINT_CLASSES)[combination]
    present, labels = np.unique(2 * common + train.outcome, return_inverse=True)
    ranked = rank_columns(train.features.select(rows[0].names).columns)
    # So few trees do better if each split may choose among more columns than is usual.
    rules = make_rules(round(2 * len(rows[0].columns) ** 0.5), _JOINT_LEAF_SIZE)
    trees = grow_trees(
        ranked,
        labels,
        len(present),
        rules,
        n_trees=_JOINT_TREES,
        seed=seed,
        weights=train.weights,
    )
    shares = []
    for each, member in zip(classes, members.T, strict=True):
        totals = np.zeros((len(present), 2, len(each.groups) + 1))
        np.add.at(totals, (labels, train.outcome.astype(np.intp), member), train.row_weights)
        shares.append(np.nan_to_num(ratio(totals, totals.sum(axis=(1, 2), keepdims=True))))
    by_table = (trees.probabilities(value_matrix(table.columns)) for table in rows)
    return [[np.tensordot(probabilities, each, 1) for each in shares] for probabilities in by_table]
