"""Linear models, whose score is their coefficients times their inputs, plus an intercept."""

from copy import copy
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import logit

from fairsift._arrays import Floats, Ints
from fairsift._models.rows import as_numbers, dense, summed_by_source


class LinearModel:
    """Wraps a fitted linear model, for explaining and scaling its terms.

    A *term* is a coefficient times its input. `mean_terms` has their means over the training rows.
    """

    adds_probabilities = False
    # Whether retuning must keep each coefficient's sign.
    keeps_signs = False

    def __init__(self, model: Any, mean_terms: Floats) -> None:
        self.model, self.coefficients, self.mean_terms = model, _coefficients(model), mean_terms

    @classmethod
    def about(cls, model: Any, inputs: Any, weights: Floats | None) -> Self:
        """Wrap a model, with its terms centred on their means over these training inputs."""
        weights = np.ones(inputs.shape[0]) if weights is None else np.asarray(weights)
        return cls(model, weights @ as_matrix(inputs) / weights.sum() * _coefficients(model))

    def scores(self, inputs: Any) -> Floats:
        """Return the decision function, the log-odds, or a regressor's linear predictor."""
        if not hasattr(self.model, "classes_"):
            return as_matrix(inputs) @ self.coefficients + self.model.intercept_
        if hasattr(self.model, "decision_function"):
            return np.ravel(self.model.decision_function(inputs))
        return logit(self.model.predict_proba(inputs)[:, 1])

    def terms(self, inputs: Any, source_of: Ints, n_sources: int) -> Floats:
        """Return [row, source column]: coefficient * (x - mean(x)), summed by source column.

        These are the model's Shapley values if the inputs are taken as independent (linear SHAP).
        """
        terms = as_matrix(inputs) @ sparse.diags_array(self.coefficients)
        centres = np.bincount(source_of, self.mean_terms, n_sources)
        return summed_by_source(terms, source_of, n_sources) - centres

    def scaled(self, factor_of_input: Floats) -> Any:
        """Return a copy with each coefficient multiplied by its factor.

        The intercept is adjusted so that the mean score of the training rows stays the same.
        """
        shift = float(self.mean_terms @ (1 - factor_of_input))
        return self.written(self.coefficients * factor_of_input, shift)

    def written(self, coefficients: Floats, shift: float) -> Any:
        """Return a copy with these coefficients, and with `shift` added to its intercept."""
        model = copy(self.model)
        model.coef_ = coefficients.reshape(model.coef_.shape)
        model.intercept_ = model.intercept_ + shift
        return model


def as_matrix(inputs: Any) -> Any:
    return sparse.csr_array(inputs) if sparse.issparse(inputs) else as_numbers(inputs, {})


def _coefficients(model: Any) -> Floats:
    return np.ravel(dense(model.coef_)).astype(np.float64)


def is_linear(model: Any) -> bool:
    return {"coef_", "intercept_"} <= vars(model).keys()
