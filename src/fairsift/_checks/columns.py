"""Checks before a search: leaks, proxies, small groups, and the smallest detectable gap.

Unless a comment gives a derivation, the thresholds here are judgements.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fairsift._arrays import Bools, Floats, ratio
from fairsift._checks.association import ColumnAuc, Target, column_aucs, group_targets, sample_rows
from fairsift._checks.flags import dummy_notices, siblings_of
from fairsift._data.holdout import HoldoutSplit
from fairsift._data.problem import Attribute, Incumbent, Problem
from fairsift._data.uninformative import useless_columns
from fairsift._documents.selection import ColumnFacts, Detectable
from fairsift._errors import InputError, Notice, quoted
from fairsift._io.table.columns import Column, Table
from fairsift._io.table.limits import check_levels
from fairsift._measures import DETECTABLE_ERRORS, TINY_GROUP
from fairsift._metrics.cells import Cells
from fairsift._metrics.decisions import DecisionRule
from fairsift._metrics.measures import auc
from fairsift._metrics.rates import is_large

# A column is reported as a leak if it alone predicts the outcome with this AUC.
LEAK_AUC = 0.95
# A column is reported as a proxy if it alone predicts a group with this AUC.
PROXY_AUC = 0.7
MOST_PROXY_WARNINGS = 5
# Proxies are looked for only for this many of an attribute's largest groups.
MOST_PROXY_GROUPS = 8
# A set of rows, such as those where a column is missing, leaks the outcome if the share PURE of
# them have one outcome, and they include the share COVERING of all rows with that outcome.
PURE, COVERING = 0.98, 0.1
# The probability of so many equal outcomes arising by chance must also be below this.
BY_CHANCE = 1e-6
# This replaces PURE for a filler value and the majority outcome, which a legitimate column may well
# predict with high purity.
ALL_BUT_PURE = 0.999


def column_facts(table: Table) -> tuple[ColumnFacts, ...]:
    return tuple(
        ColumnFacts(column.name, column.kind, int(column.missing.sum()), column.distinct)
        for column in table.columns
    )


def screened(split: HoldoutSplit) -> HoldoutSplit:
    """Drop the useless and held-back candidate columns, and add all warnings about the data.

    Only the training rows decide which columns are dropped.
    """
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
    """Return the candidate columns to hold back as proxies, and the warnings about them.

    If there is a model in use, a search may not add to it a strong proxy, or a dummy of the same
    variable as a sensitive column, unless the user requires that column. Such dummies that are not
    held back only get a warning.
    """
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
    """Return the warnings about leaks, useless columns, proxies, dummies and small groups.

    `judged` holds the attributes of the rows on which gaps will be reported, and `rows` is what the
    messages call those rows.
    """
    return [
        *column_notices(problem, useless),
        *proxy_notices(problem.features, problem.attributes),
        *dummy_notices(problem.features, problem.together),
        *small_group_notices(judged, rows),
    ]


def column_notices(problem: Problem, useless: Sequence[Notice]) -> list[Notice]:
    """Warn of leaks among the candidates, and say whether each useless column was kept.

    This also refuses a candidate with too many categories. That check comes here so that ids and
    free text have been dropped first.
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
    """Warn of columns that reveal the outcome: by their AUC, by being missing, or by a filler."""
    found = {
        each.column: f"{each.column!r} alone predicts the outcome almost perfectly "
        f"(AUC {each.auc:.2f})."
        for each in column_aucs(table, targets)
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
    """Warn of each model whose scores seem reversed.

    That is so if its AUC is more than three standard errors below 0.5, by the null variance of the
    Mann-Whitney statistic: (n1 + n0) / (12 n1 n0).
    """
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
            if problem.amounts:
                message = (
                    f"{model.name!r} seems to run the other way: it is lowest where the outcome is "
                    f"highest (AUC {value:.2f}). Check that it predicts that outcome."
                )
            notices.append(Notice("score_direction", model.name, message))
    return notices


def tie_notices(problem: Problem, models: Sequence[Incumbent], rate: float | None) -> list[Notice]:
    """Warn of each model whose tied scores keep every cut-off far from the approval rate."""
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


def strong_proxies(table: Table, attribute: Attribute) -> list[ColumnAuc]:
    """Return the columns that alone predict one of the attribute's groups, the strongest first.

    The AUC must reach PROXY_AUC, and be at least three standard errors above 0.5.
    """
    return [
        each
        for each in column_aucs(table, group_targets(attribute, MOST_PROXY_GROUPS))
        if each.column != attribute.column and each.auc >= max(PROXY_AUC, 0.5 + 3 * each.error)
    ]


def small_group_notices(
    attributes: Sequence[Attribute],
    rows: str = "rows",
    fate: str = "they are listed apart and not tested",
) -> list[Notice]:
    """Warn of groups with fewer than TINY_GROUP rows. `fate` says how they are treated."""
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
    """Return each attribute's minimum detectable gaps, on `share` of these rows.

    For each rate, that is 2.8 * sqrt(0.25 / n1 + 0.25 / n2), where n1 and n2 are Kish's effective
    sample sizes of the two largest groups. The 0.25 assumes rates of one half, where the variance
    is greatest. Amounts have no such rates, and their own detectable gap is among their figures.
    """
    if problem.amounts:
        return ()
    weights, people = problem.row_weights, problem.people

    def effective_rows(cells: Cells) -> Floats:
        # One cluster's rows in a cell count as a single row with their total weight.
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
    """Return a sentence if the column's being missing, or present, reveals the outcome."""
    missing = column.missing
    for side, state in ((missing, "missing"), (~missing, "filled in")) if missing.any() else ():
        if counts := _gives_away(side, target, PURE):
            return (
                f"Whether {column.name!r} is missing gives the outcome away: {counts} where it is "
                f"{state} have the same outcome."
            )
    return None


def _filler_leak(column: Column, target: Target) -> str | None:
    """Return a sentence if having a filler value, or not having it, reveals the outcome.

    A filler is zero or the most common value, such as "none". It often means that an event which
    follows the outcome never happened.
    """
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
    """Return "k of the n rows" if nearly all rows of `side` have one outcome, or else None.

    The share needed is `usual_purity` for the majority outcome, and PURE for the other.
    """
    side = side & target.known
    n_known, rows = int(np.count_nonzero(target.known)), int(np.count_nonzero(side))
    members, inside = (np.count_nonzero(target.members & each) for each in (target.known, side))
    for total, hits in (members, inside), (n_known - members, rows - inside):
        usual = total / max(n_known, 1)
        if hits < max((usual_purity if usual > 0.5 else PURE) * rows, COVERING * total, 1):
            continue
        # The other outcome must be ten times rarer here than overall, and not by chance.
        if 1 - hits / rows <= (1 - usual) / 10 and usual**hits < BY_CHANCE:
            return f"{hits:,} of the {rows:,} rows"
    return None
