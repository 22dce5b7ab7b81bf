"""Mean contributions by band of score, which give the reference for reasons at any cut-off."""

from typing import Any

import numpy as np

from fairsift._arrays import Floats

# The rows that just pass are this lowest share of those that are approved.
JUST_PASSING = 0.1
# A band averages at least so many rows, so that it tells nothing of one person.
_ROWS_A_BAND, _MOST_BANDS = 16, 100
# The reference is averaged over so many evenly spaced ranks.
_RANKS = 50


def score_bands(scores: Floats, contributions: Floats, weights: Floats) -> dict[str, Any]:
    """Cut rows that are sorted by score into bands of equal size, and return each band's means."""
    count = int(np.clip(len(scores) // _ROWS_A_BAND, 1, _MOST_BANDS))
    bands = np.array_split(np.arange(len(scores)), count)
    return {
        "ranks": [float((rows.mean() + 0.5) / len(scores)) for rows in bands],
        "scores": [float(scores[rows].mean()) for rows in bands],
        "contributions": [
            np.average(contributions[rows], axis=0, weights=weights[rows] + 1e-300).tolist()
            for rows in bands
        ],
    }


def reference_at(bands: dict[str, Any], cutoff: float) -> list[float]:
    """Return each column's mean contribution among the rows that just pass this cut-off.

    The cut-off is on the scale of the model's own scores. Between bands, means are interpolated.
    """
    refused = float(np.interp(cutoff, bands["scores"], bands["ranks"]))
    ranks = refused + JUST_PASSING * (1 - refused) * (np.arange(_RANKS) + 0.5) / _RANKS
    columns = np.transpose(bands["contributions"])
    return [float(np.interp(ranks, bands["ranks"], means).mean()) for means in columns]
