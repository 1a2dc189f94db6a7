"""Comparing two models by their log densities on the same held-out values."""

import numpy as np


def bounded(log_densities: np.ndarray) -> np.ndarray:
    """No one value may settle a choice."""
    return np.maximum(log_densities, np.median(log_densities) - 12)


def paired_gain(ours: np.ndarray, theirs: np.ndarray) -> tuple[float, float]:
    """The mean gain, and its standard error."""
    gains = bounded(ours) - bounded(theirs)
    return float(gains.mean()), float(gains.std(ddof=1) / np.sqrt(len(gains)))
