"""Entropic transport at 0.01 times the mean cost. An answer is the target's potential."""

from functools import partial

import numpy as np
from checks import marginal_error, mean_cost
from contest import Array, Clock, Contest, Inputs, Peer, Workload, job

TOLERANCE = 1e-3


def equal(points: Array) -> Array:
    return np.full(len(points), 1 / len(points), points.dtype)


def pot_sinkhorn(x: Array, y: Array, epsilon: float, clock: Clock) -> Array:
    import ot

    with clock:
        costs = ot.dist(x, y)
        # POT stops on the L2 error, which is at least the L1 error over sqrt(m).
        _, log = ot.sinkhorn(
            equal(x),
            equal(y),
            costs,
            epsilon,
            numItermax=10**6,
            stopThr=TOLERANCE / len(y) ** 0.5,
            log=True,
            warn=False,
        )
    return np.asarray(epsilon * np.log(log["v"].astype(float)))


def ott_sinkhorn(x: Array, y: Array, epsilon: float, momentum: float, clock: Clock) -> Array:
    import jax
    from ott.geometry.pointcloud import PointCloud
    from ott.solvers import linear
    from ott.solvers.linear.acceleration import Momentum

    # A value of 1 lets OTT choose the momentum from its first iterations.
    rule = Momentum(start=30) if momentum == 1 else Momentum(value=momentum)

    def solve(source: Array, target: Array) -> Array:
        geometry = PointCloud(source, target, epsilon=epsilon)
        return linear.solve(geometry, threshold=0.9 * TOLERANCE, max_iterations=10_000, momentum=rule).g  # type: ignore[no-any-return]

    compiled = jax.jit(solve).lower(x, y).compile()
    with clock:
        return np.asarray(compiled(x, y), float)


def geomloss_sinkhorn(x: Array, y: Array, epsilon: float, clock: Clock) -> Array:
    """GeomLoss has no stopping test, so its annealing is slowed until the answer is right. Only the last
    attempt's time counts."""
    import torch
    from geomloss import SamplesLoss

    def solve(rows: int | None, scaling: float) -> Array:
        backend = "multiscale" if x.shape[1] <= 3 else "online"
        loss = SamplesLoss(
            blur=(epsilon / 2) ** 0.5, scaling=scaling, debias=False, potentials=True, backend=backend
        )
        return np.asarray(
            2 * loss(torch.from_numpy(x[:rows]), torch.from_numpy(y[:rows]))[1].numpy().ravel(), float
        )

    solve(500, 0.5)
    for scaling in (0.9, 0.99, 0.999, 0.9999):
        clock.seconds = 0
        with clock:
            potential = solve(None, scaling)
        if marginal_error(x, y, potential, epsilon) <= TOLERANCE:
            break
    return potential


def regot_solver(method: str, x: Array, y: Array, epsilon: float, clock: Clock) -> Array:
    import ot
    import regot

    with clock:
        costs = ot.dist(y, x).T
        result = getattr(regot, method)(
            costs, equal(x), equal(y), epsilon, tol=TOLERANCE / len(y) ** 0.5, max_iter=10**5
        )
    # RegOT returns only the plan, whose logarithm is (f_i + g_j - C_ij) / epsilon. Each column's largest
    # entry gives g_j, once that row's f_i is read off a column that it shares with the heaviest rows.
    plan = np.asarray(result.plan)
    sums = epsilon * np.log(np.maximum(plan, 1e-300)) + costs
    known = plan > 1e-200
    anchor = known.sum(axis=1).argmax()
    rows = plan.argmax(axis=0)
    shared = np.where(known[anchor], plan[rows], 0).argmax(axis=1)
    return np.asarray(sums[rows, np.arange(len(y))] - sums[rows, shared] + sums[anchor, shared])


@job(
    Workload("colour", 10_000, 10_000, 50),
    Workload("fashion64", 10_000, 10_000, 30),
    Workload("fashion784", 10_000, 10_000, 20),
    Workload("mixture", 200_000, 1_000, 100),
)
def entropic(inputs: Inputs) -> Contest:
    x, y = inputs.x, inputs.y
    wide = x.astype(float), y.astype(float)
    epsilon = 0.01 * mean_cost(x, y)
    peers: dict[str, Peer] = {
        "POT Sinkhorn float32": partial(pot_sinkhorn, x, y, epsilon),
        "POT Sinkhorn float64": partial(pot_sinkhorn, *wide, epsilon),
        "OTT-JAX momentum 1.8": partial(ott_sinkhorn, x, y, epsilon, 1.8),
        "OTT-JAX adaptive momentum": partial(ott_sinkhorn, x, y, epsilon, 1),
        "RegOT L-BFGS": partial(regot_solver, "sinkhorn_lbfgs_dual", *wide, epsilon),
        "RegOT SPLR": partial(regot_solver, "sinkhorn_splr", *wide, epsilon),
        "GeomLoss": partial(geomloss_sinkhorn, x, y, epsilon),
    }
    return Contest(
        f"solve source.h5 target.h5 --epsilon {epsilon} --output result.h5",
        lambda _: inputs.read("potential"),
        lambda potential: marginal_error(x, y, potential, epsilon),
        TOLERANCE,
        peers,
    )


@job(Workload("colour", 10_000, 10_000, 50))
def textbook_sag(inputs: Inputs) -> Contest:
    """Seconds per pass. Neither converges in so few, so an answer need only improve on no potential."""
    x, y = inputs.x.astype(float), inputs.y.astype(float)
    epsilon = 0.01 * mean_cost(x, y)

    def pot(clock: Clock) -> Array:
        import ot

        costs = ot.dist(x, y)
        clock.work = 3
        with clock:
            return np.asarray(
                ot.stochastic.sag_entropic_transport(equal(x), equal(y), costs, epsilon, 3 * len(x), epsilon)
            )

    return Contest(
        f"solve source.h5 target.h5 --epsilon {epsilon} --method sag --textbook "
        "--tol 0 --max-passes 40 --output result.h5",
        lambda _: inputs.read("potential"),
        lambda potential: marginal_error(x, y, potential, epsilon),
        marginal_error(x, y, np.zeros(len(y)), epsilon),
        {"POT, on a stored matrix": pot},
        work=lambda report: float(report["passes"]),
    )
