"""A candidate's scores, by cross-validation on the training rows."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from fairsift._arrays import Floats, Ints
from fairsift._data.fingerprint import digest, table_digest
from fairsift._data.problem import Problem
from fairsift._data.seeds import Stream, child_seed, generator
from fairsift._data.splits import Split, inner_folds
from fairsift._errors import Notice
from fairsift._measures import UNSCORED
from fairsift._metrics.decisions import DecisionRule, smoothed
from fairsift._metrics.measures import Measures, undefined_measures
from fairsift._metrics.neighbours import SMALLEST_SAMPLE, find_neighbours, repeated
from fairsift._models.candidate import Budget, Candidate
from fairsift._models.cross_validation import CrossFitter, Memo
from fairsift._models.learner import Fold, Learner, LearnerError, blaming_the_learner
from fairsift._search.foresight.proposals import Foresight
from fairsift._search.foresight.question import Question
from fairsift._search.screening import sample_by_cell, sample_by_outcome
from fairsift._search.strategy import Trial

# Raise this with any change to the folds, the seeds or the measures that changes a score.
SCORING_VERSION = 1
# Screening tests on this many rows for each that it trains on, since predicting is cheap.
_TESTED_PER_TRAINED = 1.5
_SCREENED_NEIGHBOURHOODS = 400
_T = TypeVar("_T")


class _Once(Generic[_T]):
    """A value that the first thread to need it works out."""

    def __init__(self, make: Callable[[], _T]) -> None:
        self._make, self._made, self.lock = make, list[_T](), threading.Lock()

    def __call__(self) -> _T:
        with self.lock:
            self._made = self._made or [self._make()]
            return self._made[0]


class _Prepared(NamedTuple):
    """`places` says where each fold's test rows lie among the `tested` ones."""

    tested: Problem
    places: list[Ints]
    folds: _Once[list[Fold]]
    measures: _Once[Measures]


@dataclass(eq=False)
class Scorer:
    """Holds all that decides a score. It can be pickled, and called from many threads.

    `folds` is how many to draw, or the user's own, which every repeat then shares. If it is
    `detailed`, it gives each trial's details, with impact ratios `to_reference` if so asked.
    """

    problem: Problem
    learner: Learner
    seed: int
    folds: int | tuple[Split, ...] = 3
    scale_neighbours: bool = True
    approval_rate: float | None = None
    detailed: bool = False
    to_reference: bool = False

    def __post_init__(self) -> None:
        self._prepared: dict[Budget, _Prepared] = {}
        self._preparing = threading.Lock()
        self._fitters, self._foresights = (
            Memo[int | None, CrossFitter](),
            Memo[int | None, Foresight](),
        )
        self._some = _measures_of(
            self.problem, None, self.scale_neighbours, self.seed, SMALLEST_SAMPLE
        )
        self._whole = _measures_of(self.problem, None, self.scale_neighbours, self.seed)

    def __reduce__(self) -> tuple[Any, ...]:
        return Scorer, tuple(getattr(self, name) for name in self.__dataclass_fields__)

    def __call__(self, task: tuple[Candidate, Budget]) -> Trial:
        """A candidate on which the learner fails gives a trial that says so."""
        candidate, budget = task
        try:
            return (
                self._answered(candidate, budget)
                if budget.question
                else self._scored(candidate, budget)
            )
        except LearnerError as error:
            return Trial(candidate, budget, UNSCORED, failure=str(error))

    def kept_fits(self, budget: Budget) -> CrossFitter:
        def made() -> CrossFitter:
            return CrossFitter(
                self.problem, self.learner, self.seed, self.splits(0)[: budget.folds]
            )

        return self._fitters.get(budget.folds, made)

    @property
    def notices(self) -> tuple[Notice, ...]:
        return undefined_measures(self.problem.take(self._tested(0)))

    def splits(self, repeat: int) -> tuple[Split, ...]:
        if isinstance(self.folds, tuple):
            return self.folds
        return inner_folds(self.problem, self.folds, self.seed, repeat)

    def description(self) -> dict[str, str]:
        """Text for each part, under the name that a user would know it by."""
        problem, tested = self.problem, self._tested(0)
        version = f"{SCORING_VERSION}, detailed" if self.detailed else str(SCORING_VERSION)
        if np.bincount(tested).max() > 1:
            version += ", rows repeated"
        if self.to_reference:
            version += ", ratios to the reference"
        for place, each in enumerate(problem.attributes):
            if each.focus is not None:
                version += f", focus {place} {each.focus!r} against {each.reference!r}"
        return {
            "seed": str(self.seed),
            "training rows or candidate columns": table_digest(problem.features),
            "outcome": digest([problem.kinds]),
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

    def _answered(self, candidate: Candidate, budget: Budget) -> Trial:
        foresight = self._foresights.get(budget.folds, lambda: Foresight(self.kept_fits(budget)))
        question = Question.from_json(str(budget.question))
        proposals = foresight.proposals(candidate, question, budget.rate or 0.5)
        return Trial(candidate, budget, UNSCORED, proposals=proposals)

    def _scored(self, candidate: Candidate, budget: Budget) -> Trial:
        prepared = self._prepare(replace(budget, rate=None, doubt=None))
        if not prepared.measures.lock.locked():
            prepared.measures()  # One thread finds neighbours while another prepares the folds.
        scores, decisions = self._predicted(candidate, budget, prepared)
        measures, places = prepared.measures(), prepared.places
        trial = Trial(candidate, budget, measures.scores(decisions, places))
        if not self.detailed:
            return trial
        if not (budget.rate and budget.doubt):
            details = measures.details(scores, decisions, places, to_reference=self.to_reference)
            return trial._replace(details=details)
        own = _smoothed(scores, budget.rate, budget.doubt, prepared)
        details = measures.details(scores, own, places, to_reference=self.to_reference)
        details = details._replace(gmean=measures.gmean(own, places))
        if budget.kept:
            baseline = Candidate(self.problem.baseline_columns)
            usual_scores, _ = self._predicted(baseline, budget, prepared)
            usual = _smoothed(usual_scores, budget.rate, budget.doubt, prepared)
            moved = np.average((own - usual) ** 2, weights=prepared.tested.weights)
            details = details._replace(moved=float(moved))
        return trial._replace(details=details)

    def _predicted(
        self, candidate: Candidate, budget: Budget, prepared: _Prepared
    ) -> tuple[Floats, Floats]:
        """The tested rows' scores, if they are needed, and their decisions."""
        rule, tested = DecisionRule(rate=budget.rate or self.approval_rate), prepared.tested
        scores, decisions = np.empty((2, tested.n_rows))
        if budget.kept:
            crossed, order = (
                self.kept_fits(budget).scores(candidate),
                np.concatenate(prepared.places),
            )
            scores[order], decisions[order] = crossed.unseen, crossed.decisions
        for number, rows in enumerate(prepared.places):
            weights = None if tested.weights is None else tested.weights[rows]
            if not self.detailed:
                decisions[rows] = prepared.folds()[number].decide(candidate, rule, weights)
                continue
            if not budget.kept:
                fold = prepared.folds()[number]
                with blaming_the_learner(candidate):
                    found = fold.predict(candidate)
                scores[rows], decisions[rows] = found.scores, found.decisions
            decisions[rows] = rule.decide(scores[rows], weights, decisions[rows] > 0)
        return scores, decisions

    def _tested(self, repeat: int) -> Ints:
        return np.concatenate([split.test for split in self.splits(repeat)])

    def _prepare(self, budget: Budget) -> _Prepared:
        with self._preparing:
            if budget not in self._prepared:
                # Strategies come back to the first folds, but not to those of other repeats.
                kept = {other: found for other, found in self._prepared.items() if not other.repeat}
                self._prepared = kept | {budget: self._deal(budget)}
            return self._prepared[budget]

    def _deal(self, budget: Budget) -> _Prepared:
        """What it gives holds no reference to the scorer, so both are freed at once."""
        problem, learner, seed = self.problem, self.learner, self.seed
        splits = self.splits(budget.repeat)[: budget.folds]
        seeds = [child_seed(seed, Stream.LEARNER, budget.repeat, n) for n in range(len(splits))]
        if budget.rows:
            rng = generator(seed, Stream.SCREENING, budget.repeat)
            to_train, to_test = splits[0]
            if len(to_test) >= budget.rows:  # The larger part has more rows of the small groups.
                to_train, to_test = to_test, to_train
            train = sample_by_outcome(problem, to_train, budget.rows, rng)
            tested = sample_by_cell(problem, to_test, int(_TESTED_PER_TRAINED * budget.rows), rng)
            fold = _Once(lambda: [learner.prepare(train, tested.features, seeds[0], budget)])
            measures = _measures_of(
                tested, None, self.scale_neighbours, seed, _SCREENED_NEIGHBOURHOODS
            )
            return _Prepared(tested, [np.arange(tested.n_rows)], fold, measures)

        def prepare(split: Split, seed: int) -> Fold:
            return learner.prepare(
                problem.with_outcome(split.train), problem.features.take(split.test), seed, budget
            )

        folds, places = _Once(lambda: [*map(prepare, splits, seeds)]), [s.test for s in splits]
        rows = np.concatenate(places)
        if np.array_equal(np.sort(rows), np.arange(problem.n_rows)):
            is_sampled = budget.kept or budget.is_screening
            return _Prepared(problem, places, folds, self._some if is_sampled else self._whole)
        # A user's own folds may test a row twice, or never.
        places = np.split(np.arange(len(rows)), np.cumsum([*map(len, places)])[:-1])
        return _Prepared(
            problem.take(rows),
            places,
            folds,
            _measures_of(problem, rows, self.scale_neighbours, seed),
        )


def _smoothed(scores: Floats, rate: float, doubt: float, prepared: _Prepared) -> Floats:
    decisions, weights = np.empty(len(scores)), prepared.tested.row_weights
    for rows in prepared.places:
        decisions[rows] = smoothed(scores[rows], rate, doubt, weights[rows])
    return decisions


def _measures_of(
    problem: Problem, rows: Ints | None, scale: bool, seed: int, most: int | None = None
) -> _Once[Measures]:
    """Of these rows, among which a row that occurs twice is still not its own neighbour."""

    def make() -> Measures:
        if rows is None:
            return Measures(
                problem,
                neighbours=find_neighbours(problem.features, scale=scale, seed=seed, most=most),
            )
        firsts = np.sort(np.unique(rows, return_index=True)[1])
        among = find_neighbours(problem.features.take(rows[firsts]), scale=scale, seed=seed)
        return Measures(problem.take(rows), neighbours=repeated(among, rows[firsts], rows))

    return _Once(make)
