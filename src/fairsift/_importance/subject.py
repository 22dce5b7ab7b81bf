"""The data on which importances are measured, and the result that every method returns."""

from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from fairsift._arrays import Floats, Ints
from fairsift._config.learner import LearnerSettings
from fairsift._config.options import ImportanceOptions
from fairsift._data.rules import favourable_rows, labels_of
from fairsift._data.seeds import child_seed
from fairsift._errors import InputError
from fairsift._forest.binning import rank_columns
from fairsift._forest.ensemble import grow_trees
from fairsift._forest.layout import RankedTable
from fairsift._forest.predictor import Trees, value_matrix
from fairsift._io.table.columns import Column, Table
from fairsift._io.table.labels import as_categorical
from fairsift._models.forest_learner import ForestLearner, forest_learner

# The most classes that an outcome may have, and the fewest rows. Both limits are judgements.
MOST_CLASSES = 100
FEWEST_ROWS = 10


class Draw(IntEnum):
    """The independent random streams of one seed. Changing a number changes seeded results."""

    FOLDS = 1
    FORESTS = 2
    COLUMN_SHUFFLES = 3
    OUTCOME_SHUFFLES = 4
    RESAMPLING = 5
    BAGS = 6


@dataclass(frozen=True)
class ImportanceSettings(ImportanceOptions):
    """The user's options, with the seed, the number of threads and the forest's settings."""

    seed: int = 0
    forest: LearnerSettings = field(default_factory=LearnerSettings)
    n_threads: int = 1

    @property
    def learner(self) -> ForestLearner:
        return forest_learner(self.forest)


def forest_seed(seed: int, number: int) -> int:
    return child_seed(seed, Draw.FORESTS, number)


@dataclass(frozen=True, eq=False)
class Subject:
    """The data on which importances are measured: the columns, and each row's class.

    A *unit* is a column, or a group of columns, that gets one importance. `units` lists each one's
    columns. `weights` have a mean of 1, and `people` numbers each row's person from 0.
    """

    features: Table
    labels: Ints
    n_classes: int
    units: tuple[tuple[int, ...], ...]
    weights: Floats | None = None
    people: Ints | None = None

    @cached_property
    def values(self) -> Floats:
        return value_matrix(self.features.columns)

    @cached_property
    def unit_of(self) -> Ints:
        """The number of each column's unit."""
        unit_of = np.empty(len(self.features.columns), np.uint32)
        for unit, columns in enumerate(self.units):
            unit_of[list(columns)] = unit
        return unit_of

    def ranked(self, settings: ImportanceSettings, rows: Ints | None = None) -> RankedTable:
        """Return the given rows, or all of them, as the integer codes on which the forest grows."""
        table = self.features if rows is None else self.features.take(rows)
        return rank_columns(table.columns, one_hot=settings.learner.coding == "one-hot")

    def grow(
        self,
        table: RankedTable,
        labels: Ints,
        settings: ImportanceSettings,
        seed: int,
        weights: Floats | None = None,
    ) -> Trees:
        """Grow a forest on the table. `labels` and `weights` are those of the table's rows."""
        return grow_trees(
            table,
            labels,
            self.n_classes,
            settings.learner.rules,
            n_trees=settings.learner.n_trees,
            seed=seed,
            weights=weights,
            n_threads=settings.n_threads,
        )

    def mean(
        self, parts: Floats, variance_factor: float, rows: Ints | None = None
    ) -> "Importances":
        """Return the weighted mean of `parts[row, unit]` over the rows, with a 95% interval.

        The variance is cluster-robust, with each person as a cluster, and is multiplied by
        `variance_factor`. `rows` says which rows `parts` holds, if not all of them in order.
        """
        if self.weights is None and self.people is None:
            return mean_of(parts, variance_factor)
        rows = np.arange(len(parts)) if rows is None else rows
        weights = np.ones(len(rows)) if self.weights is None else self.weights[rows]
        people = np.unique(rows if self.people is None else self.people[rows], False, True)[1]
        values, shares = np.average(parts, 0, weights), weights / weights.sum()
        cluster_residuals = [
            np.bincount(people, shares * (part - v))
            for part, v in zip(parts.T, values, strict=True)
        ]
        # Kish's effective sample size: 1 / sum of the clusters' squared shares of the weight.
        count = max(2.0, 1 / np.square(np.bincount(people, shares)).sum())
        variance = np.square(cluster_residuals).sum(axis=1) * count / (count - 1) * variance_factor
        return Importances(values, half_width_of(np.sqrt(variance), count))


class Importances(NamedTuple):
    """Each unit's importance. `reach` is the half-width of its 95% confidence interval."""

    values: Floats
    reach: Floats
    p_values: Floats | None = None


def half_width_of(standard_error: Floats, n_observations: float) -> Floats:
    """Return the half-width of a 95% interval: Student's t(0.975, n - 1) * standard error."""
    return stdtrit(n_observations - 1, 0.975) * standard_error


def mean_of(parts: Floats, variance_factor: float = 1.0) -> Importances:
    """Return the mean of `parts[observation, unit]`, with a t interval for independent rows."""
    standard_error = parts.std(axis=0, ddof=1) * np.sqrt(variance_factor / len(parts))
    return Importances(parts.mean(axis=0), half_width_of(standard_error, len(parts)))


@dataclass(frozen=True, eq=False)
class Outcome:
    """The outcome as classes: `labels` has each row's position in `classes`.

    The favourable class, if one was named, is the second. `merged` says that a rule put several
    values into one class.
    """

    classes: tuple[str, ...]
    labels: Ints
    has_favourable: bool = False
    merged: bool = False


def outcome_from(target: Column, favourable: str | None) -> Outcome:
    """Convert a target column without missing values to classes.

    With a `favourable` value or rule there are two classes, and otherwise one for each value.
    """
    labelled = as_categorical(target)
    present, labels = np.unique(labelled.values, return_inverse=True)
    classes = tuple(labelled.levels[level] for level in present)
    if len(classes) < 2:
        raise InputError(
            f"The outcome {target.name!r} has only the value {classes[0]!r}, so no column can "
            "matter to it. Check that this is the right column."
        )
    if favourable is not None:
        chosen = favourable_rows(target, favourable)
        if len(classes) > 2:
            return Outcome((f"not {favourable}", favourable), chosen.astype(np.intp), True, True)
        second = labels[chosen.argmax()]
        return Outcome((classes[1 - second], classes[second]), chosen.astype(np.intp), True)
    if len(classes) > min(MOST_CLASSES, len(labels) // 2):
        example = f"={classes[0]}" if target.is_categorical else f">={classes[len(classes) // 2]}"
        raise InputError(
            f"The outcome {target.name!r} has {len(classes):,} values in {len(labels):,} rows, too "
            "many to take as classes. To split it in two, give the favourable value as a rule, "
            f"such as {example!r}."
        )
    return Outcome(classes, labels)


def rows_with_outcome(target: Column, weight: Column | None = None) -> Ints:
    """Return the rows that have an outcome and whose weight is not 0, and refuse too few."""
    is_weightless = weight is not None and not weight.is_categorical and weight.values == 0
    rows = np.flatnonzero(~(target.missing | is_weightless))
    if len(rows) < FEWEST_ROWS:
        raise InputError(
            f"Importances need at least {FEWEST_ROWS} rows with a value of {target.name!r}, and "
            f"here are {len(rows)}{' that have any weight' if weight else ''}. Bring more rows."
        )
    return rows


def any_split(target: Column) -> str:
    """Return some rule that splits the outcome in two, for a `Problem` that never reads it."""
    return "=" + labels_of(target.take(np.flatnonzero(~target.missing)[:1]))[0]
