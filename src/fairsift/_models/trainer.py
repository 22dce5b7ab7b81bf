"""Candidates fitted on the training rows, with the rule by which each decides."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fairsift._arrays import Floats, Ints
from fairsift._data.problem import Problem
from fairsift._data.splits import Split, inner_folds
from fairsift._io.table.columns import Table
from fairsift._metrics.decisions import DecisionRule
from fairsift._models.candidate import Candidate
from fairsift._models.learner import (
    FinalModel,
    Learner,
    LearnerError,
    Prediction,
    blaming_the_learner,
)

# With this many rows, the scores of one fold place a cut-off well enough.
_ENOUGH_FOR_ONE_FOLD = 15_000
_MOST_SEEN_ROWS = 5_000
# A cut-off may miss its rate by this much, beyond a standard error, before it is moved.
_LEEWAY = 0.01


class CrossScores(NamedTuple):
    """A candidate's scores, fold after fold: of the test rows, and of some of the training rows."""

    unseen: Floats
    seen: Floats


@dataclass(frozen=True, eq=False)
class Trainer:
    train: Problem
    learner: Learner
    seed: int
    n_folds: int
    threads: Executor
    _crossed: dict[Candidate, CrossScores | None] = field(default_factory=dict, init=False)

    def predict(
        self,
        candidates: Sequence[Candidate],
        rows: Table,
        seed: int | None = None,
        *,
        needed: int = 1,
        seen: Table | None = None,
    ) -> dict[Candidate, Prediction]:
        """The first `needed` must work. Any other on which the learner fails is left out."""
        seed = self.seed if seed is None else seed
        learner = self.learner if seed == self.seed else self.learner.reseeded()
        fold = learner.prepare(self.train.with_outcome(), rows, seed, seen=seen)

        def predict(candidate: Candidate) -> Prediction | None:
            try:
                with blaming_the_learner(candidate):
                    return fold.predict(candidate)
            except LearnerError:
                if candidate in candidates[:needed]:
                    raise
                return None

        different = list(dict.fromkeys(candidates))
        found = zip(different, self.threads.map(predict, different), strict=True)
        return {candidate: prediction for candidate, prediction in found if prediction}

    @cached_property
    def tested_rows(self) -> Ints:
        """The training rows that get a score from a model that was fitted on others."""
        return np.concatenate([split.test for split in self._splits])

    def cross_scores(self, candidates: Sequence[Candidate]) -> dict[Candidate, CrossScores]:
        """Of those on which the learner works in every fold."""
        new = [each for each in candidates if each not in self._crossed]
        by_fold = [
            replace(self, train=self.train.take(split.train)).predict(
                new, self.train.features.take(split.test), needed=0, seen=self._seen_in(split)
            )
            for split in self._splits
            if new
        ]
        for candidate in new:
            found = [fold[candidate] for fold in by_fold if candidate in fold]
            self._crossed[candidate] = _joined(found) if len(found) == len(by_fold) else None
        return {each: scores for each in candidates if (scores := self._crossed[each])}

    def final_models(
        self,
        candidates: Sequence[Candidate],
        rows: Table,
        rate: float | None,
        follows_baseline: bool,
    ) -> dict[Candidate, tuple[FinalModel, Prediction]]:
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
            predicted = self.predict(candidates, rows, seen=self.train.features.take(self._seen))
            crossed = self.cross_scores(list(predicted))
            shares = {c: self._approvals(crossed[c], predicted[c]) for c in crossed}
            if follows_baseline and baseline in shares:
                rate = shares[baseline].own_rate(rate)
            rules = {each: shares[each].rule(rate) for each in matched if each in shares}
        finals = {}
        for candidate, prediction in predicted.items():
            assert prediction.model is not None
            rule = rules.get(candidate, DecisionRule(prediction.model.cutoff))
            finals[candidate] = (
                FinalModel(candidate, prediction.model, rule, self.train),
                prediction,
            )
        return finals

    @cached_property
    def _splits(self) -> tuple[Split, ...]:
        splits = inner_folds(self.train, self.n_folds, self.seed)
        return splits[:1] if self.train.n_rows >= _ENOUGH_FOR_ONE_FOLD else splits

    @cached_property
    def _seen(self) -> Ints:
        return np.sort(np.random.default_rng(0).permutation(self.train.n_rows)[:_MOST_SEEN_ROWS])

    def _seen_in(self, split: Split) -> Table:
        return self.train.features.take(self._seen[np.isin(self._seen, split.train)])

    def _approvals(self, crossed: CrossScores, final: Prediction) -> "_Approvals":
        assert final.seen_scores is not None
        assert final.model is not None
        places = np.concatenate(
            [np.flatnonzero(np.isin(self._seen, s.train)) for s in self._splits]
        )
        weights = self.train.row_weights
        return _Approvals(
            crossed,
            final.seen_scores[places],
            weights[self.tested_rows],
            weights[self._seen[places]],
            final.model.cutoff,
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


def _joined(by_fold: Sequence[Prediction]) -> CrossScores:
    seen = [each.seen_scores for each in by_fold if each.seen_scores is not None]
    return CrossScores(np.concatenate([each.scores for each in by_fold]), np.concatenate(seen))
