"""optbinning's `Scorecard`, read as a binning followed by a linear model, and its points."""

import json
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from typing import Any, NamedTuple

import numpy as np

from fairsift._arrays import Floats
from fairsift._scoring import label_text

# The keywords of `Scorecard.fit` that give the weight of evidence of special and missing values.
_METRICS = "metric_special", "metric_missing"
# A scorecard with new coefficients keeps its scale in this attribute, as two plain numbers.
_SCALE = "_points_scale"


class PointsScale(NamedTuple):
    """A row's points, before any rounding, are `offset + slope * log-odds of the second class`."""

    offset: float
    slope: float


def is_scorecard(model: Any) -> bool:
    return any(
        kind.__name__ == "Scorecard" and kind.__module__.startswith("optbinning.")
        for kind in type(model).__mro__
    )


def binning_step(card: Any) -> Any:
    """Return a transformer that gives a fitted scorecard's weights of evidence.

    It is made of the libraries' own classes, so that an export can load it without fairsift.
    """
    from sklearn.preprocessing import FunctionTransformer

    step = FunctionTransformer(card.binning_process_.transform, kw_args=_fit_metrics(card))
    step.feature_names_in_ = np.array(card.binning_process_.variable_names, dtype=object)
    return step


def with_linear_model(card: Any, model: Any) -> Any:
    """Return a copy of a fitted scorecard with this linear model, and the points that follow.

    The bins and the scale stay, so that a number of points means the odds that it meant before.
    """
    changed = copy(card)
    changed.estimator_ = model
    if card.scaling_method is not None:
        setattr(changed, _SCALE, tuple(points_scale(card)))
    evidence, coefficients = _evidence(card), np.ravel(model.coef_)
    points = [_points(changed, *each) for each in zip(evidence, coefficients, strict=True)]
    if card.intercept_based:
        changed.intercept_ = _rounded(card, sum(each.min() for each in points))
        points = [each - each.min() for each in points]
    changed._df_scorecard = card._df_scorecard.assign(
        Coefficient=np.repeat(coefficients, [*map(len, evidence)]),
        Points=_rounded(card, np.concatenate(points)),
    )
    return changed


def points_scale(card: Any) -> PointsScale:
    """Return the scale of a fitted scorecard, by optbinning's formulas for each scaling method."""
    if hasattr(card, _SCALE):
        return PointsScale(*getattr(card, _SCALE))
    intercept, given = _intercept(card), card.scaling_method_params
    sense = -1 if card.reverse_scorecard else 1
    if card.scaling_method is None:
        return PointsScale(-intercept, 1.0)
    if card.scaling_method == "pdo_odds":
        factor = given["pdo"] / np.log(2)
        offset = given["scorecard_points"] - factor * np.log(given["odds"])
        return PointsScale(float(offset + (sense - 1) * factor * intercept), float(-sense * factor))
    pairs = zip(_evidence(card), np.ravel(card.estimator_.coef_), strict=True)
    terms = [evidence * coefficient for evidence, coefficient in pairs]
    slope = sense * (given["min"] - given["max"]) / sum(map(np.ptp, terms))
    lowest = intercept + sum(each.min() for each in terms)
    end = given["min" if card.reverse_scorecard else "max"]
    return PointsScale(float(end - slope * lowest), float(slope))


def points_rows(card: Any) -> Iterator[tuple[str, str, float]]:
    """Yield the column, the bin and the points of each line of a fitted scorecard.

    Unlike the scorecard's own table, it has the exact ends of each bin, the special codes, any base
    points, and the points of a new category where they differ from those of a missing value.
    """
    if card.intercept_based:
        yield "", "(intercept)", float(card.intercept_)
    lines = zip(_tables(card), _evidence(card), np.ravel(card.estimator_.coef_), strict=True)
    for (name, binning, table), evidence, coefficient in lines:
        bins = [_bin_text(each) for each in table["Bin"]]
        if binning.dtype == "numerical":
            ends = [-np.inf, *map(float, binning.splits), np.inf]
            for place, low in enumerate(ends[:-1]):
                bins[place] = f"{'[' if place else '('}{low!r}, {ends[place + 1]!r})"
        if (codes := binning.special_codes) is not None:
            groups = [*codes.values()] if isinstance(codes, dict) else [codes]
            for place, group in enumerate(groups, start=-1 - len(groups)):
                bins[place] += f" {_bin_text(np.ravel(group))}"
        yield from zip([name] * len(bins), bins, map(float, table["Points"]), strict=True)
        unknown = getattr(binning, "cat_unknown", None) or 0
        if binning.dtype == "categorical" and unknown != evidence[-1]:
            lowest = _points(card, evidence, coefficient).min() if card.intercept_based else 0
            points = _points(card, np.array([unknown]), coefficient)[0] - lowest
            yield name, "Unknown", float(_rounded(card, points))


def follow_inputs(card: Any, inputs: Mapping[str, Sequence[str]]) -> None:
    """Make an unfitted scorecard bin these inputs, which are listed for each of its columns."""
    process = card.binning_process

    def listed(columns: Any) -> list[str]:
        return [name for column in columns for name in inputs.get(column, ())]

    process.variable_names = listed(inputs)
    for setting in "categorical_variables", "fixed_variables":
        if (columns := getattr(process, setting)) is not None:
            setattr(process, setting, listed(columns) or None)
    for setting in "binning_fit_params", "binning_transform_params":
        by_column = getattr(process, setting) or {}
        kept = {name: own for column, own in by_column.items() for name in listed([column])}
        setattr(process, setting, kept or None)


def keep_fit_metrics(fitted: Any, unfitted: Any) -> None:
    """Make the copy of a fitted scorecard treat special and missing values as the original did.

    The original got that from keywords of `fit`, which a copy lacks, so it becomes a setting.
    """
    metrics = {name: value for name, value in _fit_metrics(fitted).items() if value}
    if metrics:
        # optbinning would take a whole number for the position of a bin.
        metrics = {n: v if isinstance(v, str) else float(v) for n, v in metrics.items()}
        process = unfitted.binning_process
        own = process.binning_transform_params or {}
        process.binning_transform_params = {
            name: metrics | own.get(name, {}) for name in process.variable_names
        }


def _fit_metrics(card: Any) -> dict[str, Any]:
    return {name: getattr(card, f"_{name}") for name in _METRICS}


def _intercept(card: Any) -> float:
    return float(np.ravel(getattr(card.estimator_, "intercept_", 0))[0])


def _tables(card: Any) -> Iterator[tuple[str, Any, Any]]:
    """Yield each selected variable's name, its binning, and its lines of the scorecard's table."""
    process, table = card.binning_process_, card._df_scorecard
    for name in map(str, process.get_support(names=True)):
        yield name, process.get_binned_variable(name), table[table["Variable"] == name]


def _evidence(card: Any) -> list[Floats]:
    """Return the weight of evidence that the linear model gets for each variable's bins.

    The last bin is for missing values, and those before it are for the special codes.
    """
    found, by_variable = [], card.binning_process_.binning_transform_params or {}
    for name, binning, table in _tables(card):
        evidence = np.array(table["WoE"], np.float64)
        metrics = _fit_metrics(card) | by_variable.get(name, {})
        n_special = len(binning.special_codes) if isinstance(binning.special_codes, dict) else 1
        places = slice(-1 - n_special, -1), slice(-1, None)
        for metric, bins in zip(_METRICS, places, strict=True):
            if metrics[metric] != "empirical":
                evidence[bins] = metrics[metric]
        found.append(evidence)
    return found


def _points(card: Any, evidence: Floats, coefficient: float) -> Floats:
    """Return one variable's unrounded points, with its equal share of the constant."""
    offset, slope = points_scale(card)
    constant = (offset + slope * _intercept(card)) / np.size(card.estimator_.coef_)
    return slope * coefficient * evidence + constant


def _rounded(card: Any, points: Any) -> Any:
    return np.rint(points) if card.rounding else points


def _bin_text(given: Any) -> str:
    """Write a bin's name as it is, and its categories as a JSON list."""
    if isinstance(given, str):
        return given
    return json.dumps([*map(label_text, given)], ensure_ascii=False)
