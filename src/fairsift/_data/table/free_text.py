"""Telling prose from categories."""

import numpy as np

from fairsift._data.table.columns import Column

_FEWEST_LEVELS = 20
_FEWEST_WORDS = 3
_SAMPLE = 1000


def is_free_text(column: Column) -> bool:
    """Whether most cells are different from all others, and run to several words.

    A list of long descriptions that rows share, such as offences or job titles, is not free text.
    """
    if not column.is_categorical:
        return False
    counts = np.bincount(column.values[~column.missing], minlength=len(column.levels))
    once = np.flatnonzero(counts == 1)
    # The commonest level may be a stock answer such as "no comment".
    if len(once) < _FEWEST_LEVELS or len(once) < (counts.sum() - counts.max()) / 2:
        return False
    texts = [column.levels[code] for code in once[:: max(1, len(once) // _SAMPLE)]]
    # Scripts without spaces show by their length.
    words = [len(text.split()) if text.isascii() else len(text) / 6 for text in texts]
    return bool(np.mean(words) >= _FEWEST_WORDS)
