"""A fitted model's retuned copies, and their scores, from directions that are worked out once."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from fairsift._arrays import Floats
from fairsift._data.samples import sample_by_cell
from fairsift._io.table.columns import Table
from fairsift._models import classifier
from fairsift._models.candidate import Cell, Retuning
from fairsift._models.memo import Memo
from fairsift._models.retuning import Matrix, directions

if TYPE_CHECKING:
    from fairsift._models.fitted_model import FittedModel

# More rows than this would change the directions little, and the time grows with them.
_MOST_ROWS = 40_000


class Retuner:
    """Retunes one model on its training rows.

    Scores are on its additive scale, and higher is better.
    """

    def __init__(self, model: "FittedModel") -> None:
        # A copy, since a cycle back to the model would keep its rows in memory for longer.
        self._model, self._inside = replace(model), model.inside
        self._tunable, self._sign = model.inside.tunable, model.sign
        self._directions = Memo[tuple[float, tuple[Cell, ...]], Floats]()
        self._matrices = Memo[Table, tuple[Matrix, Floats]](3)

    def shifts(self, retuning: Retuning, rows: Table) -> tuple[Floats, Floats]:
        """Return the rows' scores, and how far each direction moves them, as [direction, row]."""
        matrix, scores = self._matrices.get(rows, lambda: self._matrix(rows))
        return scores, matrix.times(self._directions_for(retuning))

    def scores(self, retuning: Retuning, rows: Table) -> Floats:
        matrix, scores = self._matrices.get(rows, lambda: self._matrix(rows))
        changes = self._values(retuning) - self._tunable.values
        return scores + self._sign * matrix.times(changes[None])[0]

    def retuned(self, retuning: Retuning) -> "FittedModel":
        values = self._values(retuning)
        estimator = self._inside.with_model(self._tunable.written(values))
        n_retuned = int((values != self._tunable.values).sum())
        return replace(self._model.with_estimator(estimator), n_retuned=n_retuned)

    def _values(self, retuning: Retuning) -> Floats:
        changes = retuning.parts @ self._directions_for(retuning)
        return self._tunable.constrained(self._tunable.values + self._sign * changes)

    def _directions_for(self, retuning: Retuning) -> Floats:
        def solved() -> Floats:
            rows = self._model.train
            if rows.n_rows > _MOST_ROWS:
                everyone, rng = np.arange(rows.n_rows), np.random.default_rng(0)
                drawn, weights = sample_by_cell(rows, everyone, _MOST_ROWS, rng)
                rows = replace(rows.take(drawn), weights=weights)
            matrix, scores = self._matrix(rows.features)
            scale, rate, cells = self._inside.scale, retuning.rate, retuning.cells
            return directions(self._tunable, matrix, rows, scores, scale, rate, cells)

        return self._directions.get((retuning.rate, retuning.cells), solved)

    def _matrix(self, rows: Table) -> tuple[Matrix, Floats]:
        with classifier.configured(self._model.config):
            matrix, scores = self._inside.linearised(self._model.encoder(rows))
        return matrix, self._sign * scores
