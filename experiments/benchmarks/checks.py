"""Measures of an answer in plain float64 numpy, for the squared Euclidean cost and equal weights."""

from collections.abc import Iterator

import numpy as np
from contest import Array

PAIRS_PER_BLOCK = 1_000_000


def mean_cost(x: Array, y: Array) -> float:
    x, y = x.astype(float), y.astype(float)
    return float(x.var(axis=0).sum() + y.var(axis=0).sum() + ((x.mean(axis=0) - y.mean(axis=0)) ** 2).sum())


def scores(x: Array, y: Array, potential: Array) -> Iterator[Array]:
    """g_j + |x_i|^2 - |x_i - y_j|^2, by blocks of rows."""
    y = y.astype(float)
    factor = np.vstack([2 * y.T, potential - (y**2).sum(axis=1)])
    rows = max(16, PAIRS_PER_BLOCK // len(y))
    for first in range(0, len(x), rows):
        block = x[first : first + rows]
        yield np.column_stack([block, np.ones(len(block))]) @ factor


def marginal_error(x: Array, y: Array, potential: Array, epsilon: float) -> float:
    """The L1 error of the target marginal of the entropic plan whose rows are exact."""
    mass = np.zeros(len(y))
    for block in scores(x, y, potential):
        block -= block.max(axis=1, keepdims=True)
        np.exp(np.maximum(block / epsilon, -600), out=block)
        mass += 1 / block.sum(axis=1) @ block
    return float(np.abs(mass / len(x) - 1 / len(y)).sum())


def dual_bound(x: Array, y: Array, potential: Array) -> float:
    """No plan costs less."""
    best = sum(block.max(axis=1).sum() for block in scores(x, y, potential))
    return float(((x.astype(float) ** 2).sum() - best) / len(x) + potential.mean())


def chi_square(samples: Array, y: Array, potential: Array) -> float:
    """An unbiased estimate of the target marginal's chi-square, with noise sqrt(2 m) / len(samples)."""
    counts = np.bincount(np.concatenate([block.argmax(axis=1) for block in scores(samples, y, potential)]))
    return float((counts * (counts - 1.0)).sum() * len(y) / (len(samples) * (len(samples) - 1.0)) - 1)


def relative_error(found: Array | float, truth: Array | float) -> float:
    return float(np.max(np.abs(np.asarray(found) - truth)) / np.max(np.abs(truth)))
