"""What a verdict must be told about the search whose answer it judges."""

from collections.abc import Sequence
from functools import partial

from fairsift._checks.columns import strong_proxies
from fairsift._data.problem import Problem
from fairsift._documents.figures import Comparisons
from fairsift._documents.selection import ModelRecord
from fairsift._errors import with_and
from fairsift._models.levers import LEVERS, Lever
from fairsift._search.result import SearchResult
from fairsift._verdict.circumstances import Circumstances, Failures, KeptProxy
from fairsift._verdict.wording import MOST_NAMED, counted


def circumstances_of(
    train: Problem,
    found: SearchResult,
    record: ModelRecord,
    levers: tuple[str, ...],
    refit: Comparisons | None,
) -> Circumstances:
    best = found.best
    weighted = [
        cell.attribute for cell in best.weights if {cell.unfavourable, cell.favourable} != {1}
    ]
    moved = zip(best.retune.cells, best.retune.lengths, strict=True) if best.retune else ()
    retuned = [cell.attribute for cell, length in moved if length]
    changes = changes_in(record)
    if train.incumbent is not None:
        changes = tuple(f"is a new fit that {each}" for each in changes) or (
            "is a new fit with nothing changed",
        )
    return Circumstances(
        rows="held-out rows",
        levers=levers,
        unchanged=best == found.baseline and train.incumbent is None,
        changes=changes,
        sensitive=record.sensitive,
        proxies=kept_proxies(train, best.columns),
        influence=dict(best.influence),
        weighted=tuple(dict.fromkeys(weighted)),
        retuned=tuple(dict.fromkeys(retuned)),
        refit=refit,
        failures=_failures(found),
        required=tuple(train.features.names[place] for place in train.required),
        has_later_rows=train.times is not None,
    )


def changes_in(record: ModelRecord) -> tuple[str, ...]:
    """Describe the changes at several lengths, from the longest to the shortest."""
    used = [lever for lever in LEVERS.values() if any(lever.describe(record, with_and))]
    if not used:
        return ()

    def described(most: int) -> str:
        by_lever = (lever.describe(record, partial(_listed, lever, most)) for lever in used)
        return with_and([clause for clauses in by_lever for clause in clauses])

    briefest = f"changed the {with_and([lever.noun for lever in used])}"
    return *map(described, (MOST_NAMED, 1, 0)), briefest


def _listed(lever: Lever, most: int, items: Sequence[str]) -> str:
    if most == 0:
        return counted(len(items), "setting" if lever.name == "settings" else "column")
    if lever.name == "columns":
        items = list(map(repr, items))
    rest = [f"{len(items) - most} more"] if len(items) > most else []
    return with_and([*items[:most], *rest])


def _failures(found: SearchResult) -> Failures | None:
    if not found.failures:
        return None
    failed = {trial.candidate for trial in found.failures}
    tried = {trial.candidate for trial in found.trials if not trial.budget.stand_in}
    return Failures(len(failed), len(tried - {found.baseline}), str(found.failures[0].failure))


def kept_proxies(problem: Problem, columns: Sequence[str]) -> tuple[KeptProxy, ...]:
    """Return those of the columns that the checks would warn of, the strongest first."""
    sensitive = {attribute.column for attribute in problem.attributes}
    table = problem.features.select([name for name in columns if name not in sensitive])
    found = [
        KeptProxy(each.column, attribute.name, each.auc)
        for attribute in problem.attributes
        for each in strong_proxies(table, attribute)
    ]
    return tuple(sorted(found, key=lambda proxy: -proxy.auc))
