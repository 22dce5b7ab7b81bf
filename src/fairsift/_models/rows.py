"""Select and recombine rows in any form that an estimator takes: a frame, an array or sparse."""

from collections.abc import Iterator, Sequence
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from scipy import sparse

from fairsift._arrays import Floats, Ints

# This round number bounds the memory of a batch, to 32 MB for each array of floats.
_MOST_CELLS_AT_ONCE = 4_000_000


def numbered(source_columns: Sequence[str], X: Any) -> tuple[tuple[str, ...], Ints]:
    """Return the distinct source columns in order, and the index of each input's source."""
    if len(source_columns) != X.shape[1]:
        raise ValueError(f"There are {len(source_columns)} names for {X.shape[1]} columns.")
    places = {name: place for place, name in enumerate(dict.fromkeys(source_columns))}
    return tuple(places), np.array([places[name] for name in source_columns])


def summed_by_source(values: Any, source_of: Ints, n_sources: int) -> Floats:
    """Sum the columns of `values` that come from the same source column."""
    columns = np.arange(len(source_of))
    membership = sparse.csr_array(
        (np.ones(len(columns)), (columns, source_of)), (len(columns), n_sources)
    )
    return dense(values @ membership)


def is_frame(X: Any) -> bool:
    return hasattr(X, "columns")


def dense(X: Any) -> Any:
    return X.toarray() if sparse.issparse(X) else np.asarray(X)


def take(X: Any, rows: Ints | slice) -> Any:
    if sparse.issparse(X):
        return X.tocsr()[rows]
    return nw.from_native(X, eager_only=True)[rows, :].to_native() if is_frame(X) else X[rows]


def batches(X: Any, cells_per_row: int) -> Iterator[Any]:
    size = max(1, _MOST_CELLS_AT_ONCE // cells_per_row)
    for start in range(0, X.shape[0], size):
        yield take(X, slice(start, start + size))


def drawn_rows(n_rows: int, weights: Floats | None, shape: Any, seed: int) -> Ints:
    """Draw row indices with replacement, in proportion to any weights."""
    probabilities = None if weights is None else weights / np.sum(weights)
    return np.random.default_rng(seed).choice(n_rows, shape, p=probabilities)


def stacked(upper: Any, lower: Any) -> Any:
    """Concatenate the rows of two tables of the same kind."""
    if isinstance(upper, pl.DataFrame):
        # A column of integers may meet one of floats, which narwhals refuses for Polars.
        return pl.concat([upper, lower], how="vertical_relaxed")
    if is_frame(upper):
        frames = [nw.from_native(each, eager_only=True) for each in (upper, lower)]
        return nw.maybe_reset_index(nw.concat(frames)).to_native()
    if sparse.issparse(upper):
        return sparse.vstack([upper, lower], format="csr")
    return np.vstack([upper, dense(lower)])


def recombined(X: Any, source_of: Ints, sources: Ints) -> Any:
    """Build rows that take each source column from the row `sources[new row, source]` of X."""
    if sparse.issparse(X):
        by_column = X.tocsc()
        blocks = [take(by_column[:, source_of == s], rows) for s, rows in enumerate(sources.T)]
        places = np.argsort(np.argsort(source_of, kind="stable"))
        return sparse.hstack(blocks, format="csr")[:, places]
    if not is_frame(X):
        return np.take_along_axis(X, sources[:, source_of], axis=0)
    frame = nw.from_native(X, eager_only=True)
    columns = {
        column.name: column[sources[:, source]]
        for column, source in zip(frame.iter_columns(), source_of, strict=True)
    }
    return nw.maybe_reset_index(nw.from_dict(columns)).to_native()


def categories_of(X: Any) -> dict[int, list[Any]]:
    """Return the levels of a frame's categorical columns, by position."""
    kinds = X.dtypes if is_frame(X) else ()
    return {
        place: list(kind.categories)
        for place, kind in enumerate(kinds)
        if hasattr(kind, "categories")
    }


def as_numbers(X: Any, categories: dict[int, list[Any]]) -> Floats:
    """Copy X to a dense matrix, with a category as its index in `categories`, or NaN if unseen."""
    if not is_frame(X):
        return np.array(dense(X), np.float64, order="C")
    numbers = np.empty(X.shape)
    for place, column in enumerate(nw.from_native(X, eager_only=True).iter_columns()):
        if place in categories:
            codes = {level: code for code, level in enumerate(categories[place])}
            numbers[:, place] = [codes.get(value, np.nan) for value in column.to_list()]
        else:
            numbers[:, place] = column.cast(nw.Float64).to_numpy()
    return numbers
