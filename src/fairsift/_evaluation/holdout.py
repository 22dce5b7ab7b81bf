"""Candidates trained on the search's rows, and tried on rows that the search never saw."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from fairsift._arrays import Floats
from fairsift._config.settings import Goal
from fairsift._data.problem import Problem
from fairsift._data.seeds import Purpose, Stream, generator
from fairsift._documents.figures import FixedGap, Summary
from fairsift._errors import Notice
from fairsift._metrics.decisions import DecisionRule
from fairsift._metrics.measures import Measures, undefined_measures
from fairsift._models.candidate import Candidate
from fairsift._models.drop_in import as_drop_in
from fairsift._models.fitted_model import FittedModel
from fairsift._models.trainer import Trainer
from fairsift._search.result import SearchResult
from fairsift._stats.comparison import Predictions, summarise
from fairsift._stats.matched import OutOfFoldBaseline
from fairsift._stats.resampling import Resampler
from fairsift._verdict.judge import ScoredModel
from fairsift._verdict.rule import JudgedRows, fix_gap

# The stream of random numbers that fixes the gap, apart from that of the figures.
FIXING = 1
_AT_EQUAL_RATES = (
    "So the verdict and its figures are at equal approval rates, with tied rows counted in part."
)


class HeldOutModel(NamedTuple):
    """One model on the held-out rows. The model in use, known by its scores, has no `final`.

    `decisions` follow the `rule` that was fixed for it, and `own_decisions` the learner's cut-off.
    `probabilities` are those that a user gets from the model, if it gives any.
    """

    scores: Floats
    decisions: Floats
    own_decisions: Floats
    rule: DecisionRule
    final: FittedModel | None = None
    probabilities: Floats | None = None

    @property
    def scored(self) -> ScoredModel:
        is_tied = self.rule.is_held_off_by_ties
        return ScoredModel(
            self.scores, self.decisions, self.probabilities, self.own_decisions, is_tied
        )


class HeldOutModels(NamedTuple):
    """The models that a verdict compares. `all_features` is None where that is the baseline."""

    selected: HeldOutModel
    baseline: HeldOutModel
    all_features: HeldOutModel | None = None

    @property
    def present(self) -> list[HeldOutModel]:
        return [each for each in self if each is not None]

    @property
    def scored(self) -> list[ScoredModel]:
        return [each.scored for each in self.present]

    @property
    def are_tied(self) -> bool:
        return self.selected.rule.is_held_off_by_ties or self.baseline.rule.is_held_off_by_ties

    def stacked(self, part: str) -> Floats:
        """Return one array of each model, as (model, seed, row)."""
        return np.array([[getattr(each, part)] for each in self.present], np.float64)


@dataclass(frozen=True, eq=False)
class Holdout:
    """A run's held-out rows, and the trainer that fits models on its training rows."""

    trainer: Trainer
    test: Problem
    goal: Goal

    @property
    def train(self) -> Problem:
        return self.trainer.train

    def on(self, train: Problem, test: Problem) -> Self:
        trainer = replace(self.trainer, train=train, test=test.features, searched=None)
        return replace(self, trainer=trainer, test=test)

    def rng(self, purpose: Purpose, *path: int) -> np.random.Generator:
        return generator(self.trainer.seed, Stream.FINAL_LEARNER, purpose, *path)

    def measures(self) -> Measures:
        scale = self.goal.scale_neighbours
        return Measures(self.test, scale_neighbours=scale, seed=self.trainer.seed)

    def held_out_models(
        self, found: SearchResult, others: Sequence[Candidate] = ()
    ) -> tuple[SearchResult, HeldOutModels, dict[Candidate, HeldOutModel]]:
        """Return the search with an answer that can be delivered, its models, and all the fits."""
        everything, incumbent = Candidate(self.train.features.names), self._incumbent()
        fitted = self.fitted([found.best, found.baseline, everything, *others], found.rate)
        if found.baseline not in fitted:
            # This raises the learner's error.
            self.trainer.predict([found.baseline])

        def rules_of(candidates: Sequence[Candidate]) -> dict[Candidate, DecisionRule]:
            if lacking := [each for each in candidates if each not in fitted]:
                fitted.update(self.fitted([found.baseline, *lacking], found.rate) | fitted)
            return {candidate: each.rule for candidate, each in fitted.items()}

        found = found.within_volume(rules_of, rules_of(()), self.train.n_rows)
        models = HeldOutModels(fitted[found.best], incumbent or fitted[found.baseline])
        if incumbent or everything != found.baseline:
            models = models._replace(all_features=fitted.get(everything, models.baseline))
        return found, models, fitted

    def fitted(
        self, candidates: Sequence[Candidate], rate: float | None
    ) -> dict[Candidate, HeldOutModel]:
        is_requested = self.goal.approval_rate is not None
        follows_baseline = not is_requested and self.train.incumbent is None
        finals = self.trainer.final_models(candidates, rate, follows_baseline)
        fitted = {}
        for candidate, (final, found) in finals.items():
            if self.trainer.learner.is_frozen:
                final = as_drop_in(final, finals[Candidate(self.train.baseline_columns)][0])
                found = final.predict(self.test.features)
            decisions = final.rule.decide(found.scores, own=found.decisions).astype(np.float64)
            own = found.decisions.astype(np.float64) if is_requested else decisions
            fitted[candidate] = HeldOutModel(
                found.scores, decisions, own, final.rule, final, final.probabilities(found.scores)
            )
        return self._with_largest_changes(fitted)

    def _with_largest_changes(
        self, models: dict[Candidate, HeldOutModel]
    ) -> dict[Candidate, HeldOutModel]:
        """Record how far each retuned model moves a held-out score from the one before retuning."""
        for candidate, model in models.items():
            if candidate.retune and model.final:
                plain = replace(candidate, retune=None)
                given = model.scores if model.probabilities is None else model.probabilities
                moves = np.abs(given - self.trainer.predict([plain])[plain].scores)
                final = replace(model.final, largest_change=float(moves.max()))
                models[candidate] = model._replace(final=final)
        return models

    def out_of_fold(self, baseline: HeldOutModel) -> OutOfFoldBaseline | None:
        """Return the baseline's out-of-fold scores. A model that is known by scores has none."""
        if baseline.final is None:
            return None
        for scores in self.trainer.out_of_fold([baseline.final.candidate]).values():
            return OutOfFoldBaseline(
                self.train.take(self.trainer.cross_validator.tested), scores.scores
            )
        return None

    def fixed_gap(self, found: SearchResult) -> FixedGap | None:
        """Choose the gap that the verdict will test, on the training rows alone."""
        incumbent, tested = self.train.incumbent, self.trainer.cross_validator.tested
        wanted = [found.best] if incumbent else [found.best, found.baseline]
        crossed = self.trainer.out_of_fold(wanted)
        if not all(each in crossed for each in wanted):
            return None
        rows = self.train.take(tested)
        if rows.incumbent:
            scores, decisions = rows.incumbent.scores, rows.incumbent.decisions
        else:
            scores, decisions = crossed[found.baseline].scores, crossed[found.baseline].decisions
        rate = self.goal.approval_rate
        if rate is None:
            assert decisions is not None
            rate = float(np.average(decisions, weights=rows.weights))
        both = np.array([crossed[found.best].scores, scores])
        training = JudgedRows(rows, both, self.rng(Purpose.COMPARISON, FIXING))
        return fix_gap(training, rate, self.goal, self.test.n_rows)

    def summaries(
        self, alternatives: Sequence[HeldOutModel], baseline: HeldOutModel
    ) -> Iterator[Summary]:
        """Compare each alternative with the baseline, with simultaneous intervals."""
        if not alternatives:
            return
        rng = self.rng(Purpose.COMPARISON)
        resampler = Resampler(self.test, 1, rng, alternatives=len(alternatives))
        usual = float(np.average(baseline.decisions, weights=self.test.weights))
        for each in alternatives:
            pair = HeldOutModels(each, baseline)
            predictions = Predictions(pair.stacked("scores"), pair.stacked("decisions"))
            if pair.are_tied:
                predictions = predictions.at_rate(
                    self.goal.approval_rate or usual, self.test.weights
                )
            yield summarise(self.test, predictions, resampler)

    def notices(self, models: HeldOutModels) -> Iterator[Notice]:
        if models.selected is not models.baseline:
            yield from models.selected.rule.tie_notices("the alternative", _AT_EQUAL_RATES)
        yield from models.baseline.rule.tie_notices("the baseline", _AT_EQUAL_RATES)
        for notice in undefined_measures(self.test):
            yield replace(notice, message=f"On the held-out rows: {notice.message}")

    def _incumbent(self) -> HeldOutModel | None:
        """Return the model in use, if its scores were given."""
        seen, unseen = self.train.incumbent, self.test.incumbent
        if seen is None or unseen is None:
            return None
        rule = DecisionRule()
        if unseen.decisions is None and self.goal.approval_rate:
            rule = DecisionRule.nearest(self.goal.approval_rate, seen.scores, self.train.weights)
        decisions = rule.decide(unseen.scores, own=unseen.decisions).astype(np.float64)
        return HeldOutModel(unseen.scores, decisions, decisions, rule, None, unseen.probabilities)
