"""The model.json of an export of format 1, as far as a later export over it needs that."""

from typing import Any

# The files that a user could have edited. Format 1 has no digests to tell whether they did.
_EDITABLE = {"score.py", "requirements.txt", "model.json"}
# The packages that it listed by itself.
_LISTED = (
    "numpy", "pandas", "polars", "pyarrow", "scikit-learn", "scipy", "cloudpickle", "onnxruntime",
    "lightgbm", "xgboost", "xgboost-cpu", "catboost",
)  # fmt: skip


def upgraded_export(stored: dict[str, Any]) -> dict[str, Any]:
    if stored["format_version"] > 1:
        return stored
    digests = dict.fromkeys(_EDITABLE.intersection(stored["files"]), "unknown")
    return stored | {"digests": digests, "requirements": _LISTED}
