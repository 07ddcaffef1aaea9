"""Checks what stot reads from a file against an array."""

import numpy as np
from program import report


def assert_reads(expected, *arguments):
    """Random weights make the mean depend on the order of the rows."""
    expected = np.asarray(expected, dtype=float).reshape(len(expected), -1)
    weights = np.random.default_rng(0).uniform(size=len(expected))
    selects_rows = any("--where" in str(word) or "--rows" in str(word) for word in arguments)
    if selects_rows:
        found, mean = report("inspect", *arguments), expected.mean(axis=0)
    else:
        np.save("order.npy", weights)
        found = report("inspect", *arguments, "--weights order.npy")
        mean = weights @ expected / weights.sum()
    assert (found["rows"], found["dimension"]) == expected.shape
    np.testing.assert_allclose(found["mean"], mean, rtol=1e-12, atol=1e-13 * np.abs(expected).max())
    np.testing.assert_allclose(found["lowest"], expected.min(axis=0), rtol=1e-15)
    np.testing.assert_allclose(found["highest"], expected.max(axis=0), rtol=1e-15)


def samples(*shape, dtype="f4"):
    return (np.random.default_rng(1).normal(size=shape) * 20).astype(dtype)
