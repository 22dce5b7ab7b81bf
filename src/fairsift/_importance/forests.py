"""Shuffling for our own forest."""

import numpy as np

from fairsift._arrays import Floats, Ints
from fairsift._data.table.limits import check_shape
from fairsift._forest.ranks import rank_columns
from fairsift._importance.permutation import Predictor, as_outputs
from fairsift._importance.settings import ImportanceSettings
from fairsift._importance.shuffled_walk import (
    CODED_NODE,
    MOST_SHUFFLES,
    code_nodes,
    sum_shuffled_shares,
)
from fairsift._importance.subject import Subject, forest_seed


class ForestModel:
    # Enough to be worth bringing each tree into the processor's cache.
    most_rows = 1_024

    def __init__(self, subject: Subject, settings: ImportanceSettings) -> None:
        # Coded nodes have room for no more columns than a file may have.
        check_shape(0, len(subject.unit_of))
        self._subject, self._settings = subject, settings
        self._ranks = rank_columns(subject.features.columns, one_hot=False)
        self._codes = np.ascontiguousarray(self._ranks.codes.T, np.uint32)

    def fitted(self, rows: Ints, fold: int) -> Predictor:
        subject, settings, unit_of = self._subject, self._settings, self._subject.unit_of
        table, seed = subject.ranked(settings, rows), forest_seed(settings.seed, fold)
        trees = subject.grow(table, subject.labels[rows], settings, seed)
        nodes, roots = np.empty(len(trees.nodes), CODED_NODE), trees.roots
        code_nodes(trees.nodes, self._ranks.values, self._ranks.value_start, unit_of, nodes)
        shares = as_outputs(trees.node_draws) / np.einsum("nc->n", trees.node_draws)[:, None]

        def predict(lenders: Ints) -> tuple[Floats, Floats]:
            parts = []
            for start in range(1, lenders.shape[1], MOST_SHUFFLES):
                some = np.hstack([lenders[:, :1], lenders[:, start : start + MOST_SHUFFLES]])
                sums, changes = sum_shuffled_shares(
                    nodes, shares, roots, unit_of, len(subject.units), self._codes[some]
                )
                parts.append(sums[:, None, None] + changes)
            return sums / len(roots), np.concatenate(parts, axis=2) / len(roots)

        return predict
