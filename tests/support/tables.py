"""Made-up tables."""

import numpy as np
import polars as pl

from tests.support.internals import lending_table


def lending_frame(n_rows, seed=0):
    return pl.DataFrame(
        {
            column.name: np.array(column.levels)[column.values] if column.levels else column.values
            for column in lending_table(n_rows, seed).columns
        }
    )


def with_a_wide_gap(frame):
    """Group B gets the lower credit scores, so that a few hundred rows show a gap to search on."""
    median = frame["credit_score"].median()
    return frame.with_columns(
        group=pl.when(pl.col("credit_score") < median).then(pl.lit("B")).otherwise(pl.lit("A"))
    )
