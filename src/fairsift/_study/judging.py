"""How selected columns do on an outer fold's test rows, whoever selected them."""

from collections.abc import Mapping

import numpy as np

from fairsift._arrays import Floats
from fairsift._data.problem import Attribute, Problem
from fairsift._data.seeds import Stream, child_seed
from fairsift._measures import FAVOURABLE, UNFAVOURABLE, Scores
from fairsift._metrics.cells import Cells
from fairsift._metrics.decisions import DecisionRule
from fairsift._metrics.measures import Measures
from fairsift._models.candidate import Candidate, named_weights
from fairsift._parallel.threads import interruptibly
from fairsift._study.methods import Judge
from fairsift._study.pairs import OuterFold, Pair
from fairsift._study.records import Confusion, HeldOut, Selection, stored_score


def held_out_decisions(fold: OuterFold, selection: Selection, judge: Judge) -> Floats:
    """Train the selected candidate, and decide on the fold's test rows."""
    names = fold.train.features.names
    columns = tuple(sorted(selection.columns or names, key=names.index))
    weights = named_weights(selection.weights, fold.train.attributes)
    candidate = Candidate(
        columns, weights, tuple(selection.settings.items()), tuple(selection.influence.items())
    )

    def work() -> Floats:
        seed = child_seed(fold.seed, Stream.FINAL_LEARNER)
        learner = judge.learner.suited_to(fold.train, seed, weighted=bool(selection.weights))
        prepared = learner.prepare(fold.train, fold.test.features, seed)
        rule = DecisionRule(rate=judge.approval_rate)
        return np.asarray(prepared.decide(candidate, rule, fold.test.weights), np.float64)

    return interruptibly(work)


def pooled_scores(pair: Pair, decisions: Mapping[int, Floats]) -> Scores:
    """Of the decisions of some folds, by number. Neighbours are found among their test rows."""
    rows = np.concatenate([pair.splits[number - 1].test for number in decisions])
    order = np.argsort(rows)
    measures = Measures(
        pair.problem.take(rows[order]), scale_neighbours=pair.scale_neighbours, seed=pair.seed
    )
    return measures.scores(np.concatenate(list(decisions.values()))[order])


def judge_fold(pair: Pair, fold: OuterFold, selection: Selection, judge: Judge) -> HeldOut:
    decisions = held_out_decisions(fold, selection, judge)
    attribute = fold.test.attributes[0]
    unknown, *groups = _confusions(fold.test, decisions, attribute)
    return HeldOut(
        scores=tuple(map(stored_score, pooled_scores(pair, {fold.number: decisions}))),
        groups=dict(zip(attribute.groups, groups, strict=True)),
        unknown=unknown,
    )


def _confusions(test: Problem, decisions: Floats, attribute: Attribute) -> list[Confusion]:
    """That of the rows without a group, and then each group's."""
    cells, weights = Cells(test, attribute), test.row_weights
    approved, refused = (cells.sums(weights * each) for each in (decisions, 1 - decisions))
    table = (
        approved[:, FAVOURABLE],
        approved[:, UNFAVOURABLE],
        refused[:, UNFAVOURABLE],
        refused[:, FAVOURABLE],
    )
    counts = [[int(n) if n.is_integer() else n for n in cell.tolist()] for cell in table]
    return list(zip(*counts, strict=True))
