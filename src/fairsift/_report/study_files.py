"""A study's document as a page, and as tables for CSV."""

import json
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from fairsift._documents.figures import Estimate
from fairsift._documents.study import (
    BASES,
    COSTS,
    MeasureCorrelation,
    MethodComparison,
    MethodResult,
    StudyDocument,
)
from fairsift._measures import Scores
from fairsift._report import study
from fairsift._report.charts import Row, interval_chart
from fairsift._report.numbers import signed
from fairsift._report.pages import render
from fairsift._report.terminal_progress import duration

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PAIR = ("dataset", "attribute", "method")
HEADERS = {
    "pairs.csv": (*_PAIR, "basis", "folds", *Scores._fields, "columns", "candidates", *COSTS),
    "folds.csv": (*_PAIR, "fold", *Scores._fields, *COSTS, "selected"),
    "comparisons.csv": tuple(MethodComparison.__annotations__),
    "correlations.csv": tuple(MeasureCorrelation.__annotations__),
}


def csv_rows(document: StudyDocument) -> dict[str, Sequence[Mapping[str, Any]]]:
    """By the name of the file. Each row has at least the keys of that file's header."""
    pairs, folds = [], []
    for pair in document["pairs"]:
        for name, found in pair["methods"].items():
            row = {**pair, **found, "method": name, "folds": len(found["folds"])}
            pairs += [{**row, **found[basis], "basis": basis} for basis in BASES]
            for fold in found["folds"]:
                # As a JSON list, since a name may hold any separator.
                names = fold["selected"] and json.dumps(fold["selected"], ensure_ascii=False)
                folds.append({**row, **fold, **fold["scores"], "selected": names})
    tables = pairs, folds, document["comparisons"], document["correlations"]
    return dict(zip(HEADERS, tables, strict=True))


def study_page(document: StudyDocument) -> str:
    return render(
        "study.html",
        study=document,
        pairs=[pair for pair in document["pairs"] if pair["methods"]],
        measures=Scores._fields,
        wording=study,
        difference_chart=difference_chart,
        kept=_times_kept,
        duration=duration,
    )


def difference_chart(document: StudyDocument, rows: Sequence[MethodComparison]) -> "Figure | None":
    """For two methods, a row for each measure, with a dot for each pair that has both scores."""
    names, basis = (rows[0]["method"], rows[0]["against"]), rows[0]["basis"]
    both = [pair["methods"] for pair in document["pairs"] if set(names) <= set(pair["methods"])]
    drawn = []
    for row in rows:
        sides = ([methods[name][basis][row["measure"]] for name in names] for methods in both)
        differences = [a - b for a, b in sides if a is not None and b is not None]
        marks = [("pair", Estimate(each, math.nan, math.nan)) for each in differences]
        drawn.append(Row(row["measure"], marks, f"mean {signed(row['mean_difference'])}"))
    about = f"{' less '.join(names)} on each pair, by {study.BASIS_NAMES[basis]}"
    return interval_chart("Difference on each pair", drawn, [0], about)


def _times_kept(found: MethodResult) -> list[tuple[str, int]]:
    return Counter(name for fold in found["folds"] for name in fold["selected"] or ()).most_common()
