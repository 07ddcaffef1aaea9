"""Exact transport, of one large problem or of many small ones."""

import math
from functools import cache, partial

import numpy as np
from checks import dual_bound, relative_error
from contest import Array, Clock, Contest, Inputs, Peer, Report, Workload, job

TOLERANCE = 1e-9
NO_CAP = 2**62


def pot_value(x: Array, y: Array, lazy: bool, clock: Clock) -> float:
    import ot

    with clock:
        if lazy:
            return float(ot.lp.emd2_lazy(x, y, numItermax=NO_CAP, return_matrix=False))
        return float(ot.emd2([], [], ot.dist(x, y), numItermax=NO_CAP))


@job(
    Workload("colour", 10_000, 10_000, 15),
    Workload("fashion64", 10_000, 10_000, 15),
    Workload("colour", 100_000, 100_000),
)
def exact(inputs: Inputs) -> Contest:
    """An answer is the value. Its error is its distance from a lower bound that is worked out anew."""
    x, y = inputs.x.astype(float), inputs.y.astype(float)

    def cost_of_plan(_: Report) -> float:
        rows, columns, mass = (inputs.read(f"plan/{name}") for name in ("row", "col", "mass"))
        for ends, size in ((rows, len(x)), (columns, len(y))):
            if mass.min() < 0 or np.abs(np.bincount(ends, mass, size) - 1 / size).sum() > 1e-12:
                return math.inf
        return float(mass @ ((x[rows] - y[columns]) ** 2).sum(axis=1))

    bound = cache(lambda: dual_bound(x, y, inputs.read("potential")))
    peers: dict[str, Peer] = {
        "POT": partial(pot_value, x, y, False),
        "POT lazy": partial(pot_value, x, y, True),
    }
    return Contest(
        "solve source.h5 target.h5 --method emd --output result.h5",
        cost_of_plan,
        lambda value: relative_error(value, bound()),
        TOLERANCE,
        peers if len(x) * len(y) < 10**9 else {},
    )


@job(Workload("colour", 256_000, 256_000, 3), Workload("fashion64", 256_000, 256_000, 3))
def exact_small(inputs: Inputs) -> Contest:
    """Problems of 256 x 256. Some are checked against SciPy's assignment solver."""
    from scipy.optimize import linear_sum_assignment
    from scipy.spatial.distance import cdist

    size = 256
    x, y = (
        points[: len(points) // size * size].astype(float).reshape(-1, size, points.shape[1])
        for points in (inputs.x, inputs.y)
    )
    checked = slice(None, None, 20)
    truth = np.array(
        [
            costs[linear_sum_assignment(costs)].mean() ** 0.5
            for costs in map(partial(cdist, metric="sqeuclidean"), x[checked], y[checked])
        ]
    )

    def pot(clock: Clock) -> Array:
        import ot

        with clock:
            return np.sqrt(
                [
                    ot.emd2([], [], ot.dist(first, second), numItermax=NO_CAP)
                    for first, second in zip(x, y, strict=True)
                ]
            )

    rows = f"0:{len(x) * size}"
    return Contest(
        f"pairwise source.h5 target.h5 --group-size {size} --paired "
        f"--source-rows {rows} --target-rows {rows} --output result.h5",
        lambda _: inputs.read("distance").ravel(),
        lambda distances: relative_error(distances[checked], truth),
        TOLERANCE,
        {"POT": pot},
    )
