"""What a run's folder holds, and what its JSON documents are made of."""

import json
import math
from dataclasses import asdict, fields, is_dataclass
from typing import Any

import numpy as np

from fairsift._config.settings import RunSettings, learner_settings

RESULT_FORMAT = 1
RESULT_NAME = "result.json"
REPORT_NAME = "report.html"
SUBSETS_NAME = "subsets.csv"
# Every file that a run replaces in its folder.
OUTPUT_NAMES = (RESULT_NAME, REPORT_NAME, SUBSETS_NAME)


def plain(value: Any) -> Any:
    """In JSON's own types, with None for a number that is undefined."""
    if is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    if hasattr(value, "_asdict"):
        return plain(value._asdict())
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [plain(item) for item in value]
    if isinstance(value, np.generic):
        return plain(value.item())
    return None if isinstance(value, float) and not math.isfinite(value) else value


def json_text(document: dict[str, Any]) -> str:
    return json.dumps(document, indent=2, allow_nan=False) + "\n"


def settings_document(settings: RunSettings) -> dict[str, Any]:
    search = asdict(settings.search)
    preferences = search.pop("preferences")
    return {
        "strategy": settings.strategy,
        **search,
        **preferences,
        "folds": settings.folds,
        "learner": str(settings.learner),
        **asdict(learner_settings(settings)),
        "scale_neighbours": settings.scale_neighbours,
        "approval_rate": settings.approval_rate,
    }
