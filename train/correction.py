"""Fitting a linear correction of the prior. It can learn from the few hundred forecasts that one series gives."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from chatts_mm.series import Floats, Mask

_PENALTIES = (0.1, 1.0, 10.0)
_FOLDS = (0.5, 0.67, 0.83, 1.0)
_BEST, _REWEIGHTINGS = 3, 4
_FEWEST = 12


@dataclass(frozen=True)
class Errors:
    """One series' past forecasts, oldest first. The last columns of `features` are the prior's median."""

    origins: np.typing.NDArray[np.intp]
    features: Floats
    units: Floats
    """(forecasts, 1)"""
    misses: Floats
    """(forecasts, horizon): the truth less the prior's median, in `units`"""

    def ended_by(self, origin: int) -> Mask:
        return np.asarray(self.origins + self.misses.shape[1] <= origin)


def _ridge(features: Floats, targets: Floats, penalty: float) -> Floats:
    """The mean of a plain fit and one with Huber's loss, so that a shock neither sets the weights nor is ignored."""
    shares, fits = np.ones((len(features), 1)), []
    for _ in range(_REWEIGHTINGS):
        weighted = (features * shares / shares.sum()).T
        fits.append(np.linalg.solve(weighted @ features + penalty * np.eye(features.shape[1]), weighted @ targets))
        misses = np.sqrt(((targets - features @ fits[-1]) ** 2).mean(1, keepdims=True)) + 1e-12
        shares = np.minimum(1, np.median(misses) / misses)
    return np.asarray((fits[0] + fits[-1]) / 2, np.float64)


def _candidates(errors: Errors, used: Mask) -> Floats:
    """(candidates, features, horizon): none, a fit to the prior's misses, and its mean with a linear forecast."""
    features, misses, horizon = errors.features[used], errors.misses[used], errors.misses.shape[1]
    none = np.zeros((features.shape[1], horizon))
    if len(features) < _FEWEST:
        return np.stack([none] * (1 + 2 * len(_PENALTIES)))
    past, median = features[:, :-horizon], features[:, -horizon:]
    direct = [_ridge(features, misses, penalty) for penalty in _PENALTIES]
    linear = [np.r_[_ridge(past, misses + median, penalty / 10), -np.eye(horizon)] / 2 for penalty in _PENALTIES]
    return np.stack([none, *direct, *linear])


def fit_correction(errors: Errors, trained: int) -> Floats:
    """The mean of the candidates that did best on later stretches, each fitted only on what came before it.

    One that did no better than the prior counts as no correction. The weights use the points before `trained`.
    """
    ratios = []
    for first, end in pairwise(int(share * len(errors.origins)) for share in _FOLDS):
        if first < end:
            fits = errors.features[first:end] @ _candidates(errors, errors.ended_by(errors.origins[first]))
            losses = (((errors.misses[first:end] - fits) * errors.units[first:end]) ** 2).mean((1, 2)) + 1e-300
            ratios.append(np.log(losses / losses[0]))
    scores = np.mean(ratios, axis=0)
    best = np.argsort(scores)[:_BEST]
    return np.asarray(_candidates(errors, errors.ended_by(trained))[best * (scores[best] < 0)].mean(0))
