"""How selected columns do on an outer fold's test rows, whoever selected them."""

from collections.abc import Mapping, Sequence

import numpy as np

from fairsift._arrays import Floats
from fairsift._config.settings import Goal
from fairsift._data.problem import Attribute, Problem
from fairsift._data.seeds import Stream, child_seed
from fairsift._documents.figures import Outcome
from fairsift._measures import FAVOURABLE, UNFAVOURABLE, Scores
from fairsift._metrics.cells import Cells
from fairsift._metrics.decisions import DecisionRule
from fairsift._metrics.measures import Measures
from fairsift._models.candidate import Candidate, named_weights
from fairsift._models.learner import blaming_the_learner
from fairsift._parallel.threads import interruptibly
from fairsift._study.methods import Judge
from fairsift._study.pairs import OuterFold, Pair
from fairsift._study.records import Confusion, HeldOut, Selection, stored_score
from fairsift._verdict.judge import ScoredModel
from fairsift._verdict.judge import judge as judge_models


def held_out_model(fold: OuterFold, selection: Selection, judge: Judge) -> ScoredModel:
    """Train the selected candidate, and score the fold's test rows."""
    names = fold.train.features.names
    columns = tuple(sorted(selection.columns or names, key=names.index))
    weights = named_weights(selection.weights, fold.train.attributes)
    candidate = Candidate(
        columns,
        weights,
        tuple(selection.settings.items()),
        tuple(selection.influence.items()),
        selection.retune,
    )

    def work() -> ScoredModel:
        seed = child_seed(fold.seed, Stream.FINAL_LEARNER)
        learner = judge.learner.suited_to(fold.train, seed, ["weights"] * bool(selection.weights))
        prepared = learner.prepare(fold.train, fold.test.features, seed)
        rule = DecisionRule(rate=judge.approval_rate)
        with blaming_the_learner(candidate):
            found = prepared.predict(candidate)
        decisions = rule.decide(found.scores, fold.test.weights, found.decisions)
        return ScoredModel(found.scores, np.asarray(decisions, np.float64))

    return interruptibly(work)


def pooled(pair: Pair, by_fold: Mapping[int, ScoredModel]) -> tuple[Problem, ScoredModel]:
    """Pool these folds' test rows in the table's order, each scored by its own fold."""
    rows = np.concatenate([pair.splits[number - 1].test for number in by_fold])
    order = np.argsort(rows)
    scores = np.concatenate([each.scores for each in by_fold.values()])
    decisions = np.concatenate([each.decisions for each in by_fold.values()])
    return pair.problem.take(rows[order]), ScoredModel(scores[order], decisions[order])


def scores_and_outcomes(
    pair: Pair, by_fold: Mapping[int, ScoredModel], rivals: Sequence[Mapping[int, ScoredModel]] = ()
) -> tuple[Scores, list[Outcome]]:
    """Return a method's scores on those rows, and the verdict on it against each rival."""
    rows, model = pooled(pair, by_fold)
    measures = Measures(rows, scale_neighbours=pair.scale_neighbours, seed=pair.seed)
    outcomes = []
    for rival in rivals:
        models, rng = [model, pooled(pair, rival)[1]], np.random.default_rng(pair.seed)
        outcomes.append(judge_models(rows, models, Goal(), measures.neighbours, rng)[1].outcome)
    return measures.scores(model.decisions), outcomes


def judge_fold(pair: Pair, fold: OuterFold, selection: Selection, judge: Judge) -> HeldOut:
    model = held_out_model(fold, selection, judge)
    attribute = fold.test.attributes[0]
    unknown, *groups = _confusions(fold.test, model.decisions, attribute)
    return HeldOut(
        scores=tuple(map(stored_score, scores_and_outcomes(pair, {fold.number: model})[0])),
        groups=dict(zip(attribute.groups, groups, strict=True)),
        unknown=unknown,
    )


def _confusions(test: Problem, decisions: Floats, attribute: Attribute) -> list[Confusion]:
    """Return the confusion matrix of the rows without a group, and then each group's."""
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
