"""Turn the arguments of an estimator's methods into a problem, its folds and its columns."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from sklearn.model_selection import check_cv
from sklearn.utils import check_array
from sklearn.utils.multiclass import type_of_target

from fairsift._arrays import Bools
from fairsift._checks.columns import data_notices, stand_ins
from fairsift._config.declaration import listed
from fairsift._config.options import Roles, labels_text
from fairsift._data.problem import Attribute
from fairsift._data.raw import with_original, with_originals
from fairsift._data.roles import BuiltProblem, build_problem, without_columns
from fairsift._data.rules import attribute_from, labels_of
from fairsift._data.splits import Split
from fairsift._data.uninformative import useless_columns
from fairsift._errors import FairsiftWarning, InputError, suggestion
from fairsift._io.table.columns import Column, Table
from fairsift._io.table.frames import column_from, table_from, with_tuples_as_names
from fairsift._io.table.names import match_name
from fairsift._scoring import label_key

_OBVIOUS_FAVOURABLE = {frozenset({"0", "1"}): "1", frozenset({"false", "true"}): "true"}


def column_names(table: Table, wanted: Any, labels: Sequence[Any] = ()) -> tuple[str, ...]:
    """Resolve names or positions to names. `labels` are the frame's own, which may be numbers."""
    names = []
    for column in listed(with_tuples_as_names(wanted, table.names)):
        is_position = np.asarray(column).dtype.kind in "iu" and 0 <= column < len(table.columns)
        if isinstance(column, str):
            names.append(table.column(column).name)
        elif column in labels and is_position and labels.index(column) != column:
            raise InputError(
                f"{column!r} is both a column's label and another column's position. Write it as "
                f"text: '{column}' for the first, or {table.names[column]!r} for the second."
            )
        elif column in labels or is_position:
            names.append(table.names[column if is_position else labels.index(column)])
        else:
            raise InputError(
                f"{column!r} is neither a column's name nor a position from 0 to "
                f"{len(table.columns) - 1}."
            )
    return tuple(names)


def check_aligned(X: Any, n_rows: int, **others: Any) -> None:
    """Refuse arguments of another length than X, and warn if a pandas index differs from X's.

    Rows are matched by position, as everywhere in scikit-learn.
    """
    for name, values in others.items():
        if isinstance(values, Mapping):
            check_aligned(X, n_rows, **{f"{name}[{key!r}]": each for key, each in values.items()})
        if values is None or isinstance(values, Mapping):
            continue
        length = len(values) if hasattr(values, "__len__") else np.asarray(values).size
        if length != n_rows:
            raise InputError(
                f"X has {n_rows:,} rows and {name} has {length:,}. They need the same number."
            )
        if hasattr(X, "iloc") and hasattr(values, "iloc") and not X.index.equals(values.index):
            warnings.warn(
                f"X and {name} have different indexes, and their rows are matched by position. "
                f"To match them by index, pass {name}.loc[X.index].",
                FairsiftWarning,
                stacklevel=5,
            )


def problem_from(
    table: Table,
    roles: Roles,
    y: Any,
    pos_label: Any,
    sensitive_features: Any,
    sample_weight: Any,
    groups: Any,
    X: Any = None,
    takes_found_person: bool = True,
) -> BuiltProblem:
    """Build a problem from X's table and the arrays beside it. `roles` names X's columns."""
    beside = {
        role: column_from(values, _unused(name, table))
        for role, name, values in (
            ("target", "y", y),
            ("weight", "sample_weight", sample_weight),
            ("person", "groups", groups),
        )
        if values is not None
    }
    names: dict[str, Any] = {role: column.name for role, column in beside.items()}
    if not (isinstance(y, pl.Series) or nw.dependencies.is_pandas_series(y)):
        labels = np.ravel(np.asarray(y, object if isinstance(y, list) else None))
        y = pl.Series(labels) if labels.dtype.kind == "f" else pl.Series([*labels], dtype=pl.Object)
    beside["target"] = with_original(beside["target"], y)
    return build_problem(
        Table((*with_originals(table, X).columns, *beside.values())),
        replace(roles, favourable=_favourable(beside["target"], pos_label), **names),
        _attributes(sensitive_features, table),
        takes_found_person=takes_found_person,
    )


def filtered(built: BuiltProblem, has_names: bool) -> BuiltProblem:
    """Drop constants, ids and free text unless nothing would be left, and check the rest.

    An array has no column names, so only its constant columns are dropped.
    """
    found = useless_columns(built.problem.features)
    useless = [notice for notice in found if has_names or notice.code == "constant"]
    problem = without_columns(built.problem, (str(notice.column) for notice in useless))
    if not problem.features.columns:
        return replace(built, notices=(*built.notices, *useless))
    held_back, found = stand_ins(problem)
    problem = without_columns(problem, held_back)
    notices = (*built.notices, *found, *data_notices(problem, useless, problem.attributes))
    return replace(built, problem=problem, notices=notices)


def given_splits(
    cv: Any, X: Any, groups: Any, built: BuiltProblem, n_rows: int
) -> tuple[Split, ...]:
    """Convert the folds of a splitter or a list to positions among the problem's rows."""
    outcome = np.zeros(n_rows, dtype=bool)
    outcome[built.rows] = built.problem.outcome
    place = np.full(n_rows, -1)
    place[built.rows] = np.arange(len(built.rows))
    splits = []
    for pair in check_cv(cv).split(X, outcome, groups):
        try:
            train, test = (place[np.asarray(rows)] for rows in pair)
        except (IndexError, TypeError, ValueError):
            raise InputError(
                f"cv must give (train, test) pairs of row positions below {n_rows:,}, none empty."
            ) from None
        splits.append(_checked(Split(train[train >= 0], test[test >= 0]), built))
    if not splits:
        raise InputError("cv gave no folds. If it is a generator, it has been read: pass a list.")
    return tuple(splits)


def _checked(split: Split, built: BuiltProblem) -> Split:
    if len(np.setdiff1d(built.problem.kinds[split.train], [2])) < 2 or not len(split.test):
        raise InputError(
            "A fold of cv has no test rows, or only one outcome to train on. Shuffle or stratify."
        )
    people = built.people
    if people is not None and np.isin(people[split.test], people[split.train]).any():
        raise InputError(
            "cv puts rows with one value of groups on both sides of a fold. Pass cv as a number, "
            "or use a splitter that takes groups, such as StratifiedGroupKFold."
        )
    return split


def _unused(name: str, table: Table) -> str:
    while match_name(name, table.names) is not None:
        name += "_"
    return name


def _favourable(target: Column, pos_label: Any) -> str:
    labels = labels_of(target)
    if len(labels) == 1:
        raise InputError(f"y has only one class, {labels[0]!r}. It needs two.")
    if pos_label is not None:
        return labels_text(pos_label)
    if len(labels) > 2:
        raise InputError(
            f"Only binary classification is supported, and y has {len(labels):,} values. To split "
            'it in two, give pos_label as a rule, such as ">=10" or "=good".'
        )
    if obvious := _OBVIOUS_FAVOURABLE.get(frozenset(map(label_key, labels))):
        return obvious
    raise InputError(
        f"Set pos_label to the label of y that a person would want, one of {labels}. "
        "It may be left out only for 0/1 and booleans."
    )


def either_label(y: Any) -> Any:
    """Return the second of two sorted labels, or None if y does not have exactly two."""
    labels = labels_of(column_from(y, "y"))
    if len(labels) > 2 and type_of_target(y) == "continuous":
        raise InputError("Unknown label type: y is continuous, and a classifier needs two classes.")
    return labels[1] if len(labels) == 2 else None


def _attributes(values: Any, table: Table) -> list[Attribute]:
    """Turn `sensitive_features` into attributes, in which each distinct value is a group.

    An attribute with the name of a column of X stands for that column.
    """
    if values is None:
        return []
    name = getattr(values, "name", None)
    is_named = isinstance(name, str) and name != ""
    if isinstance(values, Mapping):
        is_named, columns = True, tuple(column_from(each, str(key)) for key, each in values.items())
    elif hasattr(values, "columns") and all(isinstance(label, str) for label in values.columns):
        is_named, columns = True, table_from(values).columns
    elif hasattr(values, "dtype") and len(values.shape) == 1:
        columns = (column_from(values, str(name) if is_named else "sensitive_features"),)
    elif (array := np.array(values, dtype=object)).ndim == 1:
        columns = (column_from(array, "sensitive_features"),)
    else:
        unnamed = enumerate(table_from(array).columns)
        columns = tuple(replace(c, name=f"sensitive_features[{i}]") for i, c in unnamed)
    return [
        replace(attribute_from(c), column=match_name(c.name, table.names) if is_named else None)
        for c in columns
    ]


def kept_columns(X: Any, support: Bools, names: Sequence[str] | None) -> Any:
    """Select the supported columns, by name if `fit` and X both have names, or else by position."""
    is_pandas = nw.dependencies.is_pandas_dataframe(X)
    frame = None if is_pandas else nw.from_native(X, pass_through=True)
    if not is_pandas and not isinstance(frame, nw.DataFrame | nw.LazyFrame):
        dtype = object if isinstance(X, list | tuple) and _holds_text(X) else None
        array = check_array(X, dtype=dtype, ensure_all_finite=False, ensure_min_samples=0)
        return array[:, _by_position(array.shape[1], support)]
    present = list(X.columns) if frame is None else frame.collect_schema().names()
    if names is not None and any(isinstance(name, str) for name in present):
        positions = [
            position_of(names[i], [*map(str, present)]) for i in np.flatnonzero(support).tolist()
        ]
    else:
        positions = _by_position(len(present), support)
    return X.iloc[:, positions] if frame is None else frame.select(nw.nth(positions)).to_native()


def _holds_text(rows: Sequence[Any]) -> bool:
    return np.asarray(rows).dtype.kind in "US"


def _by_position(width: int, support: Bools) -> list[int]:
    if width != len(support):
        raise InputError(
            f"X has {width} features, but FairFeatureSelector is expecting {len(support)} features "
            "as input. Without names, columns are matched by position."
        )
    return np.flatnonzero(support).tolist()


def position_of(name: str, present: list[str]) -> int:
    found = match_name(name, present)
    if found is None:
        raise InputError(f"X lacks the kept column {name!r}. {suggestion(name, present)}")
    if present.count(found) > 1:
        raise InputError(f"X has more than one column named {found!r}. Rename or drop the others.")
    return present.index(found)
