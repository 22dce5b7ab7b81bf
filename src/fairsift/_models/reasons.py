"""The principal reasons for a refusal, from a row's contributions."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from fairsift._arrays import Bools, Floats

# A shortfall so small is only rounding.
_ROUNDING = 1e-9


def principal_reasons(
    shortfalls: Floats,
    columns: Sequence[str],
    is_refused: Bools,
    count: int,
    wording: Mapping[str, str],
) -> pl.DataFrame:
    """`reason_1` to `reason_N` for all rows, worst first, and null where there are no more.

    `shortfalls[refused row, column]` is how far a contribution lies below that of the rows that
    just pass. Columns that share their `wording` are added up. Ties go by the columns' order.
    """
    texts = [wording.get(name, name) for name in columns]
    reasons = list(dict.fromkeys(texts))
    totals = np.zeros((len(shortfalls), len(reasons)))
    for place, text in enumerate(texts):
        totals[:, reasons.index(text)] += shortfalls[:, place]
    worst = np.argsort(-totals, axis=1, kind="stable")[:, :count]
    counts_against = np.take_along_axis(totals, worst, axis=1) > _ROUNDING
    no_reason = len(reasons)
    codes = np.full((len(is_refused), count), no_reason, np.int32)
    codes[is_refused, : worst.shape[1]] = np.where(counts_against, worst, no_reason)
    choices = pl.Series([*reasons, None], dtype=pl.String)
    return pl.DataFrame({f"reason_{k + 1}": choices.gather(codes[:, k]) for k in range(count)})
