import numpy as np
import pytest
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from tests.support.internals import Column, Coordinates, Table, find_neighbours, neighbours


def numbers(values):
    return Column("number", "numeric", np.asarray(values, dtype=float))


def categories(codes):
    levels = tuple(map(str, range(max(codes) + 1)))
    return Column("category", "categorical", np.asarray(codes, dtype=np.int32), levels)


def random_table(rng, n_rows):
    makers = [
        lambda: numbers(rng.normal(size=n_rows) * 10.0 ** rng.integers(-3, 6)),
        lambda: numbers(rng.integers(3, size=n_rows) + 2.0**40),
        lambda: numbers(np.where(rng.random(n_rows) < 0.2, np.nan, rng.integers(9, size=n_rows))),
        lambda: numbers(np.where(rng.random(n_rows) < 0.1, 1e12, 0)),
        lambda: numbers(np.full(n_rows, rng.choice([0.1, np.nan]))),
        lambda: categories(rng.integers(-1, 3, size=n_rows)),
        lambda: categories(rng.integers(300, size=n_rows)),
        lambda: categories(np.arange(n_rows)),
    ]
    return Table(tuple(makers[i]() for i in rng.integers(len(makers), size=rng.integers(1, 6))))


def one_hot_distances(table, scale):
    total = np.zeros((table.n_rows, table.n_rows))
    for column in table.columns:
        labels = column.values if column.is_categorical else column.missing
        dummies = (labels[:, None] == np.unique(labels)).astype(float)
        total += cdist(dummies, dummies, "sqeuclidean")
        if not column.is_categorical and column.distinct > 1:
            filled = np.nan_to_num(column.values, nan=np.nanmedian(column.values))
            unit = np.nanstd(column.values) if scale else 1
            total += ((filled[:, None] - filled) / unit) ** 2
    return total


def assert_nearest(found, table, scale):
    distances = one_hot_distances(table, scale)
    np.fill_diagonal(distances, np.inf)
    expected = np.sort(distances[found.rows])[:, : min(4, table.n_rows - 1)]
    np.testing.assert_allclose(distances[found.rows, found.others].T, expected, rtol=1e-9)
    assert all(len(set(others)) == len(others) for others in found.others.T)


@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("n_rows", [2, 3, 5, 6, 33, 64, 600])
def test_neighbours_are_the_nearest_in_a_dense_one_hot_table(n_rows, scale):
    rng = np.random.default_rng(n_rows)
    for _ in range(12):
        table = random_table(rng, n_rows)
        found = find_neighbours(table, scale=scale)
        assert found.rows.tolist() == list(range(n_rows))
        assert_nearest(found, table, scale)


def test_hundreds_of_mismatches_are_counted_without_overflow():
    rng = np.random.default_rng(0)
    table = Table(tuple(categories(rng.integers(2, size=40)) for _ in range(250)))
    assert_nearest(find_neighbours(table), table, scale=True)


def test_a_large_table_is_sampled_by_seed_and_searched_in_full(monkeypatch):
    monkeypatch.setattr(neighbours, "MOST_PAIRS", 10_000)
    monkeypatch.setattr(neighbours, "SMALLEST_SAMPLE", 10)
    table = Table((numbers(np.random.default_rng(0).normal(size=200)),))
    found = find_neighbours(table)
    assert len(set(found.rows)) == 50
    assert_nearest(found, table, scale=True)
    assert np.array_equal(found.rows, find_neighbours(table).rows)
    assert not np.array_equal(found.rows, find_neighbours(table, seed=1).rows)


def test_rounding_in_the_matrix_product_changes_no_neighbour(monkeypatch):
    rng = np.random.default_rng(0)
    table = Table(tuple(numbers(rng.integers(5, size=400) / 10) for _ in range(4)))
    with threadpool_limits(1):
        expected = find_neighbours(table).others
    rough = Coordinates.rough

    def rounded_otherwise(points, queries):
        distances = rough(points, queries)
        return distances * (1 + rng.integers(-8, 9, distances.shape) * np.finfo(float).eps)

    monkeypatch.setattr(Coordinates, "rough", rounded_otherwise)
    assert np.array_equal(find_neighbours(table).others, expected)


@pytest.mark.parametrize("levels", [1, 400])
def test_ties_do_not_follow_the_order_of_the_file(levels):
    table = Table((categories(np.random.default_rng(0).integers(levels, size=800)),))
    sorted_outcome = np.arange(800) < 400
    disagreement = find_neighbours(table).disagreement(sorted_outcome.astype(float))
    assert disagreement.mean() == pytest.approx(0.4, abs=0.04)


def test_equal_rows_are_all_used_as_neighbours_equally_often():
    found = find_neighbours(Table((categories(np.arange(100) % 2),)))
    assert np.bincount(found.others.ravel()).tolist() == [4] * 100


def test_infinite_and_huge_numbers_are_ordinary_input():
    values = [np.inf, -np.inf, 1e308, -1e308, 0, 1, 2, 3, 4]
    found = find_neighbours(Table((numbers(values),)), scale=False)
    assert set(found.others[:, 6]) >= {5, 7}
