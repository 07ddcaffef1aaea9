"""The Sinkhorn divergence, MMD and Bures. The error is relative."""

from functools import partial

import numpy as np
from checks import mean_cost, relative_error, scores
from contest import Array, Clock, Contest, Inputs, Peer, Workload, job

TOLERANCE = 1e-3
SIZES = (
    Workload("colour", 1_000, 1_000, 5),
    Workload("colour", 10_000, 10_000, 5),
    Workload("fashion64", 1_000, 1_000, 5),
    Workload("fashion64", 10_000, 10_000, 5),
)


def distance_contest(options: str, truth: float, peers: dict[str, Peer]) -> Contest:
    return Contest(
        f"distance source.h5 target.h5 {options}",
        lambda report: report["distance"],
        lambda found: relative_error(found, truth),
        TOLERANCE,
        peers,
    )


def semi_dual(x: Array, y: Array, potential: Array, epsilon: float) -> float:
    total = 0.0
    for block in scores(x, y, potential):
        best = block.max(axis=1)
        total += (best + epsilon * np.log(np.exp((block - best[:, None]) / epsilon).mean(axis=1))).sum()
    return float(((x.astype(float) ** 2).sum() - total) / len(x) + potential.mean())


def geomloss(x: Array, y: Array, backend: str, clock: Clock, **options: object) -> float:
    import torch
    from geomloss import SamplesLoss

    loss = SamplesLoss(backend=backend, **options)
    loss(torch.from_numpy(x[:300]), torch.from_numpy(y[:300]))
    with clock:
        return 2 * float(loss(torch.from_numpy(x), torch.from_numpy(y)))


def geomloss_backends(x: Array) -> list[str]:
    return ["online", "tensorized"] + ["multiscale"] * (x.shape[1] <= 3)


def geomloss_divergence(
    x: Array, y: Array, epsilon: float, truth: float, backend: str, clock: Clock
) -> float:
    """Its annealing is slowed until the answer is right. Only the last attempt's time counts."""
    for scaling in (0.5, 0.7, 0.8, 0.9, 0.95, 0.99):
        clock.seconds = 0
        found = geomloss(x, y, backend, clock, blur=(epsilon / 2) ** 0.5, scaling=scaling)
        if relative_error(found, truth) <= TOLERANCE:
            break
    return found


def pot_divergence(x: Array, y: Array, epsilon: float, clock: Clock) -> float:
    import ot

    def value(u: Array, v: Array) -> float:
        a, b = ot.unif(len(u), type_as=u), ot.unif(len(v), type_as=v)
        # The value's error is quadratic in the marginals', so a loose stop is enough.
        _, log = ot.sinkhorn(a, b, ot.dist(u, v), epsilon, stopThr=0.02 / len(v) ** 0.5, log=True, warn=False)
        return float(epsilon * (a @ np.log(log["u"] / a) + b @ np.log(log["v"] / b)))

    with clock:
        return value(x, y) - (value(x, x) + value(y, y)) / 2


def ott_divergence(x: Array, y: Array, epsilon: float, clock: Clock) -> float:
    import jax
    from ott.tools.sinkhorn_divergence import sinkdiv

    def divergence(u: Array, v: Array) -> float:
        return sinkdiv(u, v, epsilon=epsilon, solve_kwargs={"threshold": 0.02})[0]  # type: ignore[no-any-return]

    compiled = jax.jit(divergence).lower(x, y).compile()
    with clock:
        return float(compiled(x, y))


@job(*SIZES)
def divergence(inputs: Inputs) -> Contest:
    """The truth is numpy's semi-dual at the potentials of three tight solves."""
    x, y = inputs.x, inputs.y
    epsilon = 0.01 * mean_cost(x, y)

    def value(u: Array, v: Array, files: str) -> float:
        inputs.run(f"solve {files} --epsilon {epsilon} --tol 1e-4 --output result.h5")
        return semi_dual(u, v, inputs.read("potential"), epsilon)

    selves = value(x, x, "source.h5 source.h5") + value(y, y, "target.h5 target.h5")
    truth = value(x, y, "source.h5 target.h5") - selves / 2
    peers: dict[str, Peer] = {
        "POT float32": partial(pot_divergence, x, y, epsilon),
        "POT float64": partial(pot_divergence, x.astype(float), y.astype(float), epsilon),
        "OTT-JAX": partial(ott_divergence, x, y, epsilon),
    }
    for backend in geomloss_backends(x):
        peers[f"GeomLoss {backend}"] = partial(geomloss_divergence, x, y, epsilon, truth, backend)
    return distance_contest(f"--kind sinkhorn --epsilon {epsilon}", truth, peers)


def mmd_contest(inputs: Inputs, kernel: str) -> Contest:
    x, y = inputs.x, inputs.y
    bandwidth = mean_cost(x, y) ** 0.5 / 2

    def kernel_mean(u: Array, v: Array) -> float:
        total, first = 0.0, 0
        for block in scores(u, v, np.zeros(len(v))):
            squares = (u[first : first + len(block)].astype(float) ** 2).sum(axis=1, keepdims=True) - block
            first += len(block)
            total += (
                -np.sqrt(squares.clip(0)) if kernel == "energy" else np.exp(-squares / (2 * bandwidth**2))
            ).sum()
        return total / (len(u) * len(v))

    def peer(backend: str, clock: Clock) -> float:
        return float(geomloss(x, y, backend, clock, loss=kernel, blur=bandwidth) ** 0.5)

    return distance_contest(
        f"--kind mmd --kernel {kernel}" + f" --bandwidth {bandwidth}" * (kernel == "gaussian"),
        (kernel_mean(x, x) + kernel_mean(y, y) - 2 * kernel_mean(x, y)) ** 0.5,
        {f"GeomLoss {backend}": partial(peer, backend) for backend in ("online", "tensorized")},
    )


@job(*SIZES)
def gaussian_mmd(inputs: Inputs) -> Contest:
    return mmd_contest(inputs, "gaussian")


@job(*SIZES)
def energy_mmd(inputs: Inputs) -> Contest:
    return mmd_contest(inputs, "energy")


@job(
    Workload("fashion64", 10_000, 10_000, 5),
    Workload("mixture", 2_000_000, 2_000_000, 5),
    Workload("fashion784", 20_000, 20_000, 5),
)
def bures(inputs: Inputs) -> Contest:
    def pot(dtype: type, clock: Clock) -> float:
        import ot

        x: Array = inputs.x.astype(dtype)
        y: Array = inputs.y.astype(dtype)
        with clock:
            return float(ot.gaussian.empirical_bures_wasserstein_distance(x, y))

    def factor(points: Array) -> Array:
        variances, axes = np.linalg.eigh(np.cov(points.T, bias=True))
        return np.asarray(axes * np.sqrt(variances.clip(0)))

    shapes = np.linalg.norm(factor(inputs.x).T @ factor(inputs.y), "nuc")
    truth = (mean_cost(inputs.x, inputs.y) - 2 * shapes) ** 0.5
    peers: dict[str, Peer] = {"POT float32": partial(pot, np.float32), "POT float64": partial(pot, float)}
    return distance_contest("--kind bures", truth, peers)
