"""Migrate an export's model.json of format 1, as far as a new export into its folder needs."""

from typing import Any

# A user may have edited these files, and format 1 has no digests to tell whether they did.
_EDITABLE = {"score.py", "requirements.txt", "model.json"}
# An export of format 1 listed only these packages, so any others were added by the user.
_LISTED = (
    "numpy", "pandas", "polars", "pyarrow", "scikit-learn", "scipy", "cloudpickle", "onnxruntime",
    "lightgbm", "xgboost", "xgboost-cpu", "catboost",
)  # fmt: skip


def upgraded_export(stored: dict[str, Any]) -> dict[str, Any]:
    if stored["format_version"] > 1:
        return stored
    digests = dict.fromkeys(_EDITABLE.intersection(stored["files"]), "unknown")
    return stored | {"digests": digests, "requirements": _LISTED}
