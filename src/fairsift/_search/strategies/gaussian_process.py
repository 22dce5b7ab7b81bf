"""A Gaussian process over candidates, which averages the noise out of their scores."""

import numpy as np

from fairsift._arrays import Floats, Ints

_NOISE_RATIOS = np.geomspace(1e-3, 30, 24)
_SHARED_BY_A_REPEAT = 0.3  # Of the variance: some folds are easier than others for every candidate.
_PRIOR_SHARE = 0.3  # Of the features' weight, which stays as it was whatever their effects seem.


def _feature_weights(features: Floats, scores: Floats, prior: Floats) -> Floats:
    """Weights that add up to 1, and are larger for features that move the score more."""
    centred = features - features.mean(axis=0)
    ridge = centred.T @ centred + 4 * np.eye(len(prior))
    effects = np.linalg.solve(ridge, centred.T @ (scores - scores.mean())) ** 2
    shares = effects / effects.sum() if effects.sum() > 0 else prior
    return _PRIOR_SHARE * prior + (1 - _PRIOR_SHARE) * shares


class GaussianProcess:
    """Fitted to one score of some candidates, each found on the folds of some repeat.

    `noise` is how far one score of a candidate typically lies from that candidate's mean.
    """

    def __init__(self, features: Floats, repeats: Ints, scores: Floats, prior: Floats) -> None:
        self._scales = np.sqrt(_feature_weights(features, scores, prior))
        self._points = features * self._scales
        self._mean = scores.mean()
        covariance = self._covariance(features) + _SHARED_BY_A_REPEAT * (
            repeats[:, None] == repeats
        )
        spectrum, self._basis = np.linalg.eigh(covariance)
        rotated = self._basis.T @ (scores - self._mean)
        # The noise of the greatest likelihood, with the overall scale profiled out.
        spectra = np.maximum(spectrum, 0) + _NOISE_RATIOS[:, None]
        scales = np.maximum((rotated**2 / spectra).mean(axis=1), 1e-18)
        best = np.argmin(np.log(scales) + np.log(spectra).mean(axis=1))
        self._spectrum, self._scale = spectra[best], scales[best]
        self._coefficients = self._basis @ (rotated / self._spectrum)
        self.noise = float(np.sqrt(self._scale * _NOISE_RATIOS[best]))

    def mean(self, features: Floats) -> Floats:
        return self._mean + self._covariance(features) @ self._coefficients

    def std(self, features: Floats, origin: Floats) -> Floats:
        """Of the difference from the mean at `origin`, in which what all share cancels."""
        points, zero = features * self._scales, origin * self._scales
        distances = np.square(points - zero).sum(axis=1)
        prior = distances / 2 + 1 - np.exp(-distances)
        apart = (self._covariance(features) - self._covariance(origin[None])) @ self._basis
        return np.sqrt(self._scale * np.maximum(prior - (apart**2 / self._spectrum).sum(axis=1), 0))

    def _covariance(self, features: Floats) -> Floats:
        """Half from each feature's own effect, and half from features acting together."""
        points = features * self._scales
        products = points @ self._points.T
        lengths = np.square(points).sum(axis=1)[:, None] + np.square(self._points).sum(axis=1)
        return (products + np.exp(2 * products - lengths)) / 2
