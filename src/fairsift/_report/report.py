"""The page about one selection."""

import platform
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from operator import attrgetter
from string import ascii_uppercase

from fairsift._data.roles import Roles
from fairsift._documents.plain import settings_document
from fairsift._errors import Notice
from fairsift._evaluation import groups, verdict
from fairsift._evaluation.inspection import column_facts
from fairsift._evaluation.selection import Selection
from fairsift._evaluation.trials import NEAR, Point, Tried, mean_gap, tried_subsets
from fairsift._report.charts import Mark, Plot, plot, stairs
from fairsift._report.column_reasons import column_reasons
from fairsift._report.pages import render
from fairsift._search.result import SearchResult
from fairsift._version import __version__

GAP_LABEL = "Mean of the three gaps (smaller is better)"
GMEAN_LABEL = "Accuracy, G-mean (higher is better)"


@dataclass(frozen=True)
class Origin:
    """How to make a run again. `digests` gives a named hash of each thing that was read."""

    command: str
    digests: Mapping[str, str] = field(default_factory=dict)
    remark: str = ""


@dataclass(frozen=True)
class Alternative:
    letter: str
    point: Point
    added: list[str]
    removed: list[str]


def report_page(
    selection: Selection, roles: Roles, origin: Origin, earlier: Sequence[Notice] = ()
) -> str:
    found = selection.search
    tried = tried_subsets(found)
    alternatives = _alternatives(tried, found.names)
    return render(
        "report.html",
        run=selection,
        search=found,
        roles=roles,
        origin=origin,
        notices=[*earlier, *selection.parts.notices, *selection.notices],
        candidates=column_facts(selection.parts.search.features),
        tried=tried,
        alternatives=alternatives,
        subsets_plots=_subsets_plots(tried, alternatives),
        progress_plots=_progress_plots(found),
        reasons=column_reasons(selection.effects),
        settings=settings_document(selection.settings),
        versions=_versions(selection),
        rule=verdict,
        limits=groups,
        near=NEAR,
    )


def _alternatives(tried: Tried, names: Sequence[str]) -> list[Alternative]:
    kept = set(tried.selected.subset)
    return [
        Alternative(
            letter,
            point,
            added=[names[column] for column in point.subset if column not in kept],
            removed=[names[column] for column in sorted(kept - set(point.subset))],
        )
        for letter, point in zip(ascii_uppercase, tried.alternatives, strict=False)
    ]


def _subsets_plots(tried: Tried, alternatives: Sequence[Alternative]) -> list[Plot]:
    """Every subset; and, closer up, the corner in which the choice was made."""
    pair = [
        Mark(tried.all_features.gap, tried.all_features.gmean, "all", "All columns"),
        Mark(tried.selected.gap, tried.selected.gmean, "selected", "Kept"),
    ]
    letters = [Mark(a.point.gap, a.point.gmean, "other", a.letter) for a in alternatives]
    widest = max(mark.x for mark in (pair[1], *letters))
    lowest = tried.selected.gmean - 2 * NEAR

    def drawn(marks: list[Mark], is_shown: Callable[[Point], bool]) -> Plot:
        cloud, frontier = (
            [(point.gap, point.gmean) for point in points if is_shown(point)]
            for points in (tried.points, tried.frontier)
        )
        return plot(GAP_LABEL, GMEAN_LABEL, cloud=cloud, line=stairs(frontier), marks=marks)

    plots = [drawn(pair, lambda _: True)]
    if letters:
        plots.append(
            drawn([*letters, pair[1]], lambda p: p.gmean >= lowest and p.gap <= 2 * widest)
        )
    return plots


def _progress_plots(found: SearchResult) -> list[Plot]:
    """The best subset after each step, against all features, on the first set of folds."""
    if len(found.steps) < 2:
        return []
    all_features = found.trials_by_subset()[tuple(range(len(found.names)))][0].scores
    return [
        plot(
            "Step of the search",
            label,
            line=[(step, measure(each.scores)) for step, each in enumerate(found.steps, start=1)],
            level=measure(all_features),
            whole_x=True,
        )
        for label, measure in ((GMEAN_LABEL, attrgetter("gmean")), (GAP_LABEL, mean_gap))
    ]


def _versions(selection: Selection) -> dict[str, str]:
    """Of what decides the answer."""
    engine = "numba" if selection.settings.learner == "forest" else "sklearn"
    libraries = {name: import_module(name).__version__ for name in ("numpy", "polars", engine)}
    return {"fairsift": __version__, "Python": platform.python_version(), **libraries}
