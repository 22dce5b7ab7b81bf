"""The evidence as the JSON documents that commands print and store. Their keys are public."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from fairsift._documents.plain import RESULT_FORMAT, plain, settings_document
from fairsift._errors import Notice
from fairsift._evaluation.checks import small_group_notices
from fairsift._evaluation.comparison import Comparison, Comparisons, Predictions, compare
from fairsift._evaluation.estimates import Figure
from fairsift._evaluation.groups import GroupTable
from fairsift._evaluation.inspection import Inspection, column_facts
from fairsift._evaluation.resampling import Resampler
from fairsift._evaluation.selection import Selection
from fairsift._evaluation.trials import tried_subsets
from fairsift._evaluation.verdict import Verdict
from fairsift._search.result import UNSCORED
from fairsift._workflow.audit import Audit


def selection_document(selection: Selection, earlier: Iterable[Notice] = ()) -> dict[str, Any]:
    """Holds no time and no count of reused scores: a resumed run gives the same document."""
    found, parts, compared = selection.search, selection.parts, selection.comparisons
    holdout = {"selected": UNSCORED, "all_features": UNSCORED}
    if compared is not None:
        holdout = {side: getattr(compared.headline, side) for side in holdout}
    return plain(
        {
            "format_version": RESULT_FORMAT,
            "seed": found.seed,
            "selected": found.selected,
            "dropped": found.dropped,
            "excluded": parts.excluded,
            "verdict": _verdict(selection.verdict),
            "evaluations": found.evaluations,
            "rows": {"search": parts.search.n_rows, "holdout": parts.test.n_rows},
            "search": found.scores,
            "holdout": holdout,
            "interrupted": found.interrupted,
            "stopped": found.stopped,
            "settings": settings_document(selection.settings),
            "warnings": [*earlier, *parts.notices, *selection.notices],
            "columns": parts.column_order,
            "evidence": _evidence(selection),
        }
    )


def audit_document(audit: Audit, earlier: Iterable[Notice] = ()) -> dict[str, Any]:
    """Plain values, and beside them `intervals` under the same names."""
    problem = audit.problem
    decisions = np.asarray(audit.decisions, dtype=np.float64)[None, None]
    scores = decisions if audit.ranking is None else audit.ranking[None, None]
    resampler = Resampler(problem, 1, np.random.default_rng(0))
    found = compare(problem, Predictions(scores, decisions), audit.measures.neighbours, resampler)
    return plain(
        {
            "scores": audit.scores,
            "intervals": _intervals(found.scores),
            "groups": _audited([table for table in found.tables if not table.intersection]),
            "intersections": _audited([table for table in found.tables if table.intersection]),
            "attributes": [
                {"name": t.attribute, "reference": t.reference, "unknown_rows": t.unknown_rows}
                for t in found.tables
            ],
            "warnings": [*earlier, *audit.notices, *small_group_notices(problem.attributes)],
        }
    )


def inspection_document(inspection: Inspection, earlier: Iterable[Notice] = ()) -> dict[str, Any]:
    return plain(replace(inspection, warnings=(*earlier, *inspection.warnings)))


def _verdict(verdict: Verdict) -> dict[str, Any]:
    return {
        key: getattr(verdict, key) for key in ("outcome", "text", "notes", "accuracy_tolerance")
    }


def _evidence(selection: Selection) -> dict[str, Any]:
    names, outer = selection.search.names, selection.outer
    return {
        "holdout": selection.comparisons and _comparisons(selection.comparisons),
        "candidates": column_facts(selection.parts.search.features),
        "detectable": selection.detectable,
        "proxies": selection.proxies,
        "column_effects": selection.effects,
        "alternatives": [
            {"columns": [names[c] for c in each.subset], "gmean": each.gmean, "mean_gap": each.gap}
            for each in tried_subsets(selection.search).alternatives
        ],
        "outer": outer
        and {
            "folds": outer.folds,
            "times_chosen": outer.times_chosen,
            "verdict": _verdict(outer.verdict),
            "holdout": _comparisons(outer.comparisons),
        },
        "placebo": selection.placebo,
    }


def _comparisons(compared: Comparisons) -> dict[str, Any]:
    return {
        key: _comparison(value) if isinstance(value, Comparison) else value
        for key, value in vars(compared).items()
    }


def _comparison(comparison: Comparison) -> dict[str, Any]:
    tables = [{k: v for k, v in vars(table).items() if k != "tests"} for table in comparison.tables]
    return {**vars(comparison), "tables": tables}


def _audited(tables: list[GroupTable]) -> list[dict[str, Any]]:
    rows = []
    for table in tables:
        for group in table.groups:
            figures = {key: v for key, v in vars(group).items() if isinstance(v, Figure)}
            values = {key: figure.selected.value for key, figure in figures.items()}
            intervals = _intervals(figures)
            rows.append(
                {"attribute": table.attribute, **vars(group), **values, "intervals": intervals}
            )
    return rows


def _intervals(figures: dict[str, Figure]) -> dict[str, dict[str, float]]:
    return {key: {"low": f.selected.low, "high": f.selected.high} for key, f in figures.items()}
