"""The kept columns of new data, with their values and types untouched."""

from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np
from sklearn.utils import check_array

from fairsift._arrays import Bools
from fairsift._data.table.names import match_name
from fairsift._errors import InputError, suggestion


def kept_columns(X: Any, support: Bools, names: Sequence[str] | None) -> Any:
    """By name when both `fit` and X have names, and otherwise by position."""
    is_pandas = nw.dependencies.is_pandas_dataframe(X)
    frame = None if is_pandas else nw.from_native(X, pass_through=True)
    if not is_pandas and not isinstance(frame, nw.DataFrame | nw.LazyFrame):
        dtype = object if isinstance(X, list | tuple) and _holds_text(X) else None
        array = check_array(X, dtype=dtype, ensure_all_finite=False, ensure_min_samples=0)
        return array[:, _by_position(array.shape[1], support)]
    present = list(X.columns) if frame is None else frame.collect_schema().names()
    if names is not None and all(isinstance(name, str) for name in present):
        positions = [_position(names[i], present) for i in np.flatnonzero(support).tolist()]
    else:
        positions = _by_position(len(present), support)
    return X.iloc[:, positions] if frame is None else frame.select(nw.nth(positions)).to_native()


def _holds_text(rows: Sequence[Any]) -> bool:
    return np.asarray(rows).dtype.kind in "US"


def _position(name: str, present: list[str]) -> int:
    found = match_name(name, present)
    if found is None:
        raise InputError(f"X lacks the kept column {name!r}. {suggestion(name, present)}")
    if present.count(found) > 1:
        raise InputError(f"X has more than one column named {found!r}. Rename or drop the others.")
    return present.index(found)


def _by_position(width: int, support: Bools) -> list[int]:
    if width != len(support):
        raise InputError(
            f"X has {width} features, but FairFeatureSelector is expecting {len(support)} features "
            "as input. Without names, columns are matched by position."
        )
    return np.flatnonzero(support).tolist()
