"""Made-up tables of many shapes, with enough test rows to show what a selection is truly worth."""

import numpy as np
from numpy.random import Generator

from fairsift._arrays import Floats
from fairsift._data.problem import Attribute, Problem
from fairsift._data.splits import Split
from fairsift._io.table.columns import Column, Table
from fairsift._study.pairs import Pair

GENERATED = "generated"
# The strategy was developed on the seeds 0 to 39.
SEEDS = range(100, 140)
TRAINING_ROWS = (400, 700, 1_200, 3_000)
TEST_ROWS = 10_000
_N_TRAITS = 4


def offers_the_group(seed: int) -> bool:
    """The group is itself a candidate in half of the tables of each size."""
    return seed // len(TRAINING_ROWS) % 2 == 1


def generated_pair(seed: int) -> Pair:
    """A table with one split. Some columns measure hidden traits, and some differ by group."""
    rng = np.random.default_rng(seed)
    n_train = TRAINING_ROWS[seed % len(TRAINING_ROWS)]
    n_rows, n_columns = n_train + TEST_ROWS, int(rng.integers(8, 41))
    group = rng.random(n_rows) < rng.uniform(0.15, 0.5)
    traits = rng.standard_normal((n_rows, _N_TRAITS))
    traits -= np.outer(group, rng.normal(0.15, 0.25, _N_TRAITS))
    loadings = rng.uniform(0.3, 1.5, n_columns) * (rng.random(n_columns) < rng.uniform(0.2, 0.9))
    values = traits[:, rng.integers(_N_TRAITS, size=n_columns)] * loadings
    values += rng.standard_normal((n_rows, n_columns))
    # Outcomes follow the traits and a few columns, before the groups' marks are put on them.
    direct = rng.laplace(0, 0.3, n_columns) * (rng.random(n_columns) < 0.3)
    merit = traits @ rng.exponential(0.5, _N_TRAITS) + values @ direct
    merit = merit / merit.std() * rng.uniform(0.9, 2.2) - group * rng.normal(0.2, 0.3)
    merit += rng.logistic(size=n_rows)
    outcome = merit > np.quantile(merit, rng.uniform(0.15, 0.5))
    values -= np.outer(group, rng.normal(0.3, 0.7, n_columns) * (rng.random(n_columns) < 0.2))
    columns = [_column(f"x{place}", each, rng) for place, each in enumerate(values.T)]
    codes = group.astype(np.int32)
    if offers_the_group(seed):
        columns.append(Column("group", "categorical", codes, ("a", "b")))
    attribute = Attribute("group", ("a", "b"), codes, column="group")
    problem = Problem(Table(tuple(columns)), outcome, (attribute,))
    split = Split(np.arange(n_train), np.arange(n_train, n_rows))
    return Pair(GENERATED, str(seed), problem, (split,), seed, scale_neighbours=False)


def _column(name: str, values: Floats, rng: Generator) -> Column:
    """A measurement, a short scale or a category."""
    kind = rng.choice(["measurement", "scale", "category"], p=[0.25, 0.35, 0.4])
    if kind == "measurement":
        return Column(name, "numeric", values.round(1))
    n_levels = int(rng.integers(2, 6))
    cuts = np.quantile(values, np.sort(rng.uniform(0.05, 0.95, n_levels - 1)))
    codes = np.searchsorted(cuts, values)
    if kind == "scale":
        return Column(name, "numeric", codes.astype(float))
    return Column(name, "categorical", codes.astype(np.int32), tuple("abcde"[:n_levels]))
