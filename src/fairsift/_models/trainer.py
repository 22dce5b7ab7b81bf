"""Candidates fitted on the training rows, with the rule by which each decides."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from fairsift._arrays import Floats
from fairsift._data.problem import Problem
from fairsift._data.splits import inner_folds
from fairsift._io.table.columns import Table
from fairsift._metrics.decisions import DecisionRule
from fairsift._models.calibration import Sigmoid
from fairsift._models.candidate import FULL, Budget, Candidate
from fairsift._models.cross_fitting import CrossFitter, CrossScores, KeepingFold
from fairsift._models.fitted_model import FittedModel, Prediction
from fairsift._models.learner import Learner, LearnerError, blaming_the_learner

# With this many rows, the scores of one fold place a cut-off well enough.
_ENOUGH_FOR_ONE_FOLD = 15_000
# A cut-off may miss its rate by this much, beyond a standard error, before it is moved.
_LEEWAY = 0.01
_FLAT = 1e-9
_T = TypeVar("_T")


@dataclass(frozen=True, eq=False)
class Trainer:
    """`searched` holds the fits that a search kept, of the same rows and the same learner.

    If it `calibrates`, each final model gets a sigmoid from its out-of-fold scores.
    """

    train: Problem
    learner: Learner
    seed: int
    n_folds: int
    threads: Executor
    searched: CrossFitter | None = None
    calibrates: bool = False

    def predict(
        self,
        candidates: Sequence[Candidate],
        rows: Table,
        seed: int | None = None,
        *,
        needed: int = 1,
        seen: Table | None = None,
        budget: Budget = FULL,
    ) -> dict[Candidate, Prediction]:
        """The first `needed` must work. Any other on which the learner fails is left out."""
        seed = self.seed if seed is None else seed
        learner = self.learner if seed == self.seed else self.learner.reseeded()
        train = self.train.with_outcome()
        fold = KeepingFold(learner.for_delivery().prepare(train, rows, seed, budget, seen), train)

        def predict(candidate: Candidate) -> Prediction:
            with blaming_the_learner(candidate):
                return fold.predict(candidate)

        return self._for_each(predict, candidates, needed)

    @cached_property
    def cross_fitter(self) -> CrossFitter:
        if self.searched is not None:
            return self.searched
        splits = inner_folds(self.train, self.n_folds, self.seed)
        splits = splits[:1] if self.train.n_rows >= _ENOUGH_FOR_ONE_FOLD else splits
        return CrossFitter(self.train, self.learner, self.seed, splits)

    def cross_scores(self, candidates: Sequence[Candidate]) -> dict[Candidate, CrossScores]:
        """Of those on which the learner works in every fold."""
        return self._for_each(self.cross_fitter.scores, candidates, needed=0)

    def final_models(
        self,
        candidates: Sequence[Candidate],
        rows: Table,
        rate: float | None,
        follows_baseline: bool,
    ) -> dict[Candidate, tuple[FittedModel, Prediction]]:
        """Each model and its prediction for the rows. With a `rate`, it approves about that share.

        If the rate `follows_baseline`, it is what the search saw the baseline approve. The baseline
        then keeps its own cut-off, and the others approve as many as it does.
        """
        baseline = Candidate(self.train.baseline_columns)
        matched = [each for each in candidates if not (follows_baseline and each == baseline)]
        if rate is None or not matched:
            predicted = self.predict(candidates, rows)
            rules = {}
        else:
            candidates = [*candidates, baseline] if follows_baseline else candidates
            predicted = self.predict(
                candidates, rows, seen=self.train.features.take(self.cross_fitter.seen)
            )
            crossed = self.cross_scores(list(predicted))
            shares = {c: self._approvals(crossed[c], predicted[c]) for c in crossed}
            if follows_baseline and baseline in shares:
                rate = shares[baseline].own_rate(rate)
            rules = {each: shares[each].rule(rate) for each in matched if each in shares}
        finals = {}
        to_calibrate = self.cross_scores(list(predicted)) if self.calibrates else {}
        for candidate, prediction in predicted.items():
            assert prediction.model is not None
            rule = rules.get(candidate, prediction.model.rule)
            final = replace(prediction.model, candidate=candidate, rule=rule, train=self.train)
            if candidate in to_calibrate:
                final = self._calibrated(final, to_calibrate[candidate])
            finals[candidate] = final, prediction
        return finals

    def _calibrated(self, final: FittedModel, crossed: CrossScores) -> FittedModel:
        rows = self.train.take(self.cross_fitter.tested)
        calibrated = replace(
            final, calibration=Sigmoid.fitted(crossed.unseen, final.score_kind, rows)
        )
        if final.rule.cutoff is None or calibrated.cutoff is None:
            return calibrated
        # Where the sigmoid is flat to the last digit, it would turn approvals into refusals.
        return calibrated if abs(calibrated.cutoff - 0.5) < 0.5 - _FLAT else final

    def _for_each(
        self, work: Callable[[Candidate], _T], candidates: Sequence[Candidate], needed: int
    ) -> dict[Candidate, _T]:
        def attempt(candidate: Candidate) -> _T | None:
            try:
                return work(candidate)
            except LearnerError:
                if candidate in candidates[:needed]:
                    raise
                return None

        different = list(dict.fromkeys(candidates))
        found = zip(different, self.threads.map(attempt, different), strict=True)
        return {candidate: value for candidate, value in found if value is not None}

    def _approvals(self, crossed: CrossScores, final: Prediction) -> "_Approvals":
        assert final.seen_scores is not None
        assert final.model is not None
        fitter, weights = self.cross_fitter, self.train.row_weights
        return _Approvals(
            crossed,
            final.seen_scores[fitter.seen_places],
            weights[fitter.tested],
            weights[fitter.seen[fitter.seen_places]],
            final.model.rule.cutoff,
        )


@dataclass(frozen=True)
class _Approvals:
    """The share of new rows that a final model would approve, at any cut-off.

    Out-of-fold scores come from other models, whose ties lie elsewhere. The final model's own
    scores of its training rows have the right ties, but it may flatter those rows. So they are
    corrected by how differently the folds' models score the rows that they saw and did not see.
    """

    crossed: CrossScores
    own_scores: Floats
    unseen_weights: Floats
    seen_weights: Floats
    own_cutoff: float | None

    def rule(self, rate: float) -> DecisionRule:
        """The cut-off of the out-of-fold scores, unless another is clearly nearer to the rate."""
        best = DecisionRule.nearest(rate, *self._signed)
        usual = DecisionRule.nearest(rate, self.crossed.unseen, self.unseen_weights).cutoff
        assert usual is not None
        reached = self._share(usual)
        if best.is_held_off_by_ties or abs(reached - rate) > self._leeway(rate):
            return best
        return DecisionRule(usual, rate)

    def own_rate(self, expected: float) -> float:
        """The share at the model's own cut-off, if that is clearly not the one expected."""
        reached = expected if self.own_cutoff is None else self._share(self.own_cutoff)
        return reached if abs(reached - expected) > self._leeway(expected) else expected

    @cached_property
    def _signed(self) -> tuple[Floats, Floats]:
        """Scores, and weights that add up to 1."""
        unseen = self.unseen_weights / self.unseen_weights.sum()
        seen = self.seen_weights / (self.seen_weights.sum() or 1)
        scores = np.concatenate([self.crossed.unseen, self.own_scores, self.crossed.seen])
        return scores, np.concatenate([unseen, seen, -seen])

    def _share(self, cutoff: float) -> float:
        scores, weights = self._signed
        return float(weights[scores > cutoff].sum().clip(0, 1))

    def _leeway(self, rate: float) -> float:
        return _LEEWAY + float(np.sqrt(rate * (1 - rate) / len(self.unseen_weights)))
