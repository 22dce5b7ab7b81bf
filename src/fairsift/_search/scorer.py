"""A candidate's scores: the measures of its out-of-fold decisions on the training rows."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fairsift._arrays import Floats, Ints
from fairsift._data.fingerprint import digest, table_digest
from fairsift._data.problem import Problem
from fairsift._data.samples import sample_by_cell, sample_by_outcome
from fairsift._data.seeds import Stream, child_seed, generator
from fairsift._data.splits import Split, inner_folds
from fairsift._errors import Notice
from fairsift._io.table.columns import Table
from fairsift._measures import AUC, EXPLAINED, STANDARDISED_GAP, UNSCORED, Details, Scores
from fairsift._metrics.amounts import AmountMeasures, at_total_of
from fairsift._metrics.decisions import DecisionRule, smoothed
from fairsift._metrics.measures import Measures, undefined_measures
from fairsift._metrics.neighbours import SMALLEST_SAMPLE, find_neighbours, repeated
from fairsift._models.candidate import Budget, Candidate
from fairsift._models.cross_validation import CrossValidator
from fairsift._models.learner import Learner, LearnerError, cause_of
from fairsift._models.levers import LEVERS
from fairsift._models.memo import Memo
from fairsift._models.out_of_fold import OutOfFoldRows
from fairsift._models.shared_scores import SharedScores
from fairsift._search.foresight.foresight import Foresight
from fairsift._search.strategy import Foreseen, Query, Trial

# Raise this with any change to the folds, the seeds or the measures that changes a score.
SCORING_VERSION = 1
# Screening tests on this many rows for each that it trains on, since predicting is cheap.
_TESTED_PER_TRAINED = 1.5
# Screening measures consistency on this many rows, since it plays only a small part in the cost.
_SCREENED_NEIGHBOURHOODS = 400
# With this many buckets, a count sketch gives a distance to within about a tenth.
_SKETCH_SIZE = 64


class _Folds(NamedTuple):
    """A cross-validator, and the `tested` rows, among which `places` has each fold's test rows.

    Their `measures` find neighbours for at most `neighbours` rows, or for all.
    """

    validator: CrossValidator
    tested: Problem
    places: list[Ints]
    neighbours: int | None
    measures: Memo[int | None, Measures]


@dataclass(eq=False)
class Scorer:
    """Holds all that decides a score. It can be pickled, and called from many threads.

    `folds` is how many to draw, or the user's own, which every repeat then shares. If it is
    `detailed`, it gives each trial's details, with impact ratios `to_reference` and `with_auc` if
    so asked.
    """

    problem: Problem
    learner: Learner
    seed: int
    folds: int | tuple[Split, ...] = 3
    scale_neighbours: bool = True
    approval_rate: float | None = None
    detailed: bool = False
    to_reference: bool = False
    with_auc: bool = False
    shared: SharedScores | None = None

    def __post_init__(self) -> None:
        self._kept = Memo[Budget, _Folds]()
        self._out_of_fold = Memo[CrossValidator, OutOfFoldRows]()
        self.release()

    def release(self) -> None:
        """Free all the folds but those whose fits are kept."""
        for folds in self._kept.values():
            folds.validator.release()
        # Strategies come back to the first folds, but not to those of earlier repeats.
        self._first_folds, self._repeats = Memo[Budget, _Folds](), Memo[Budget, _Folds](1)
        self._measures = Memo[int | None, Measures]()

    def __reduce__(self) -> tuple[Any, ...]:
        names = (name for name in self.__dataclass_fields__ if name != "shared")
        return Scorer, tuple(getattr(self, name) for name in names)

    def __call__(self, task: tuple[Candidate, Budget | Query]) -> Trial | Foreseen:
        """Score a candidate, or answer a query about it. A learner's failure is no error."""
        candidate, asked = task
        if isinstance(asked, Query):
            return self._foreseen(candidate, asked)
        try:
            return (self._scored_amounts if self.problem.amounts else self._scored)(
                candidate, asked
            )
        except LearnerError as error:
            return Trial(candidate, asked, UNSCORED, failure=cause_of(error))

    def cross_validator(self, budget: Budget) -> CrossValidator:
        return self._folds_for(budget).validator

    @property
    def notices(self) -> tuple[Notice, ...]:
        if self.problem.amounts:
            return ()
        # One column is enough to count the rows, and a large table is not copied whole.
        features = Table(self.problem.features.columns[:1])
        return undefined_measures(replace(self.problem, features=features).take(self._tested()))

    def splits(self, repeat: int) -> tuple[Split, ...]:
        if isinstance(self.folds, tuple):
            return self.folds
        return inner_folds(self.problem, self.folds, self.seed, repeat)

    def description(self) -> dict[str, str]:
        """Return text for each thing that decides a score, under a name that a user knows."""
        problem, tested = self.problem, self._tested()
        version = f"{SCORING_VERSION}, by name" if self.detailed else str(SCORING_VERSION)
        if np.bincount(tested).max() > 1:
            version += ", rows repeated"
        if self.with_auc:
            version += ", with AUC"
        if self.to_reference:
            version += ", ratios to the reference"
        for place, each in enumerate(problem.attributes):
            if each.focus is not None:
                version += f", focus {place} {each.focus!r} against {each.reference!r}"
        outcome: list[Any] = [problem.kinds]
        if amounts := problem.amounts:
            outcome += [amounts.rates, amounts.power, amounts.sign]
        return {
            "seed": str(self.seed),
            "training rows or candidate columns": table_digest(problem.features),
            "outcome": digest(outcome),
            "groups": digest(
                a.codes if a.probabilities is None else a.probabilities for a in problem.attributes
            ),
            "weights or person ids": digest([problem.weights, problem.clusters]),
            "learner or its version": self.learner.identity,
            "folds": digest(rows for split in self.splits(0) for rows in split),
            "neighbour scaling": "scaled" if self.scale_neighbours else "unscaled",
            "approval rate": str(self.approval_rate),
            "version of the measures": version,
        }

    def _foreseen(self, anchor: Candidate, query: Query) -> Foreseen:
        validator, budget = self.cross_validator(query.budget), query.budget
        rate, bandwidth = budget.rate or 0.0, budget.bandwidth or 0.0
        rows = self._out_of_fold.get(validator, partial(OutOfFoldRows, validator, self.seed))
        foresight = Foresight(query.space, rows, query.objective, rate, bandwidth)
        try:
            return Foreseen(anchor, query.key, LEVERS[query.lever].propose(anchor, foresight))
        except LearnerError as error:
            return Foreseen(anchor, query.key, [], cause_of(error))

    def _scored(self, candidate: Candidate, budget: Budget) -> Trial:
        folds, rule = self._folds_for(budget), DecisionRule(rate=budget.rate or self.approval_rate)
        tested, places, order = folds.tested, folds.places, np.concatenate(folds.places)
        scores, decisions = np.empty((2, tested.n_rows))
        if self.detailed or rule.rate is not None:
            scores[order], decisions[order], _ = folds.validator.scores(candidate)
        else:
            decisions[order] = folds.validator.decisions(candidate)
        for rows in places if rule.rate is not None else ():
            weights = None if tested.weights is None else tested.weights[rows]
            decisions[rows] = rule.decide(scores[rows], weights)
        measures = folds.measures.get(folds.neighbours, partial(self._measures_of, folds))
        trial = Trial(candidate, budget, measures.scores(decisions, places))
        if not self.detailed:
            return trial
        if budget.rate and budget.bandwidth:
            for rows in places:
                weights = tested.row_weights[rows]
                decisions[rows] = smoothed(scores[rows], budget.rate, budget.bandwidth, weights)
        details = measures.details(decisions, places, trial.scores.consistency, self.to_reference)
        if self.with_auc:
            overall = {**details.overall, AUC.key: measures.mean_auc(scores, places)}
            details = details._replace(overall=overall)
        sketch = _count_sketch(decisions, tested.row_weights) if budget.kept else []
        return trial._replace(details=details._replace(sketch=sketch))

    def _scored_amounts(self, candidate: Candidate, budget: Budget) -> Trial:
        """Score the out-of-fold amounts, at the baseline's total if its fits are kept."""
        folds = self._folds_for(budget)
        rows = folds.tested.take(np.concatenate(folds.places))
        rates = folds.validator.scores(candidate).scores
        if budget.kept:
            baseline = folds.validator.scores(Candidate(self.problem.baseline_columns))
            rates = at_total_of(rates, baseline.scores, rows.row_weights)
        measures = AmountMeasures(rows)
        explained, gaps = measures.scores(rates)
        # The selector assumes a variance of 1/4 for each row, which halved z-scores have.
        sketch = _count_sketch(measures.standardised(rates) / 2, rows.row_weights)
        distances = [{STANDARDISED_GAP.key: each} for each in gaps]
        details = Details({EXPLAINED.key: explained}, distances, sketch)
        return Trial(candidate, budget, Scores(), details=details)

    def _tested(self) -> Ints:
        return np.concatenate([split.test for split in self.splits(0)])

    def _folds_for(self, budget: Budget) -> _Folds:
        budget = replace(budget, rate=None, bandwidth=None)
        memo = self._kept if budget.kept else self._repeats if budget.repeat else self._first_folds
        return memo.get(budget, partial(self._dealt, budget))

    def _dealt(self, budget: Budget) -> _Folds:
        problem, splits = self.problem, self.splits(budget.repeat)[: budget.folds]
        places = [split.test for split in splits]
        rows = np.concatenate(places)
        is_sampled = budget.kept or budget.is_screening
        tested, neighbours = problem, SMALLEST_SAMPLE if is_sampled else None
        if budget.rows:
            rng = generator(self.seed, Stream.SCREENING, budget.repeat)
            to_train, to_test = splits[0]
            if len(to_test) >= budget.rows:  # The larger part has more rows of the small groups.
                to_train, to_test = to_test, to_train
            to_train = sample_by_outcome(problem, to_train, budget.rows, rng)
            size = int(_TESTED_PER_TRAINED * budget.rows)
            to_test, weights = sample_by_cell(problem, to_test, size, rng)
            splits, places = (Split(to_train, to_test),), [np.arange(len(to_test))]
            tested = replace(problem.take(to_test), weights=weights)
            neighbours = _SCREENED_NEIGHBOURHOODS
        elif not np.array_equal(np.sort(rows), np.arange(problem.n_rows)):
            # A user's own folds may test a row twice, or never.
            places = np.split(np.arange(len(rows)), np.cumsum([*map(len, places)])[:-1])
            tested = problem.take(rows)
        learner = self.learner
        if budget.stand_in:
            from fairsift._models.forest_learner import STAND_IN

            learner = STAND_IN
        seeds = [
            self.seed if budget.kept else child_seed(self.seed, Stream.LEARNER, budget.repeat, n)
            for n in range(len(splits))
        ]
        validator = CrossValidator(problem, learner, splits, seeds, budget, self.shared)
        measures = self._measures if tested is problem else Memo()
        return _Folds(validator, tested, places, neighbours, measures)

    def _measures_of(self, folds: _Folds) -> Measures:
        """Find the tested rows' neighbours. A row that is tested twice is not its own neighbour."""
        find = partial(
            find_neighbours, scale=self.scale_neighbours, seed=self.seed, most=folds.neighbours
        )
        rows = folds.validator.tested
        firsts = np.sort(np.unique(rows, return_index=True)[1])
        if len(firsts) == len(rows):
            return Measures(folds.tested, neighbours=find(folds.tested.features))
        among = find(self.problem.features.take(rows[firsts]))
        return Measures(folds.tested, neighbours=repeated(among, rows[firsts], rows))


def _count_sketch(decisions: Floats, weights: Floats) -> list[float]:
    """Add each row's decision, with a random sign, to a random one of a few buckets."""
    buckets, signs = np.divmod(
        np.random.default_rng(0).integers(2 * _SKETCH_SIZE, size=len(weights)), 2
    )
    terms = (2 * signs - 1) * decisions * np.sqrt(weights / weights.sum())
    return np.bincount(buckets, terms, _SKETCH_SIZE).round(6).tolist()
