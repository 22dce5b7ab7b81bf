"""What the kept fits of a cross-validator say about its test rows, for levers to foresee with."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from fairsift._arrays import Floats, Ints
from fairsift._data.samples import sample_by_cell
from fairsift._data.seeds import Stream, generator
from fairsift._io.table.columns import Table
from fairsift._measures import FAVOURABLE, UNFAVOURABLE
from fairsift._models.candidate import Candidate
from fairsift._models.cross_validation import CrossValidator
from fairsift._models.fitted_model import FittedModel
from fairsift._models.group_model import GroupClasses
from fairsift._models.influence import PathContributions
from fairsift._models.learner import LearnerError, blaming_the_learner

# A descent tries thousands of rankings, and more rows than this would slow it for little gain.
_MOST_ROWS = 20_000
# Probabilities are kept this far from 0 and 1, so that their log-odds stay finite.
_CLIP = 0.005
_T = TypeVar("_T")


class OutOfFoldRows:
    """`rows` are the cross-validator's test rows, or a weighted sample of them, fold after fold."""

    def __init__(self, validator: CrossValidator, seed: int) -> None:
        self.validator, self._seed = validator, seed
        tested = validator.problem.take(validator.tested)
        self._places: Ints = np.arange(tested.n_rows)
        self._is_sample = tested.n_rows > _MOST_ROWS
        if self._is_sample:
            rng = generator(seed, Stream.SCREENING)
            self._places, weights = sample_by_cell(tested, self._places, _MOST_ROWS, rng)
            tested = replace(tested.take(self._places), weights=weights)
        self.rows = tested
        ends = np.cumsum([len(split.test) for split in validator.splits])[:-1]
        self._by_fold = np.split(np.arange(tested.n_rows), np.searchsorted(self._places, ends))
        self._tables = [tested.features.take(rows) for rows in self._by_fold]

    def scores(self, candidate: Candidate) -> Floats:
        return self.validator.scores(candidate).scores[self._places]

    def by_fold(self, candidate: Candidate, work: Callable[[FittedModel, Table], _T]) -> list[_T]:
        """Apply a function to each fold's model of the candidate, and to that fold's `rows`."""
        found = []
        for number, table in enumerate(self._tables):
            fold = self.validator.fold(number)
            with blaming_the_learner(candidate):
                model = fold.predict(candidate).model
                assert model is not None
                found.append(work(model, table if self._is_sample else fold.test))
        return found

    def amounts_of(self, scores: Floats) -> Floats:
        """Convert additive scores to amounts, by the link that all the learner's models share."""
        baseline = Candidate(self.validator.problem.baseline_columns)
        model = self.validator.fold(0).predict(baseline).model
        assert model is not None
        return model.amounts_of(scores)

    def log_odds(self, candidate: Candidate) -> Floats:
        """Return the scores as log-odds. Margins are scaled as in linear discriminant analysis."""
        scores = self.scores(candidate)
        if scores.min() >= 0 and scores.max() <= 1:
            clipped = scores.clip(_CLIP, 1 - _CLIP)
            return np.log(clipped / (1 - clipped))
        outcome, known = self.rows.outcome.astype(np.intp), self.rows.outcome_weights
        means = np.bincount(outcome, known * scores, 2) / np.bincount(outcome, known, 2)
        variance = np.average((scores - means[outcome]) ** 2, weights=known)
        return scores * abs(means[FAVOURABLE] - means[UNFAVOURABLE]) / (variance or 1)

    def path_contributions(
        self, candidate: Candidate, columns: Sequence[str] | None = None
    ) -> PathContributions:
        """Return those of the candidate, or of its model on `columns` if that can be fitted."""
        if columns is not None:
            try:
                return self.path_contributions(replace(candidate, columns=tuple(columns)))
            except LearnerError:
                return self.path_contributions(candidate)
        parts = np.zeros((self.rows.n_rows, len(candidate.columns)))
        scores, can_drop = np.empty(self.rows.n_rows), True
        for number, (rows, table) in enumerate(zip(self._by_fold, self._tables, strict=True)):
            with blaming_the_learner(candidate):
                fold = self.validator.fold(number)
                found = fold.path_contributions(candidate, table if self._is_sample else None)
            # A model may take its columns in an order of its own, or leave some unread.
            places = [candidate.columns.index(name) for name in found.columns]
            scores[rows], parts[rows[:, None], places] = found.scores, found.parts
            can_drop &= found.can_drop
        return PathContributions(scores, parts, candidate.columns, can_drop)

    def group_probabilities(self, classes: GroupClasses, columns: tuple[str, ...]) -> Floats:
        """Estimate P(class | columns, outcome) out of fold, as [outcome, row, class]."""
        validator, n_classes = self.validator, len(classes.groups) + 1
        if n_classes <= 2:  # With one large group or none, no weight can change.
            return np.full((2, self.rows.n_rows, n_classes), 1 / n_classes)
        by_fold = [
            classes.probabilities(
                validator.problem.with_outcome(split.train), columns, table, self._seed
            )
            for split, table in zip(validator.splits, self._tables, strict=True)
        ]
        return np.concatenate(by_fold, axis=1)
