"""Results as the JSON documents that commands print and store. Their keys are public."""

import json
import math
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import numpy as np

from fairsift._errors import Notice
from fairsift._run.audit import Audit
from fairsift._run.result import Comparison
from fairsift._run.selection import Selection
from fairsift._run.settings import RunSettings, learner_settings

RESULT_FORMAT = 1


def selection_document(selection: Selection, earlier: Iterable[Notice] = ()) -> dict[str, Any]:
    """Holds no time and no count of reused scores: a resumed run gives the same document."""
    found, parts = selection.search, selection.parts
    return plain(
        {
            "format_version": RESULT_FORMAT,
            "seed": found.seed,
            "selected": found.selected,
            "dropped": found.dropped,
            "excluded": parts.excluded,
            "evaluations": found.evaluations,
            "rows": {"search": parts.search.n_rows, "holdout": parts.test.n_rows},
            "search": _compared(found.scores),
            "holdout": _compared(selection.holdout),
            "interrupted": found.interrupted,
            "stopped": found.stopped,
            "settings": _settings(selection.settings),
            "warnings": [asdict(n) for n in (*earlier, *parts.notices, *selection.notices)],
        }
    )


def audit_document(audit: Audit, earlier: Iterable[Notice] = ()) -> dict[str, Any]:
    groups = [
        {
            "attribute": attribute.name,
            "group": group,
            **{
                key: getattr(rates, key)[position]
                for key in ("rows", "selection_rate", "fpr", "fnr", "impact_ratio")
            },
        }
        for attribute, rates in zip(audit.problem.attributes, audit.rates, strict=True)
        for position, group in enumerate(rates.groups)
    ]
    return plain(
        {
            "scores": audit.scores._asdict(),
            "groups": groups,
            "warnings": [asdict(notice) for notice in (*earlier, *audit.notices)],
        }
    )


def plain(value: Any) -> Any:
    """In JSON's own types, with None for a number that is undefined."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [plain(item) for item in value]
    if isinstance(value, np.generic):
        return plain(value.item())
    return None if isinstance(value, float) and not math.isfinite(value) else value


def json_text(document: dict[str, Any]) -> str:
    return json.dumps(document, indent=2, allow_nan=False) + "\n"


def _compared(comparison: Comparison) -> dict[str, Any]:
    return {side: scores._asdict() for side, scores in comparison._asdict().items()}


def _settings(settings: RunSettings) -> dict[str, Any]:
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
