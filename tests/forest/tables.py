"""Random tables that between them reach every path of the forest."""

import numpy as np

from tests.support.internals import Candidate, Column, Problem, Table

NUMBERS = {
    "continuous": lambda rng, n: rng.normal(size=n),
    "few values": lambda rng, n: rng.integers(6, size=n),
    "a hundred values": lambda rng, n: rng.integers(100, size=n),
    "mostly zero": lambda rng, n: rng.exponential(size=n) * (rng.random(n) < 0.4),
    "tied in the middle": lambda rng, n: rng.normal(size=n) * (rng.random(n) < 0.6),
    "with missing": lambda rng, n: np.where(rng.random(n) < 0.2, np.nan, rng.random(n)),
    "constant": lambda rng, n: np.ones(n),
}
LEVELS = {
    "two levels": lambda rng, n: rng.integers(2, size=n),
    "levels with missing": lambda rng, n: rng.integers(-1, 5, size=n),
    "rare levels": lambda rng, n: np.floor((1 - rng.random(n)) ** -2.5 % 150),
}
KINDS = (*NUMBERS, *LEVELS)


def random_table(rng, n_rows, kinds, n_classes=2):
    """A table, and labels that depend on it."""
    columns = []
    for position, kind in enumerate(kinds):
        if kind in NUMBERS:
            values = NUMBERS[kind](rng, n_rows).astype(float)
            columns.append(Column(f"c{position}", "numeric", values))
        else:
            codes = LEVELS[kind](rng, n_rows).astype(np.int32)
            levels = tuple(f"{code:03}" for code in range(codes.max() + 1))
            columns.append(Column(f"c{position}", "categorical", codes, levels))
    signal = sum(np.sin(2 * np.nan_to_num(column.values)) for column in columns[:3])
    merit = signal + rng.normal(size=n_rows)
    edges = np.quantile(merit, np.linspace(0, 1, n_classes + 1)[1:-1] ** 1.5)
    return Table(tuple(columns)), np.searchsorted(edges, merit)


def random_fold(seed, n_train, n_test, kinds):
    """A problem to train on, and a table to predict."""
    table, labels = random_table(np.random.default_rng(seed), n_train + n_test, kinds)
    whole = Problem(table, labels == 1, ())
    return whole.take(np.arange(n_train)), table.take(np.arange(n_train, n_train + n_test))


def votes_of(learner, train, test, seed):
    """The test rows' probabilities, from all columns."""
    return learner.prepare(train, test, seed).predict(Candidate(test.names)).scores
