"""Candidates trained on the search's rows, and tried on rows that the search never saw."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from fairsift._arrays import Floats
from fairsift._checks.association import sample_rows
from fairsift._config.settings import Goal
from fairsift._data.problem import Problem
from fairsift._data.seeds import Purpose, Stream, generator
from fairsift._documents.figures import Comparisons, FixedGap, Summary
from fairsift._errors import Notice
from fairsift._metrics.decisions import DecisionRule
from fairsift._metrics.measures import Measures, undefined_measures
from fairsift._models.candidate import FULL, Budget, Candidate
from fairsift._models.fitted_model import FittedModel
from fairsift._models.trainer import Trainer
from fairsift._search.result import SearchResult
from fairsift._stats.calibration import calibration
from fairsift._stats.comparison import BaselineElsewhere, Predictions, compare_all, summarise
from fairsift._stats.resampling import Resampler
from fairsift._verdict.rule import JudgedRows, fix_gap

MOST_SEEDS, FEWEST_SEEDS = 8, 2
MOST_SAMPLED_ROWS = 15_000
# Many rows average a seed's noise away themselves, so seeds times rows is held to about this.
_SEEDS_TIMES_ROWS = 100_000
# The verdict's own streams of random numbers, apart from those of the figures.
_FIXING, _TESTING = 1, 2
_AT_EQUAL_RATES = (
    "So the verdict and its figures are at equal approval rates, with tied rows counted in part."
)


class Contender(NamedTuple):
    """One model on the held-out rows. The model in use, known by its scores, has no `final`.

    `decisions` follow the `rule` that was fixed for it, and `own_decisions` the learner's cut-off.
    """

    scores: Floats
    decisions: Floats
    own_decisions: Floats
    rule: DecisionRule
    final: FittedModel | None = None

    @property
    def probabilities(self) -> Floats | None:
        """Those that a user gets from the model, if it gives any."""
        return self.final.probabilities(self.scores) if self.final else None


class Contenders(NamedTuple):
    """`all_features` is None where that is the baseline."""

    selected: Contender
    baseline: Contender
    all_features: Contender | None = None

    @property
    def present(self) -> list[Contender]:
        return [each for each in self if each is not None]

    @property
    def are_tied(self) -> bool:
        return self.selected.rule.is_held_off_by_ties or self.baseline.rule.is_held_off_by_ties

    def stacked(self, part: str) -> Floats:
        """One of a contender's arrays, as (model, seed, row)."""
        return np.array([[getattr(each, part)] for each in self.present], np.float64)


@dataclass(frozen=True, eq=False)
class Holdout:
    """If the learner `is_steady`, its seed is known to make no difference."""

    trainer: Trainer
    test: Problem
    goal: Goal
    is_sample: bool = False
    is_steady: bool = False

    @property
    def train(self) -> Problem:
        return self.trainer.train

    def on(self, train: Problem, test: Problem) -> Self:
        return replace(self, trainer=replace(self.trainer, train=train, searched=None), test=test)

    def sampled(self) -> Self:
        """On a part of the rows, if there are many. That is enough for one seed to do."""
        if self.train.n_rows <= MOST_SAMPLED_ROWS:
            return self
        train = self.train.take(np.sort(sample_rows(self.train.n_rows, MOST_SAMPLED_ROWS)))
        test = self.test.take(np.sort(sample_rows(self.test.n_rows, 2 * MOST_SAMPLED_ROWS)))
        return replace(self.on(train, test), is_sample=True)

    def rng(self, purpose: Purpose, *path: int) -> np.random.Generator:
        return generator(self.trainer.seed, Stream.FINAL_LEARNER, purpose, *path)

    def seeds(self, count: int) -> list[int]:
        """The first is that of the model that is handed over."""
        others = (int(self.rng(Purpose.MODELS, k).integers(2**31)) for k in range(1, count))
        return [self.trainer.seed, *others]

    def measures(self) -> Measures:
        scale = self.goal.scale_neighbours
        return Measures(self.test, scale_neighbours=scale, seed=self.trainer.seed)

    def over_seeds(
        self, candidates: Sequence[Candidate], rate: float | None, budget: Budget = FULL
    ) -> dict[Candidate, Predictions]:
        """For evidence on which no verdict rests. Each is a single model, with a few seeds."""
        predict = partial(self.trainer.predict, candidates, self.test.features, budget=budget)
        by_seed = [predict()]
        for seed in self.seeds(1 if self.is_sample else FEWEST_SEEDS)[1:]:
            by_seed.append(by_seed[0] if self.is_steady else predict(seed))
        predictions = {}
        for candidate in candidates:
            if all(candidate in each for each in by_seed):
                scores = np.array([[each[candidate].scores for each in by_seed]])
                decisions = np.array([[each[candidate].decisions for each in by_seed]], np.float64)
                predictions[candidate] = Predictions(scores, decisions).at_rate(
                    rate, self.test.weights
                )
        return predictions

    def contenders(
        self, found: SearchResult, others: Sequence[Candidate] = ()
    ) -> tuple[Contenders, dict[Candidate, Contender]]:
        """The models to compare; and by candidate, those and the `others`."""
        everything, incumbent = Candidate(self.train.features.names), self._incumbent()
        fitted = self.fitted([found.best, found.baseline, everything, *others], found.rate)
        if found.baseline not in fitted:
            self.trainer.predict(
                [found.baseline], self.test.features
            )  # Raises the learner's error.
        models = Contenders(fitted[found.best], incumbent or fitted[found.baseline])
        if incumbent or everything != found.baseline:
            models = models._replace(all_features=fitted.get(everything, models.baseline))
        return models, fitted

    def fitted(
        self, candidates: Sequence[Candidate], rate: float | None
    ) -> dict[Candidate, Contender]:
        is_requested = self.goal.approval_rate is not None
        follows_baseline = not is_requested and self.train.incumbent is None
        finals = self.trainer.final_models(candidates, self.test.features, rate, follows_baseline)
        contenders = {}
        for candidate, (final, found) in finals.items():
            decisions = final.rule.decide(found.scores, own=found.decisions).astype(np.float64)
            own = found.decisions.astype(np.float64) if is_requested else decisions
            contenders[candidate] = Contender(found.scores, decisions, own, final.rule, final)
        return contenders

    def reseeded(self, models: Contenders, most: int = MOST_SEEDS) -> Floats | None:
        """Both models' scores under several seeds, or None if the seed makes no difference."""
        pair = models.selected, models.baseline
        candidates = [each.final.candidate for each in pair if each.final]
        count = min(max(_SEEDS_TIMES_ROWS // self.train.n_rows, FEWEST_SEEDS), most)
        by_seed = [[each.scores for each in pair]]
        for seed in self.seeds(count)[1:]:
            found = self.trainer.predict(candidates, self.test.features, seed, needed=0)
            again = [found.get(each.final.candidate, each) if each.final else each for each in pair]
            by_seed.append([each.scores for each in again])
            if np.allclose(by_seed[0], by_seed[-1], rtol=0, atol=1e-9):
                return None
        return np.stack(by_seed, axis=1)

    def baseline_elsewhere(self, baseline: Contender) -> BaselineElsewhere | None:
        """None for the model in use, which may have been fitted on the training rows."""
        if baseline.final is None:
            return None
        for scores in self.trainer.cross_scores([baseline.final.candidate]).values():
            return BaselineElsewhere(
                self.train.take(self.trainer.cross_fitter.tested), scores.unseen
            )
        return None

    def fixed_gap(self, found: SearchResult) -> FixedGap | None:
        """From the training rows' out-of-fold scores, or the scores of the model in use."""
        incumbent, tested = self.train.incumbent, self.trainer.cross_fitter.tested
        wanted = [found.best] if incumbent else [found.best, found.baseline]
        crossed = self.trainer.cross_scores(wanted)
        if not all(each in crossed for each in wanted):
            return None
        rows = self.train.take(tested)
        if rows.incumbent:
            scores, decisions = rows.incumbent.scores, rows.incumbent.decisions
        else:
            scores, decisions = crossed[found.baseline].unseen, crossed[found.baseline].decisions
        rate = self.goal.approval_rate
        if rate is None:
            assert decisions is not None
            rate = float(np.average(decisions, weights=rows.weights))
        both = np.array([crossed[found.best].unseen, scores])
        training = JudgedRows(rows, both, self.rng(Purpose.COMPARISON, _FIXING))
        return fix_gap(training, rate, self.goal, self.test.n_rows)

    def judged_rows(
        self,
        models: Contenders,
        gap: FixedGap | None = None,
        earlier: BaselineElsewhere | None = None,
    ) -> JudgedRows:
        scores, rng = models.stacked("scores")[:2, 0], self.rng(Purpose.COMPARISON, _TESTING)
        return JudgedRows(self.test, scores, rng, gap, earlier)

    def compare(
        self,
        models: Contenders,
        measures: Measures,
        reseeded: Floats | None = None,
        earlier: BaselineElsewhere | None = None,
    ) -> Comparisons:
        scores, rate = models.stacked("scores"), self.goal.approval_rate
        rng = self.rng(Purpose.COMPARISON)
        compared = compare_all(
            self.test,
            Predictions(scores, models.stacked("own_decisions")),
            measures.neighbours,
            rng,
            rate,
            fixed=None if rate is None else models.stacked("decisions"),
            reseeded=reseeded,
            earlier=earlier,
            tied=models.are_tied,
        )
        delivered = models.selected.probabilities
        if delivered is None:
            return compared
        chances = [delivered]
        if _gives_probabilities(models.baseline):
            chances.append(models.baseline.scores)
        resampler = Resampler(self.test, 1, rng)
        found = calibration(self.test, np.array(chances, np.float64)[:, None], resampler)
        return replace(compared, calibration=found)

    def summaries(
        self, alternatives: Sequence[Contender], baseline: Contender
    ) -> Iterator[Summary]:
        """Each against the baseline, with intervals that hold for all of them at once."""
        if not alternatives:
            return
        rng = self.rng(Purpose.COMPARISON)
        resampler = Resampler(self.test, 1, rng, alternatives=len(alternatives))
        usual = float(np.average(baseline.decisions, weights=self.test.weights))
        for each in alternatives:
            pair = Contenders(each, baseline)
            predictions = Predictions(pair.stacked("scores"), pair.stacked("decisions"))
            if pair.are_tied:
                predictions = predictions.at_rate(
                    self.goal.approval_rate or usual, self.test.weights
                )
            yield summarise(self.test, predictions, resampler)

    def notices(self, models: Contenders) -> Iterator[Notice]:
        if models.selected is not models.baseline:
            yield from models.selected.rule.tie_notices("the alternative", _AT_EQUAL_RATES)
        yield from models.baseline.rule.tie_notices("the baseline", _AT_EQUAL_RATES)
        for notice in undefined_measures(self.test):
            yield replace(notice, message=f"On the held-out rows: {notice.message}")

    def _incumbent(self) -> Contender | None:
        """The model in use, if its scores were given."""
        seen, unseen = self.train.incumbent, self.test.incumbent
        if seen is None or unseen is None:
            return None
        rule = DecisionRule()
        if unseen.decisions is None and self.goal.approval_rate:
            rule = DecisionRule.nearest(self.goal.approval_rate, seen.scores, self.train.weights)
        decisions = rule.decide(unseen.scores, own=unseen.decisions).astype(np.float64)
        return Contender(unseen.scores, decisions, decisions, rule)


def _gives_probabilities(model: Contender) -> bool:
    return model.final is not None and model.final.score_kind == "probability"
