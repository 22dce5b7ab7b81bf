"""Type aliases for arrays, and a division that gives NaN where it is undefined."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Bools: TypeAlias = NDArray[np.bool_]
Ints: TypeAlias = NDArray[np.integer[Any]]


def ratio(part: Floats, whole: Floats) -> Floats:
    """Divide elementwise, giving NaN wherever `whole` is not positive."""
    undefined = np.full(np.broadcast_shapes(part.shape, whole.shape), np.nan)
    return np.divide(part, whole, out=undefined, where=whole > 0)
