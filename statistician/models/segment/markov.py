"""Message passing along a chain of labels."""

import numpy as np

from statistician.gp.native import compiled


@compiled
def label_chain(
    log_emissions: np.ndarray, transitions: np.ndarray, starts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """Forward and backward: q(z_t) (T, K), expected transition counts (K, K) and the log normaliser.

    At a start, every label is equally likely. The rows of `transitions` need not add up to 1.
    """
    n, labels = log_emissions.shape
    emissions, forward, scales, total = np.empty((n, labels)), np.zeros((n, labels)), np.empty(n), 0.0
    for t in range(n):
        top = log_emissions[t].max()
        for k in range(labels):
            emissions[t, k] = np.exp(max(log_emissions[t, k] - top, -200.0))
            reach = 1 / labels if starts[t] else 0.0
            for j in range(0 if starts[t] else labels):
                reach += forward[t - 1, j] * transitions[j, k]
            forward[t, k] = reach * emissions[t, k]
        scales[t] = forward[t].sum()
        for k in range(labels):
            forward[t, k] /= scales[t]
        total += top + np.log(scales[t])

    backward, ahead, counts = np.ones(labels), np.empty(labels), np.zeros((labels, labels))
    for t in range(n - 1, -1, -1):
        for k in range(labels):
            ahead[k] = emissions[t, k] * backward[k] / scales[t]
            forward[t, k] *= backward[k]
        for j in range(labels):
            backward[j] = 1.0 if starts[t] else 0.0
            for k in range(0 if starts[t] else labels):
                backward[j] += transitions[j, k] * ahead[k]
                counts[j, k] += forward[t - 1, j] * transitions[j, k] * ahead[k]
    return forward, counts, total
