"""The final models: candidates fitted on all the training rows, each with its cut-off."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import TypeVar

import numpy as np

from fairsift._data.problem import Problem
from fairsift._data.splits import inner_folds
from fairsift._io.table.columns import Table
from fairsift._models.calibration import Sigmoid
from fairsift._models.candidate import KEPT, Candidate
from fairsift._models.cross_validation import CrossValidator, OutOfFold
from fairsift._models.fitted_model import FittedModel, Prediction
from fairsift._models.learner import Fold, Learner, LearnerError, blaming_the_learner
from fairsift._models.levers import as_fitted
from fairsift._models.volume import Volume
from fairsift._parallel.threads import release_free_memory

# With this many rows, the scores of one fold place a cut-off well enough.
_ENOUGH_FOR_ONE_FOLD = 15_000
# This many rows fix the ratio of two models' totals to well within 1%.
_ROWS_FOR_A_TOTAL = 100_000
# A probability within this of 0 or 1 lies where a sigmoid is flat to the last digit.
_FLAT = 1e-9
_T = TypeVar("_T")


@dataclass(frozen=True, eq=False)
class Trainer:
    """Fits final models on all of `train`, keeps them, and scores the rows of `test` with them.

    `searched` holds the fits that a search kept, of the same rows and the same learner. If it
    `calibrates`, each final model gets a sigmoid from its out-of-fold scores. With None, only a
    model whose probabilities a lever has bent gets one.
    """

    train: Problem
    test: Table
    learner: Learner
    seed: int
    n_folds: int
    threads: Executor
    searched: CrossValidator | None = None
    calibrates: bool | None = None

    def predict(
        self, candidates: Sequence[Candidate], needed: int = 1
    ) -> dict[Candidate, Prediction]:
        """Score the test rows. The first `needed` candidates must work, and others may fail."""
        fold = self._fold

        def predict(candidate: Candidate) -> Prediction:
            with blaming_the_learner(candidate):
                return fold.predict(candidate)

        return self._for_each(predict, candidates, needed)

    @cached_property
    def cross_validator(self) -> CrossValidator:
        if self.searched is not None:
            return self.searched
        splits = inner_folds(self.train, self.n_folds, self.seed)
        splits = splits[:1] if self.train.n_rows >= _ENOUGH_FOR_ONE_FOLD else splits
        return CrossValidator(self.train, self.learner, splits, [self.seed] * len(splits), KEPT)

    def out_of_fold(self, candidates: Sequence[Candidate]) -> dict[Candidate, OutOfFold]:
        """Return the out-of-fold scores of the candidates that can be fitted on every fold."""
        return self._for_each(self.cross_validator.scores, candidates, needed=0)

    @cached_property
    def _fold(self) -> Fold:
        seen = self.train.features.take(self.cross_validator.seen)
        learner = self.learner.for_delivery()
        return learner.prepare(self.train.with_outcome(), self.test, self.seed, KEPT, seen)

    def final_models(
        self,
        candidates: Sequence[Candidate],
        rate: float | None,
        follows_baseline: bool,
    ) -> dict[Candidate, tuple[FittedModel, Prediction]]:
        """Return each model and its prediction. With a `rate`, it approves about that share.

        If the rate `follows_baseline`, it is what the search saw the baseline approve. The baseline
        then keeps its own cut-off, and the others approve as many as it does.
        """
        baseline = Candidate(self.train.baseline_columns)
        matched = [each for each in candidates if not (follows_baseline and each == baseline)]
        if rate is None or not matched:
            predicted = self.predict(candidates)
            rules, volumes = {}, {}
        else:
            candidates = [*candidates, baseline] if follows_baseline else candidates
            predicted = self.predict(candidates)
            crossed = self.out_of_fold(list(predicted))

            def volume_of(each: Candidate) -> Volume:
                return _volume(each, predicted[each], self.cross_validator, self.train)

            volumes = self._for_each(volume_of, list(crossed), needed=0)
            if follows_baseline and baseline in volumes:
                own = predicted[baseline].model
                assert own is not None
                if own.rule.cutoff is not None:
                    rate = volumes[baseline].share_above(own.rule.cutoff)
            rules = {each: volumes[each].rule(rate) for each in matched if each in volumes}
        finals = {}
        to_calibrate = self.out_of_fold(
            [c for c in predicted if self._needs_sigmoid(c, predicted[c])]
        )
        for candidate, prediction in predicted.items():
            assert prediction.model is not None
            rule = rules.get(candidate, prediction.model.rule)
            volume = self._volume_source(candidate, prediction, volumes.get(candidate))
            final = replace(prediction.model, candidate=candidate, rule=rule, train=self.train)
            final = replace(final, volume=volume)
            if candidate in to_calibrate:
                final = self._calibrated(final, to_calibrate[candidate])
            finals[candidate] = final, prediction
        self._fold.release()
        self.cross_validator.release()
        return finals

    def final_regressors(self, candidates: Sequence[Candidate]) -> dict[Candidate, FittedModel]:
        """Return the models of amounts, each with the baseline's total on the training rows.

        The first candidate and the baseline must work.
        """
        baseline, train = Candidate(self.train.baseline_columns), self.train
        predicted = self.predict([baseline, *candidates], needed=2)
        rows = train.take(np.random.default_rng(0).permutation(train.n_rows)[:_ROWS_FOR_A_TOTAL])
        models = {
            candidate: replace(found.model, candidate=candidate, train=train)
            for candidate, found in predicted.items()
            if found.model
        }

        def mean_of(model: FittedModel) -> float:
            return float(np.average(model.predict(rows.features).scores, weights=rows.weights))

        def levelled(candidate: Candidate) -> FittedModel:
            model = models[candidate]
            with blaming_the_learner(candidate):
                return (
                    model if candidate == baseline else model.with_mean_moved(mean_of(model), usual)
                )

        usual = mean_of(models[baseline])
        return self._for_each(levelled, list(models), needed=2)

    def _volume_source(
        self, candidate: Candidate, prediction: Prediction, known: Volume | None
    ) -> Callable[[], Volume]:
        """Return a function for a model's volume. Unless that is `known`, it may fit the folds."""
        if known is not None:
            return lambda: known
        return cache(partial(_volume, candidate, prediction, self.cross_validator, self.train))

    def _needs_sigmoid(self, candidate: Candidate, prediction: Prediction) -> bool:
        if self.calibrates is not None:
            return self.calibrates
        assert prediction.model is not None
        is_bent = bool(candidate.weights) or candidate != as_fitted(candidate)
        return is_bent and prediction.model.score_kind == "probability"

    def _calibrated(self, final: FittedModel, crossed: OutOfFold) -> FittedModel:
        rows = self.train.take(self.cross_validator.tested)
        calibrated = replace(
            final, calibration=Sigmoid.fitted(crossed.scores, final.score_kind, rows)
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
        values = {candidate: value for candidate, value in found if value is not None}
        release_free_memory()
        return values


def _volume(
    candidate: Candidate, prediction: Prediction, validator: CrossValidator, train: Problem
) -> Volume:
    with blaming_the_learner(candidate):
        return Volume.of(prediction, validator.scores(candidate), validator, train)
