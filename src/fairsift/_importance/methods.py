"""The importance methods by name, and what each one's numbers mean."""

from collections.abc import Callable

import numpy as np

from fairsift._errors import Notice
from fairsift._importance.forests import ForestShuffler
from fairsift._importance.impurity import classic_impurity, null_calibrated, oob_impurity
from fairsift._importance.permutation import class_targets, held_out_folds, shuffle_columns
from fairsift._importance.subject import Importances, ImportanceSettings, Subject
from fairsift._io.table.columns import Table

MEASURES = {
    "permutation": "Rise in Brier score on held-out rows when the column is shuffled",
    "oob-impurity": "Fall in Gini impurity that out-of-bag rows bear out",
    "null": "Fall in out-of-bag impurity beyond that on shuffled outcomes",
    "impurity": "Share of the fall in Gini impurity on the training rows",
}
REGRESSION_MEASURE = "Rise in squared error on held-out rows when the column is shuffled"
# Impurity importance gets a warning when one column has this many times as many levels as another.
# The ratio is a judgement.
WIDELY = 4


def forest_importances(
    subject: Subject, settings: ImportanceSettings, on_refit: Callable[[int], None] | None = None
) -> Importances:
    """Measure importances on our own forest, by the method that the settings name.

    `on_refit` is called with the number of refits done so far, for the "null" method.
    """
    if settings.method == "impurity":
        return classic_impurity(subject, settings)
    if settings.method == "oob-impurity":
        return oob_impurity(subject, settings)
    if settings.method == "null":
        return null_calibrated(subject, settings, on_refit)
    model = ForestShuffler(subject, settings)
    folds = held_out_folds(subject.labels, settings.seed, people=subject.people)
    targets = class_targets(subject.labels, subject.n_classes)
    return shuffle_columns(model, targets, subject, folds, settings).importances


def level_bias_notices(table: Table) -> list[Notice]:
    """Warn that impurity importance is biased if the columns' numbers of levels differ widely.

    Each distinct number counts as a level, and so does being missing.
    """
    counts = {column.name: len(np.unique(column.values)) for column in table.columns}
    varying = sorted((name for name in counts if counts[name] > 1), key=counts.__getitem__)
    if not varying or counts[varying[-1]] < WIDELY * counts[varying[0]]:
        return []
    fewest, most = varying[0], varying[-1]
    message = (
        f"Impurity favours columns with many levels, even pure noise, and these run from "
        f"{counts[fewest]:,} ({fewest!r}) to {counts[most]:,} ({most!r}). Use the permutation "
        "method to compare them."
    )
    return [Notice("level_bias", most, message)]
