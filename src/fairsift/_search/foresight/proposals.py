"""From the fits that a search has kept to a path of changes, each giving up more accuracy."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from fairsift._arrays import Floats
from fairsift._data.seeds import Stream, generator
from fairsift._errors import InputError
from fairsift._io.table.columns import Table
from fairsift._models.candidate import Candidate
from fairsift._models.cross_validation import CrossFitter
from fairsift._models.fitted_model import FittedModel
from fairsift._models.group_model import GroupClasses
from fairsift._models.influence import Steps
from fairsift._models.learner import LearnerError, blaming_the_learner
from fairsift._search.foresight.moves import ColumnMoves, FactorMoves, Moves, WeightMoves, log_odds
from fairsift._search.foresight.question import Question
from fairsift._search.foresight.smoothed import SmoothedOutcomes
from fairsift._search.objective import Objective, unbeaten
from fairsift._search.screening import sample_by_cell
from fairsift._search.strategy import Proposal

_MOST_ROWS = 20_000
# Accuracy is dear at first and then ever cheaper: a multiple of the objective's own price, and the
# most that may be lost at that price, in tolerances.
_STAGES = (
    (12, 0.15),
    (6, 0.4),
    (3, 0.6),
    (1.8, 0.8),
    (1, 1),
    (0.5, 1.6),
    (0.3, 2.5),
    (0.2, 4),
    (0.1, 6),
)
# In standard errors of the disparity: what changing a column must gain, and what any step must.
_CHARGE, _LEAST_GAIN = 0.1, 0.003
_MOST_SWEEPS, _STEPS_IN_A_SWEEP, _MOST_STEPS = 8, 6, 60


class Foresight:
    """Works on the tested rows of a cross-fitter, or on a sample of them, fold after fold."""

    def __init__(self, fitter: CrossFitter) -> None:
        self._fitter, tested = fitter, fitter.problem.take(fitter.tested)
        tested = replace(tested, rows=np.arange(tested.n_rows))
        self._is_sample = tested.n_rows > _MOST_ROWS
        if self._is_sample:
            rng = generator(fitter.seed, Stream.SCREENING)
            tested = sample_by_cell(tested, np.arange(tested.n_rows), _MOST_ROWS, rng)
        self._rows, self._places = tested, np.asarray(tested.rows)
        ends = np.cumsum([len(split.test) for split in fitter.splits])[:-1]
        by_fold = np.split(np.arange(tested.n_rows), np.searchsorted(self._places, ends))
        self._tables = [tested.features.take(rows) for rows in by_fold]

    def proposals(self, anchor: Candidate, question: Question, rate: float) -> list[Proposal]:
        moves = self._moves(anchor, question)
        outcomes = SmoothedOutcomes(
            self._rows, rate, question.objective, moves.ranking(moves.start)
        )
        path = _Descent(moves, outcomes, question.objective).path()
        return [
            Proposal(moves.candidate(state), changes.round(6).tolist()) for state, changes in path
        ]

    def _moves(self, anchor: Candidate, question: Question) -> Moves:
        if question.lever == "influence":
            return FactorMoves(anchor, self._steps(anchor), question.free)
        names = self._rows.features.names
        if question.lever == "columns":
            try:
                steps = self._steps(replace(anchor, columns=names))
            except LearnerError:
                steps = self._steps(
                    anchor
                )  # It can still drop columns, if it cannot take them all.
            return ColumnMoves(anchor, steps, question.free, question.limit, names)
        train = self._fitter.problem.with_outcome()
        classes = [GroupClasses.largest(attribute) for attribute in train.attributes]
        probabilities = [self._probabilities(each, anchor.columns) for each in classes]
        scores = log_odds(self._fitter.scores(anchor).unseen[self._places], self._rows)
        return WeightMoves(anchor, scores, train, classes, probabilities)

    def _probabilities(self, classes: GroupClasses, columns: tuple[str, ...]) -> Floats:
        fitter, n_classes = self._fitter, len(classes.groups) + 1
        if n_classes <= 2:  # With one large group or none, no weight can change.
            return np.full((2, self._rows.n_rows, n_classes), 1 / n_classes)
        by_fold = [
            classes.probabilities(
                fitter.problem.with_outcome(split.train), columns, rows, fitter.seed
            )
            for split, rows in zip(fitter.splits, self._tables, strict=True)
        ]
        return np.concatenate(by_fold, axis=1)

    def _steps(self, candidate: Candidate) -> Steps:
        by_fold = []
        with blaming_the_learner(candidate):
            for number, rows in enumerate(self._tables):
                fold = self._fitter.fold(number)
                try:
                    by_fold.append(fold.steps(candidate, rows if self._is_sample else None))
                except InputError:
                    model = fold.predict(candidate).model
                    by_fold.append(_shuffled_steps(model, rows, candidate.columns))
        # A model may take its columns in an order of its own, or leave some unread.
        parts = np.zeros((self._rows.n_rows, len(candidate.columns)))
        for steps, part in zip(
            by_fold, np.split(parts, np.cumsum([t.n_rows for t in self._tables])[:-1]), strict=True
        ):
            part[:, [candidate.columns.index(name) for name in steps.columns]] = steps.parts
        scores = np.concatenate([steps.scores for steps in by_fold])
        return Steps(scores, parts, candidate.columns, all(each.can_drop for each in by_fold))


def _shuffled_steps(model: FittedModel | None, rows: Table, columns: Sequence[str]) -> Steps:
    """For a closed model: what each score loses when one column has other rows' values."""
    assert model is not None
    rng, scores = np.random.default_rng(0), model.predict(rows).scores

    def without(name: str) -> Floats:
        order = rng.permutation(rows.n_rows)
        mixed = (each.take(order) if each.name == name else each for each in rows.columns)
        return model.predict(Table(tuple(mixed))).scores

    parts = [scores - (without(name) + without(name)) / 2 for name in columns]
    return Steps(scores, np.column_stack(parts), columns)


class _Descent:
    """Takes every step that pays, at one price of accuracy after another."""

    def __init__(self, moves: Moves, outcomes: SmoothedOutcomes, objective: Objective) -> None:
        self._moves, self._outcomes, self._objective = moves, outcomes, objective
        self._start = outcomes(moves.ranking(moves.start)[None])[0]
        self._noise = float(np.linalg.norm(outcomes.noise)) / len(outcomes.noise)
        self._known = {moves.start.tobytes(): np.zeros_like(self._start)}

    def path(self) -> list[tuple[Floats, Floats]]:
        """The states that none beats on both counts, each with its changes of outcome."""
        states = [self._moves.start]
        steps = self._promising(list(self._moves.steps()))
        for multiple, tolerances in _STAGES:
            price, most = multiple * self._objective.price, self._objective.allowed_loss(tolerances)
            states += self._descended(states[-1], steps, price, most)
        changes = self._changes(states)
        disparity = self._costs(states, 0)
        front = [place for place in unbeaten(disparity, -changes[:, 0]) if disparity[place] < 0]
        return [(states[place], changes[place]) for place in front]

    def _promising(self, steps: list[Floats]) -> list[Floats]:
        """Of a wide table, only the steps in the columns that do the most for the disparity."""
        start = self._moves.start
        firsts = [step for step in steps if self._moves.allows(start + step)]
        if len(steps) <= _MOST_STEPS or start.ndim > 1:
            return steps
        costs = self._costs([start + step for step in firsts], self._objective.price / 2)
        ranked = list(
            dict.fromkeys(
                int(np.abs(firsts[place]).argmax()) for place in np.argsort(costs, kind="stable")
            )
        )
        wanted = ranked[: _MOST_STEPS * len(start) // len(steps)]
        return [step for step in steps if step[wanted].any()]

    def _descended(
        self, state: Floats, steps: Sequence[Floats], price: float, most: float
    ) -> Iterator[Floats]:
        least = _LEAST_GAIN * self._noise
        for _ in range(_MOST_SWEEPS):
            allowed = [step for step in steps if self._moves.allows(state + step)]
            cost, *costs = self._costs([state, *(state + step for step in allowed)], price, most)
            paying = [n for n in np.argsort(costs, kind="stable") if costs[n] < cost - least]
            if not paying:
                return
            for place in paying[:_STEPS_IN_A_SWEEP]:
                moved = state + allowed[place]
                if (
                    self._moves.allows(moved)
                    and (new := self._costs([moved], price, most)[0]) < cost - least
                ):
                    state, cost = moved, new
                    yield state

    def _costs(self, states: Sequence[Floats], price: float, most: float = np.inf) -> Floats:
        changes = self._changes(states)
        disparity = self._objective.disparity(changes, self._start, self._outcomes.noise / 4)
        charges = _CHARGE * self._noise * np.array([*map(self._moves.changed_columns, states)])
        loss = np.maximum(-changes[:, 0], 0)
        return np.where(loss > most, np.inf, disparity + charges + price * loss)

    def _changes(self, states: Sequence[Floats]) -> Floats:
        new = [state for state in states if state.tobytes() not in self._known]
        size = self._outcomes.batch_size
        for batch in (new[at : at + size] for at in range(0, len(new), size)):
            found = self._outcomes(np.array([*map(self._moves.ranking, batch)])) - self._start
            found[:, 0] = [*map(self._moves.real_gain, batch, found[:, 0])]
            self._known |= {state.tobytes(): each for state, each in zip(batch, found, strict=True)}
        return np.array([self._known[state.tobytes()] for state in states])
