"""A mixture of two beta distributions over scaled losses."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_EDGE = 1e-4


@dataclass(frozen=True)
class BetaMixture:
    a: Floats
    b: Floats
    weights: Floats

    def posterior(self, x: Floats) -> Floats:
        """Shape (points, components)."""
        from scipy.stats import beta

        joint = np.maximum(self.weights * beta.pdf(x[:, None], self.a, self.b), 1e-12)
        return joint / joint.sum(1, keepdims=True)

    def refit(self, x: Floats) -> Self:
        """One EM step, by matching moments."""
        shares = self.posterior(x)
        mean = x @ shares / shares.sum(0)
        variance = (shares * (x[:, None] - mean) ** 2).sum(0) / shares.sum(0)
        concentration = mean * (1 - mean) / variance - 1
        return type(self)(mean * concentration, (1 - mean) * concentration, shares.mean(0))


def noisy_probability(losses: Floats) -> Floats | None:
    """Each row's posterior for the component with the larger mean, or None if no mixture can be fitted."""
    low, high = np.percentile(losses, [2, 98])
    inliers = (low <= losses) & (losses <= high)
    if not high > low or inliers.sum() < 2:
        return None
    x = np.clip((losses - low) / (high - low), _EDGE, 1 - _EDGE)
    mixture = BetaMixture(np.array([1.0, 2.0]), np.array([2.0, 1.0]), np.array([0.5, 0.5]))
    for _ in range(30):
        with np.errstate(all="ignore"):
            mixture = mixture.refit(x[inliers])
        if not all(0 < value < np.inf for value in (*mixture.a, *mixture.b)):
            return None
    means = mixture.a / (mixture.a + mixture.b)
    # The posterior can fall again near 1, which would call the very largest losses clean. Hold it at its peak.
    grid = np.linspace(_EDGE, 1 - _EDGE, 100)
    grid = grid[grid >= min(means.min(), grid[-1])]
    peak = grid[mixture.posterior(grid)[:, means.argmax()].argmax()]
    return mixture.posterior(np.minimum(x, peak))[:, means.argmax()]
