"""A Gaussian process over subsets, which averages the noise out of their scores."""

import numpy as np

from fairsift._arrays import Bools, Floats, Ints

_NOISE_RATIOS = np.geomspace(1e-3, 30, 24)
_SHARED_BY_A_REPEAT = 0.1  # Of the variance: some folds are easier than others for every subset.
_EVEN_SHARE = 0.3  # Of the columns' weight, which is spread evenly whatever their effects seem.


def _column_weights(signs: Floats, scores: Floats) -> Floats:
    """Weights that add up to 1, and are larger for columns that move the score more."""
    centred = signs - signs.mean(axis=0)
    ridge = centred @ centred.T + 4 * np.eye(len(signs))
    effects = (centred.T @ np.linalg.solve(ridge, scores - scores.mean())) ** 2
    even = np.full(len(effects), 1 / len(effects))
    shares = effects / effects.sum() if effects.sum() > 0 else even
    return _EVEN_SHARE * even + (1 - _EVEN_SHARE) * shares


class GaussianProcess:
    """Fitted to one score of some subsets, each found on the folds of some repeat.

    `noise` is how far one score of a subset typically lies from that subset's mean.
    """

    def __init__(self, subsets: Bools, repeats: Ints, scores: Floats) -> None:
        self._signs = np.where(subsets, 1.0, -1.0)
        self._weights = _column_weights(self._signs, scores)
        self._mean = scores.mean()
        covariance = self._covariance(subsets) + _SHARED_BY_A_REPEAT * (repeats[:, None] == repeats)
        spectrum, self._basis = np.linalg.eigh(covariance)
        rotated = self._basis.T @ (scores - self._mean)
        # The noise of the greatest likelihood, with the overall scale profiled out.
        spectra = np.maximum(spectrum, 0) + _NOISE_RATIOS[:, None]
        scales = np.maximum((rotated**2 / spectra).mean(axis=1), 1e-18)
        best = np.argmin(np.log(scales) + np.log(spectra).mean(axis=1))
        self._spectrum, self._scale = spectra[best], scales[best]
        self._coefficients = self._basis @ (rotated / self._spectrum)
        self.noise = float(np.sqrt(self._scale * _NOISE_RATIOS[best]))

    def mean(self, subsets: Bools) -> Floats:
        return self._mean + self._covariance(subsets) @ self._coefficients

    def std(self, subsets: Bools) -> Floats:
        """The standard deviation of `mean`."""
        explained = ((self._covariance(subsets) @ self._basis) ** 2 / self._spectrum).sum(axis=1)
        return np.sqrt(self._scale * np.maximum(1 - explained, 0))

    def _covariance(self, subsets: Bools) -> Floats:
        """Half from each column's own effect, and half from columns acting together."""
        agreement = (np.where(subsets, 1.0, -1.0) * self._weights) @ self._signs.T
        return (agreement + np.exp(2 * (agreement - 1))) / 2
