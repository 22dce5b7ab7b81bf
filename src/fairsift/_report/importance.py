"""What every picture of an importance document shares."""

import math
from collections.abc import Mapping
from typing import Any, TypeAlias

Document: TypeAlias = Mapping[str, Any]

GAP_NAMES = {"selection_rate": "approval", "fpr": "FPR", "fnr": "FNR"}


def attribute_names(document: Document) -> list[str]:
    return [each["attribute"] for each in document["importances"][0].get("sensitive", ())]


def decimals_for(document: Document) -> int:
    """Enough for three digits of the largest value."""
    largest = max(abs(entry[end]) for entry in document["importances"] for end in ("low", "high"))
    return min(8, max(0, 2 - math.floor(math.log10(largest)))) if largest else 3


def excludes_zero(estimate: Document) -> bool:
    return estimate["value"] is not None and (estimate["low"] > 0 or estimate["high"] < 0)


def stands_out(entry: Document) -> bool:
    """Whether a column's importance is clearly above zero."""
    return bool(entry["p_value"] <= 0.05 if "p_value" in entry else entry["low"] > 0)


def mean_gap(disparity: Document, key: str = "value") -> float:
    """Over the gaps that are defined. The means of their ends make a cautious interval."""
    values = [gap[key] for gap in disparity["gaps"].values() if gap["value"] is not None]
    return sum(values) / len(values) if values else math.nan


def caption(document: Document) -> str:
    if document["method"] == "impurity":
        return "95% intervals cover the randomness of the trees only. Noise scores above zero."
    if document["method"] == "null":
        return "95% intervals. The p-values are corrected for the number of columns."
    return "95% intervals. A column of pure noise scores about zero."
