"""A Gaussian process over candidates, which averages the noise out of their scores."""

import numpy as np

from fairsift._arrays import Floats, Ints

# The ratios of noise variance to signal variance among which the likelihood chooses.
_NOISE_RATIOS = np.geomspace(1e-3, 30, 24)
# Some folds are easier than others for every candidate. This is the variance of that shared
# effect, as a share of the signal's.
_SHARED_BY_A_REPEAT = 0.3
# This share of the features' weight follows the prior, so that no feature is ruled out early.
_PRIOR_SHARE = 0.3


def _feature_weights(features: Floats, scores: Floats, prior: Floats) -> Floats:
    """Return each feature's relevance: its share of the squared coefficients of a ridge fit."""
    centred = features - features.mean(axis=0)
    ridge = centred.T @ centred + 4 * np.eye(len(prior))
    effects = np.linalg.solve(ridge, centred.T @ (scores - scores.mean())) ** 2
    shares = effects / effects.sum() if effects.sum() > 0 else prior
    return _PRIOR_SHARE * prior + (1 - _PRIOR_SHARE) * shares


class GaussianProcess:
    """A regression of one score on candidates' features, with an effect for each set of folds.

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
        """Return the posterior standard deviation of the difference from the score at `origin`."""
        points, zero = features * self._scales, origin * self._scales
        distances = np.square(points - zero).sum(axis=1)
        prior = distances / 2 + 1 - np.exp(-distances)
        apart = (self._covariance(features) - self._covariance(origin[None])) @ self._basis
        return np.sqrt(self._scale * np.maximum(prior - (apart**2 / self._spectrum).sum(axis=1), 0))

    def _covariance(self, features: Floats) -> Floats:
        """Return the mean of a linear kernel and a squared exponential one."""
        points = features * self._scales
        products = points @ self._points.T
        lengths = np.square(points).sum(axis=1)[:, None] + np.square(self._points).sum(axis=1)
        return (products + np.exp(2 * products - lengths)) / 2
