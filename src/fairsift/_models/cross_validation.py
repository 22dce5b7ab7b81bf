"""Cross-validation: scores for rows from models that were fitted on other rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fairsift._arrays import Bools, Floats, Ints
from fairsift._data.fingerprint import digest, table_digest
from fairsift._data.problem import Problem
from fairsift._data.splits import Split
from fairsift._models.candidate import Budget, Candidate
from fairsift._models.learner import Fold, Learner, blaming_the_learner
from fairsift._models.levers import as_fitted
from fairsift._models.memo import Memo
from fairsift._models.shared_scores import SharedScores

# A share of the training rows, within these limits, shows well enough how differently a model
# scores the rows that it saw.
_SEEN_SHARE, _FEWEST_SEEN_ROWS, _MOST_SEEN_ROWS = 0.05, 2_000, 20_000


class OutOfFold(NamedTuple):
    """The test rows' scores, and their decisions at each model's own cut-off, fold after fold.

    If the fits are kept, `seen` has each model's scores for some of its own training rows.
    """

    scores: Floats
    decisions: Bools
    seen: Floats


@dataclass(eq=False)
class CrossValidator:
    """Fits candidates on each of the `splits`, with its seed in `seeds`. Any thread may call it.

    If the budget is `kept`, it keeps the fits and the scores, for later candidates and for the
    evidence. Otherwise it keeps nothing, except what it adds to the `shared` scores of a study.
    """

    problem: Problem
    learner: Learner
    splits: Sequence[Split]
    seeds: Sequence[int]
    budget: Budget
    shared: SharedScores | None = None

    def __post_init__(self) -> None:
        self._folds, self._kept = Memo[int, Fold](), Memo[Candidate, OutOfFold]()

    @cached_property
    def tested(self) -> Ints:
        """The folds' test rows, one fold after another."""
        return np.concatenate([split.test for split in self.splits])

    @cached_property
    def seen(self) -> Ints:
        """A sample of the rows. Each kept model also scores those that it was fitted on."""
        n_rows = self.problem.n_rows
        size = min(max(_FEWEST_SEEN_ROWS, int(_SEEN_SHARE * n_rows)), _MOST_SEEN_ROWS)
        return np.sort(np.random.default_rng(0).permutation(n_rows)[:size])

    @cached_property
    def seen_places(self) -> Ints:
        """The position in `seen` of each of a candidate's `OutOfFold.seen` scores."""
        return np.concatenate([self._seen_in(split) for split in self.splits])

    def fold(self, number: int) -> Fold:
        def prepared() -> Fold:
            split, features = self.splits[number], self.problem.features
            train, test = self.problem.take(split.train), features.take(split.test)
            seen = features.take(self.seen[self._seen_in(split)]) if self.budget.kept else None
            return self.learner.prepare(train, test, self.seeds[number], self.budget, seen)

        return self._folds.get(number, prepared)

    def scores(self, candidate: Candidate) -> OutOfFold:
        if self.budget.kept:
            if self.shared and candidate == as_fitted(candidate) and candidate not in self._kept:
                self.shared.count_fits(len(self.splits))
            return self._kept.get(candidate, lambda: self._predicted(candidate))
        if self.shared is None:
            return self._predicted(candidate)

        def packed() -> bytes:
            return np.array(self._predicted(candidate)[:2], np.float64).tobytes()

        scores, decisions = np.frombuffer(self._share("scores", candidate, packed)).reshape(2, -1)
        return OutOfFold(scores, decisions > 0, np.empty(0))

    def decisions(self, candidate: Candidate) -> Bools:
        """Return only the decisions, which our forest finds sooner than the scores."""

        def decided() -> Bools:
            folds = self._all_folds()
            with blaming_the_learner(candidate):
                return np.concatenate([fold.decisions(candidate) for fold in folds])

        if self.shared is None:
            return decided()
        packed = self._share("decisions", candidate, lambda: np.packbits(decided()).tobytes())
        return np.unpackbits(np.frombuffer(packed, np.uint8), count=len(self.tested)).view(bool)

    def release(self) -> None:
        """Free what the folds can work out again without a fit."""
        for fold in self._folds.values():
            fold.release()

    def _predicted(self, candidate: Candidate) -> OutOfFold:
        folds = self._all_folds()
        with blaming_the_learner(candidate):
            found = [fold.predict(candidate, with_model=False) for fold in folds]
        seen = [each.seen_scores for each in found if each.seen_scores is not None]
        return OutOfFold(
            np.concatenate([each.scores for each in found]),
            np.concatenate([each.decisions for each in found]),
            np.concatenate([np.empty(0), *seen]),
        )

    def _all_folds(self) -> list[Fold]:
        return [self.fold(number) for number in range(len(self.splits))]

    def _seen_in(self, split: Split) -> Ints:
        return np.flatnonzero(np.isin(self.seen, split.train))

    def _share(self, kind: str, candidate: Candidate, fit: Callable[[], bytes]) -> bytes:
        assert self.shared is not None
        return self.shared.get((self._digest, kind, candidate), fit, len(self.splits))

    @cached_property
    def _digest(self) -> str:
        """A digest of all that decides a candidate's scores."""
        problem, size = self.problem, (self.budget.trees, self.budget.draws)
        rows = [table_digest(problem.features), problem.kinds, problem.weights]
        folds = [part for split in self.splits for part in split]
        return digest([self.learner.identity, *self.seeds, *size, *rows, *folds])
