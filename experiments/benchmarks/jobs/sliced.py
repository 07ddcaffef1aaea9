"""The sliced Wasserstein distance."""

from functools import partial

import numpy as np
from contest import Array, Clock, Contest, Inputs, Workload, job

PROJECTIONS = 500


def pot_sliced(x: Array, y: Array, tensors: bool, clock: Clock) -> float:
    import ot

    if tensors:
        import torch

        x, y = torch.from_numpy(x), torch.from_numpy(y)
    with clock:
        return float(ot.sliced_wasserstein_distance(x, y, n_projections=PROJECTIONS, seed=0))


@job(Workload("fashion64", 30_000, 30_000, 20))
def sliced(inputs: Inputs) -> Contest:
    """Each draws its own directions, so the error is in standard errors from an estimate by numpy."""
    x, y = inputs.x, inputs.y
    directions = np.random.default_rng(7).standard_normal((2 * PROJECTIONS, x.shape[1]), np.float32)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    squares = ((np.sort(directions @ x.T) - np.sort(directions @ y.T)) ** 2).mean(axis=1, dtype=float)
    spread = squares.std() * (1.5 / PROJECTIONS) ** 0.5
    return Contest(
        f"distance source.h5 target.h5 --kind sliced --projections {PROJECTIONS}",
        lambda report: report["distance"],
        lambda distance: float(abs(distance**2 - squares.mean()) / spread),
        4,
        {"POT": partial(pot_sliced, x, y, False), "POT on torch": partial(pot_sliced, x, y, True)},
    )
