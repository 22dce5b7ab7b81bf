"""Candidates trained on the search's rows, and tried on rows that the search never saw."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from fairsift._arrays import Bools, Floats, Ints
from fairsift._checks.association import sample_rows
from fairsift._config.settings import Settings
from fairsift._data.problem import Problem
from fairsift._data.seeds import Purpose, Stream, generator
from fairsift._data.splits import inner_folds
from fairsift._documents.figures import Comparisons, Summary, Verdict
from fairsift._errors import Notice
from fairsift._metrics.cutoffs import cutoff_for_rate
from fairsift._metrics.measures import Measures, undefined_measures
from fairsift._models.candidate import Candidate
from fairsift._models.learner import Chosen, Learner, LearnerError, Prediction, blaming_the_learner
from fairsift._search.result import SearchResult
from fairsift._stats.calibration import calibration
from fairsift._stats.comparison import Earlier, Predictions, compare_all, summarise
from fairsift._stats.resampling import Resampler
from fairsift._verdict.circumstances import Circumstances
from fairsift._verdict.verdict import judge

MOST_SEEDS, FEWEST_SEEDS = 8, 2
MOST_SAMPLED_ROWS = 15_000
# Many rows average a seed's noise away themselves, so seeds times rows is held to about this.
_SEEDS_TIMES_ROWS = 100_000
# With this many rows, the scores of one fold place a cut-off well enough.
_ENOUGH_FOR_ONE_FOLD = 15_000


class Tried(NamedTuple):
    """One model on the held-out rows. The model in use, known by its scores, has no `chosen`.

    `decisions` are at the cut-off that was fixed for it, and `own_decisions` at the learner's.
    """

    scores: Floats
    decisions: Bools
    own_decisions: Bools
    chosen: Chosen | None = None


@dataclass(frozen=True, eq=False)
class Holdout:
    train: Problem
    test: Problem
    learner: Learner
    settings: Settings
    seed: int
    threads: Executor
    is_sample: bool = False

    def rng(self, purpose: Purpose, *path: int) -> np.random.Generator:
        return generator(self.seed, Stream.FINAL_LEARNER, purpose, *path)

    def seeds(self, count: int) -> list[int]:
        """The first is that of the model that is handed over."""
        return [
            self.seed,
            *(int(self.rng(Purpose.MODELS, k).integers(2**31)) for k in range(1, count)),
        ]

    def predict(
        self, candidates: Sequence[Candidate], seed: int | None = None, *, needed: int = 1
    ) -> dict[Candidate, Prediction]:
        """The first `needed` must work. Any other on which the learner fails is left out."""
        learner = self.learner if seed in (None, self.seed) else self.learner.reseeded()
        fold = learner.prepare(
            self.train.with_outcome(), self.test.features, self.seed if seed is None else seed
        )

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

    def over_seeds(
        self, candidates: Sequence[Candidate], rate: float | None
    ) -> dict[Candidate, Predictions]:
        """For evidence on which no verdict rests. Each is a single model, with a few seeds."""
        count = 1 if self.is_sample else FEWEST_SEEDS
        found = [self.predict(candidates, seed) for seed in self.seeds(count)]
        return {
            candidate: Predictions(
                *(
                    np.array([[each[candidate][part] for each in found]], np.float64)
                    for part in (0, 1)
                )
            ).at_rate(rate, self.test.weights)
            for candidate in found[0]
            if all(candidate in each for each in found)
        }

    def sampled(self) -> "Holdout":
        """On a part of the rows, if there are many. That is enough for one seed to do."""
        if self.train.n_rows <= MOST_SAMPLED_ROWS:
            return self
        train, test = (
            part.take(np.sort(sample_rows(part.n_rows, size)))
            for part, size in ((self.train, MOST_SAMPLED_ROWS), (self.test, 2 * MOST_SAMPLED_ROWS))
        )
        return replace(self, train=train, test=test, is_sample=True)

    def try_models(
        self, candidates: Sequence[Candidate], rate: float | None
    ) -> dict[Candidate, Tried]:
        """With a `rate`, each gets the cut-off that approves that share of the training rows.

        The baseline keeps its own, unless the rate is the user's or that of the model in use.
        """
        baseline = Candidate(self.train.baseline_columns)
        sets_rate = self.settings.approval_rate is None and self.train.incumbent is None
        matched = [each for each in candidates if rate and not (sets_rate and each == baseline)]
        cutoffs = self._cutoffs(matched, rate) if matched and rate else {}
        tried = {}
        for candidate, (scores, own, model) in self.predict(candidates).items():
            assert model is not None
            cutoff = cutoffs.get(candidate, model.cutoff)
            decisions = own if cutoff is None else scores > cutoff
            chosen = Chosen(candidate, model, cutoff, self.train)
            tried[candidate] = Tried(
                scores, decisions, own if self.settings.approval_rate else decisions, chosen
            )
        return tried

    def contenders(
        self, found: SearchResult, others: Sequence[Candidate] = ()
    ) -> tuple[list[Tried], dict[Candidate, Tried]]:
        """The models that `compare` takes; and by candidate, those and the `others`."""
        everything = Candidate(self.train.features.names)
        tried = self.try_models([found.best, found.baseline, everything, *others], found.rate)
        incumbent = self.incumbent()
        if found.baseline not in tried:
            self.predict([found.baseline])  # Raises the learner's own error.
        models = [tried[found.best], incumbent or tried[found.baseline]]
        if incumbent or everything != found.baseline:
            models.append(tried.get(everything, models[1]))
        return models, tried

    def incumbent(self) -> Tried | None:
        """The model in use, if its scores were given."""
        seen, unseen = self.train.incumbent, self.test.incumbent
        if seen is None or unseen is None:
            return None
        decisions = unseen.decisions
        if decisions is None:
            rate = self.settings.approval_rate or 0.0
            decisions = unseen.scores > cutoff_for_rate(seen.scores, rate, self.train.weights)
        return Tried(unseen.scores, decisions, decisions)

    def reseeded(self, selected: Tried, baseline: Tried) -> Floats | None:
        """Both models' scores under several seeds, or None if the seed makes no difference."""
        models = selected, baseline
        candidates = [each.chosen.candidate for each in models if each.chosen]
        count = min(max(_SEEDS_TIMES_ROWS // self.train.n_rows, FEWEST_SEEDS), MOST_SEEDS)
        by_seed = [[each.scores for each in models]]
        for seed in self.seeds(count)[1:]:
            found = self.predict(candidates, seed, needed=0)
            by_seed.append(
                [found.get(m.chosen.candidate, m).scores if m.chosen else m.scores for m in models]
            )
            if np.allclose(by_seed[0], by_seed[-1], rtol=0, atol=1e-9):
                return None
        return np.stack(by_seed, axis=1)

    def measures(self) -> Measures:
        return Measures(self.test, scale_neighbours=self.settings.scale_neighbours, seed=self.seed)

    def earlier(self, baseline: Tried) -> Earlier | None:
        """None for the model in use, which may have been fitted on the training rows."""
        if baseline.chosen is None:
            return None
        rows, scores = self._out_of_fold([candidate := baseline.chosen.candidate])
        return Earlier(self.train.take(rows), scores[candidate]) if scores else None

    def compare(
        self,
        models: Sequence[Tried],
        measures: Measures,
        reseeded: Floats | None = None,
        earlier: Earlier | None = None,
    ) -> Comparisons:
        """From the selected model, the baseline and any other model of all features."""
        scores, decisions, own = _stacked(models)
        rate, rng = self.settings.approval_rate, self.rng(Purpose.COMPARISON)
        compared = compare_all(
            self.test,
            Predictions(scores, own),
            measures.neighbours,
            rng,
            rate,
            fixed=None if rate is None else decisions,
            reseeded=reseeded,
            earlier=earlier,
        )
        chances = scores[: len(list(takewhile(_gives_probabilities, models[:2])))]
        if not len(chances):
            return compared
        found = calibration(self.test, chances, Resampler(self.test, 1, rng))
        return replace(compared, calibration=found)

    def judge(
        self, compared: Comparisons, unchanged: bool, circumstances: Circumstances
    ) -> Verdict:
        settings = self.settings
        return judge(
            compared,
            settings.accuracy_tolerance,
            unchanged,
            accuracy=settings.accuracy,
            objective=settings.objective,
            circumstances=circumstances,
        )

    def summaries(self, alternatives: Sequence[Tried], baseline: Tried) -> list[Summary]:
        """Each against the baseline, with intervals that hold for all of them at once."""
        if not alternatives:
            return []
        rng = self.rng(Purpose.COMPARISON)
        resampler = Resampler(self.test, 1, rng, alternatives=len(alternatives))
        return [
            summarise(self.test, Predictions(*_stacked([each, baseline])[:2]), resampler)
            for each in alternatives
        ]

    def notices(self) -> list[Notice]:
        return [
            replace(notice, message=f"On the held-out rows: {notice.message}")
            for notice in undefined_measures(self.test)
        ]

    def _cutoffs(self, candidates: Sequence[Candidate], rate: float) -> dict[Candidate, float]:
        """From scores of rows that each model was not fitted on, since it flatters the others."""
        rows, scores = self._out_of_fold(candidates)
        weights = self.train.row_weights[rows]
        return {each: cutoff_for_rate(scores[each], rate, weights) for each in scores}

    def _out_of_fold(self, candidates: Sequence[Candidate]) -> tuple[Ints, dict[Candidate, Floats]]:
        """Training rows, and their scores from models that were fitted on other rows."""
        train = self.train
        splits = inner_folds(train, self.settings.folds, self.seed)
        splits = splits[: 1 if train.n_rows >= _ENOUGH_FOR_ONE_FOLD else None]
        folds = (replace(self, train=train.take(s.train), test=train.take(s.test)) for s in splits)
        found = [fold.predict(candidates, needed=0) for fold in folds]
        return np.concatenate([split.test for split in splits]), {
            candidate: np.concatenate([each[candidate].scores for each in found])
            for candidate in candidates
            if all(candidate in each for each in found)
        }


def _stacked(models: Sequence[Tried]) -> list[Floats]:
    """Scores, decisions and own decisions, each as (model, seed, row)."""
    return [np.array([m[part] for m in models], np.float64)[:, None] for part in range(3)]


def _gives_probabilities(model: Tried) -> bool:
    return model.chosen is not None and model.chosen.model.score_kind == "probability"
