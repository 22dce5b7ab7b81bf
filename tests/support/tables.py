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
