"""What is worth knowing before a search: leaks, proxies, small groups, and what rows can show."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fairsift._arrays import Bools, Floats, ratio
from fairsift._checks.association import Strength, Target, group_targets, sample_rows, strengths
from fairsift._checks.flags import dummy_notices, siblings_of
from fairsift._data.holdout import HoldoutSplit
from fairsift._data.problem import Attribute, Incumbent, Problem
from fairsift._data.uninformative import useless_columns
from fairsift._documents.selection import ColumnFacts, Detectable
from fairsift._errors import InputError, Notice, quoted
from fairsift._io.table.columns import Column, Table
from fairsift._io.table.limits import check_levels
from fairsift._measures import TINY_GROUP
from fairsift._metrics.cells import Cells
from fairsift._metrics.decisions import DecisionRule
from fairsift._metrics.measures import auc
from fairsift._metrics.rates import is_large

LEAK_AUC = 0.95
PROXY_AUC = 0.7
MOST_PROXY_WARNINGS = 5
MOST_PROXY_GROUPS = 8
# Missingness leaks when one side of it is this pure, and holds this much of that outcome's rows.
PURE, COVERING = 0.98, 0.1
BY_CHANCE = 1e-6
# A value may be an honest sign of the usual outcome, so there it must be all but pure.
ALL_BUT_PURE = 0.999
# A test at 5% finds a true difference of this many standard errors four times in five.
DETECTABLE_ERRORS = 2.8


def column_facts(table: Table) -> tuple[ColumnFacts, ...]:
    return tuple(
        ColumnFacts(column.name, column.kind, int(column.missing.sum()), column.distinct)
        for column in table.columns
    )


def screened(split: HoldoutSplit) -> HoldoutSplit:
    """Without useless columns, and with every warning. No held-out row plays a part in which."""
    useless = useless_columns(split.search.features)
    split = split.without(str(notice.column) for notice in useless)
    problem = split.search
    if useless and not problem.features.columns:
        reasons = " ".join(notice.message for notice in useless[:5])
        raise InputError(
            f"No column is left to choose from. {reasons} Bring other columns, or require one."
        )
    held_back, notices = stand_ins(problem)
    split = split.without(held_back)
    notices += data_notices(split.search, useless, split.test.attributes, "held-out rows")
    notices += direction_notices(problem, [*filter(None, [problem.incumbent])])
    return replace(split, notices=(*split.notices, *notices))


def stand_ins(problem: Problem) -> tuple[list[str], list[Notice]]:
    """The columns that a search must not add to the model in use unasked, and the warnings."""
    names = problem.features.names
    asked = {*problem.current, *(names[place] for place in problem.required)}
    others = problem.features.select(name for name in names if name not in asked)
    reasons, notices = {}, []
    for attribute in problem.attributes:
        siblings = siblings_of(attribute, problem.features)
        if problem.current and others.columns:
            for each in strong_proxies(others, attribute):
                reasons[each.column] = (
                    f"a proxy of {attribute.name!r} with an AUC of {each.auc:.2f}"
                )
            why = f"one of a set of flags with {attribute.column!r}"
            reasons |= {name: why for name in siblings if name not in asked}
        if usable := [name for name in siblings if name not in reasons]:
            message = (
                f"{quoted(usable, 30)} and {attribute.column!r} look like one set of flags, so a "
                "model that uses them sees groups. Name them as sensitive too, or exclude them."
            )
            notices.append(Notice("sibling_flag", usable[0], message))
    if reasons:
        listed = "; ".join(f"{name!r}, {why}" for name, why in reasons.items())
        message = (
            f"These columns are held back, and not added to the model in use: {listed}. To add one "
            "all the same, name it with --require (require=, or fixed_features=)."
        )
        notices.append(Notice("held_back", next(iter(reasons)), message))
    return list(reasons), notices


def data_notices(
    problem: Problem, useless: Sequence[Notice], judged: Sequence[Attribute], rows: str = "rows"
) -> list[Notice]:
    """`judged` holds the groups of the rows on which gaps will be reported."""
    return [
        *column_notices(problem, useless),
        *proxy_notices(problem.features, problem.attributes),
        *dummy_notices(problem.features, problem.together),
        *small_group_notices(judged, rows),
    ]


def column_notices(problem: Problem, useless: Sequence[Notice]) -> list[Notice]:
    """Leaks among the remaining candidates, and what became of each useless column.

    A candidate with too many categories is refused here, once ids are out of the way.
    """
    for column in problem.features.columns:
        check_levels(column.name, len(column.levels))
    fates = {True: "It is kept, because it is required or current.", False: "It is left out."}
    remaining = set(problem.features.names)
    known = problem.with_outcome()
    outcome = Target("the outcome", known.outcome, np.ones_like(known.outcome))
    return leak_notices(known.features, [outcome]) + [
        replace(notice, message=f"{notice.message} {fates[notice.column in remaining]}")
        for notice in useless
    ]


def leak_notices(table: Table, targets: Sequence[Target]) -> list[Notice]:
    found = {
        each.column: f"{each.column!r} alone predicts the outcome almost perfectly "
        f"(AUC {each.auc:.2f})."
        for each in strengths(table, targets)
        if each.auc >= LEAK_AUC
    }
    for column in table.columns:
        for target in targets:
            if reason := _missingness_leak(column, target):
                found[column.name] = reason
            elif reason := _filler_leak(column, target):
                found.setdefault(column.name, reason)
    advice = "If it is recorded after the decision, every score is too good: exclude it."
    return [Notice("leak", name, f"{reason} {advice}") for name, reason in found.items()]


def direction_notices(problem: Problem, models: Sequence[Incumbent]) -> list[Notice]:
    """For each model whose scores put the unfavourable outcomes first, by more than chance."""
    known = np.flatnonzero(problem.kinds < 2)
    rows = known[sample_rows(len(known))]
    outcome, weights = problem.outcome[rows], problem.row_weights[rows]
    fewest, notices = min(outcome.sum(), (~outcome).sum()), []
    for model in models if fewest else ():
        value = auc(outcome, model.scores[rows], weights)
        if value < 0.5 - 3 * np.sqrt(len(rows) / (12 * fewest * (len(rows) - fewest))):
            fix = "--approved picks the favourable side"
            if model.decisions is None:
                fix = "--lower-is-better is given if, and only if, a low score is the good one"
            message = (
                f"{model.name!r} seems to run the other way: as it is read, it favours the rows "
                f"with the unfavourable outcome (AUC {value:.2f}), which turns every figure round. "
                f"Check that {fix}, and that --favourable is right."
            )
            notices.append(Notice("score_direction", model.name, message))
    return notices


def tie_notices(problem: Problem, models: Sequence[Incumbent], rate: float | None) -> list[Notice]:
    """For each model, known by its scores, that no cut-off brings near the approval rate."""
    if rate is None:
        return []
    shared = f"So the figures are at {rate:.1%}, with tied rows counted as approved in part."
    notices = []
    for model in models:
        rule = DecisionRule.nearest(rate, model.scores, problem.weights)
        notices += rule.tie_notices(repr(model.name), shared, model.name)
    return notices


def proxy_notices(table: Table, attributes: Sequence[Attribute]) -> list[Notice]:
    notices = []
    for attribute in attributes:
        strong = strong_proxies(table, attribute)
        for each in strong[:MOST_PROXY_WARNINGS]:
            message = (
                f"{each.column!r} can stand in for {attribute.name!r}: alone, it picks out "
                f"{each.target!r} with an AUC of {each.auc:.2f}."
            )
            notices.append(Notice("proxy", each.column, message))
        if rest := [each.column for each in strong[MOST_PROXY_WARNINGS:]]:
            message = f"Weaker stand-ins for {attribute.name!r}: {quoted(rest)}."
            notices.append(Notice("proxy", None, message))
    return notices


def strong_proxies(table: Table, attribute: Attribute) -> list[Strength]:
    return [
        each
        for each in strengths(table, group_targets(attribute, MOST_PROXY_GROUPS))
        if each.column != attribute.column and each.auc >= max(PROXY_AUC, 0.5 + 3 * each.error)
    ]


def small_group_notices(
    attributes: Sequence[Attribute],
    rows: str = "rows",
    fate: str = "they are listed apart and not tested",
) -> list[Notice]:
    notices = []
    for attribute in attributes:
        small = np.flatnonzero(~is_large(attribute.sizes, attribute.sizes))
        if len(small):
            message = (
                f"In {attribute.name!r}, these groups have under {TINY_GROUP} {rows}: "
                f"{quoted([attribute.groups[g] for g in small])}. Their rates are mostly noise, so "
                f"{fate}. Merge groups, or bring more rows."
            )
            notices.append(Notice("small_group", attribute.column or attribute.name, message))
    return notices


def detectable_gaps(problem: Problem, share: float = 1.0) -> tuple[Detectable, ...]:
    """On `share` of these rows, for rates near one half, where noise is greatest."""
    weights, people = problem.row_weights, problem.people

    def effective_rows(cells: Cells) -> Floats:
        # One person's rows in a cell count as a single, heavier row.
        sizes = np.nan_to_num(ratio(cells.sums(weights) ** 2, cells.squares(weights, people)))
        return (share * sizes * is_large(share * cells.sums(), sizes))[1:].T

    def smallest(sizes: Floats) -> float:
        largest = np.sort(sizes)[-2:]
        if len(largest) < 2 or largest[0] <= 0:
            return np.nan
        return DETECTABLE_ERRORS * float(np.sqrt(np.sum(0.25 / largest)))

    return tuple(
        Detectable(
            attribute.name,
            round(share * problem.n_rows),
            *map(smallest, effective_rows(Cells(problem, attribute, by_outcome=False))),
            *map(smallest, effective_rows(Cells(problem, attribute))[:2]),
        )
        for attribute in problem.attributes
    )


def _missingness_leak(column: Column, target: Target) -> str | None:
    missing = column.missing
    for side, state in ((missing, "missing"), (~missing, "filled in")) if missing.any() else ():
        if counts := _gives_away(side, target, PURE):
            return (
                f"Whether {column.name!r} is missing gives the outcome away: {counts} where it is "
                f"{state} have the same outcome."
            )
    return None


def _filler_leak(column: Column, target: Target) -> str | None:
    """Zero, or another stock value such as "none", may stand where nothing happened."""
    some = column.values[:: 1 + len(column.values) // 2_000]
    values, counts = np.unique(some[~np.isnan(some)], return_counts=True)
    if len(values) < 2 or column.kind == "date":
        return None
    fillers = {values[counts.argmax()]} if counts.max() > 0.1 * len(some) else set()
    fillers |= {0} if not column.is_categorical and 0 in values else set()
    for filler in sorted(fillers - ({-1} if column.is_categorical else set())):
        equal = column.values == filler
        label = repr(column.levels[filler]) if column.is_categorical else f"{filler:g}"
        for side, state in (~equal & ~column.missing, f"not {label}"), (equal, label):
            if found := _gives_away(side, target, ALL_BUT_PURE):
                return (
                    f"Whether {column.name!r} is {label} gives the outcome away: {found} where it "
                    f"is {state} have the same outcome."
                )
    return None


def _gives_away(side: Bools, target: Target, usual_purity: float) -> str | None:
    """The counts, in words, if these rows have one outcome. The commoner needs `usual_purity`."""
    side = side & target.known
    n_known, rows = int(np.count_nonzero(target.known)), int(np.count_nonzero(side))
    members, inside = (np.count_nonzero(target.members & each) for each in (target.known, side))
    for total, hits in (members, inside), (n_known - members, rows - inside):
        usual = total / max(n_known, 1)
        if hits < max((usual_purity if usual > 0.5 else PURE) * rows, COVERING * total, 1):
            continue
        # The other outcome must be far rarer here than elsewhere, and not by luck.
        if 1 - hits / rows <= (1 - usual) / 10 and usual**hits < BY_CHANCE:
            return f"{hits:,} of the {rows:,} rows"
    return None
