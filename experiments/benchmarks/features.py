"""Each feature of the wide timing table: how stot is asked for it, and how its peers are."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
import stot
from contest import Array, Clock, Peer

EPSILON_SHARE = 0.02


def pot_costs(x: Array, y: Array, cost: str) -> Array:
    import ot
    from sklearn.metrics.pairwise import haversine_distances

    if cost == "dot":
        return np.asarray(-x @ y.T)
    if cost == "haversine":
        return np.asarray(6371.0088 * haversine_distances(np.radians(x), np.radians(y)), x.dtype)
    return np.asarray(ot.dist(x, y, cost.partition(":")[0], p=3), x.dtype)


@dataclass
class Case:
    x: Array
    y: Array
    a: Array | None = None
    b: Array | None = None
    cost: str = "sqeuclidean"  # "matrix" gives everyone the squared Euclidean costs ready made.

    @cached_property
    def matrix(self) -> Array:
        return pot_costs(self.x.astype(float), self.y.astype(float), "sqeuclidean")

    @cached_property
    def mean_cost(self) -> float:
        cost = "sqeuclidean" if self.cost == "matrix" else self.cost
        return float(np.abs(pot_costs(self.x[:500], self.y[:500], cost)).mean())

    @property
    def epsilon(self) -> float:
        return EPSILON_SHARE * self.mean_cost

    def arrays(self, dtype: type) -> tuple[Array, Array, Array, Array]:
        a, b = (np.ones(len(z)) if w is None else w for z, w in ((self.x, self.a), (self.y, self.b)))
        return (
            self.x.astype(dtype),
            self.y.astype(dtype),
            (a / a.sum()).astype(dtype),
            (b / b.sum()).astype(dtype),
        )

    def costs(self, x: Array, y: Array) -> Array:
        return (
            self.matrix.astype(x.dtype, copy=False) if self.cost == "matrix" else pot_costs(x, y, self.cost)
        )

    def solve(self, **options: Any) -> stot.Result:
        if self.cost == "matrix":
            return stot.solve(cost_matrix=self.matrix, progress=False, **options)
        return stot.solve(self.x, self.y, self.a, self.b, cost=self.cost, progress=False, **options)

    def distance(self, **options: Any) -> float:
        return stot.distance(self.x, self.y, self.a, self.b, progress=False, **options)


@dataclass
class Feature:
    call: Callable[[], Any]  # Through Python. It gives an answer like the peers'.
    peers: dict[str, Peer]
    tolerance: float  # A peer counts if it is this close to stot, relatively.
    command: str | None = None
    options: dict[str, Any] = field(default_factory=dict)


def on_clock(work: Callable[..., Any], case: Case, dtype: type, clock: Clock) -> Any:
    arrays = case.arrays(dtype)
    with clock, np.errstate(all="ignore"):
        return work(*arrays)


def pot_peers(work: Callable[..., Any], case: Case) -> dict[str, Peer]:
    return {
        f"POT {dtype.__name__}": partial(on_clock, work, case, dtype) for dtype in (np.float32, np.float64)
    }


def geomloss_peers(case: Case, gradient: bool, **options: Any) -> dict[str, Peer]:
    def run(backend: str, clock: Clock) -> Any:
        import torch
        from geomloss import SamplesLoss

        torch.set_num_threads(len(os.sched_getaffinity(0)))

        def work(x: Any, y: Any, a: Any, b: Any) -> Any:
            value = 2 * SamplesLoss(backend=backend, **options)(a, x.requires_grad_(gradient), b, y)
            return torch.autograd.grad(value, x)[0].numpy() if gradient else float(value)

        work(*(torch.from_numpy(array[:20]) for array in case.arrays(np.float32)))
        tensors = [torch.from_numpy(array) for array in case.arrays(np.float32)]
        with clock:
            return work(*tensors)

    return {f"GeomLoss {backend}": partial(run, backend) for backend in ("tensorized", "online")}


def sinkhorn_value(costs: Array, a: Array, b: Array, epsilon: float, error: float) -> float:
    import ot

    # POT stops on the L2 error, which is at least the L1 error over sqrt(m).
    _, log = ot.sinkhorn(
        a, b, costs, epsilon, numItermax=10**5, stopThr=error / len(b) ** 0.5, log=True, warn=False
    )
    return float(epsilon * (a @ np.log(log["u"] / a) + b @ np.log(log["v"] / b)))


def exact(case: Case) -> Feature:
    import ot

    def pot(x: Array, y: Array, a: Array, b: Array) -> float:
        return float(ot.emd2(a, b, case.costs(x, y), numItermax=2**62))

    return Feature(lambda: case.solve().value, {"POT": partial(on_clock, pot, case, float)}, 1e-8, "solve")


def entropic(case: Case) -> Feature:
    peers = pot_peers(lambda x, y, a, b: sinkhorn_value(case.costs(x, y), a, b, case.epsilon, 1e-3), case)
    options = {"epsilon": case.epsilon}
    return Feature(lambda: case.solve(**options).value, peers, 1e-3, "solve", options)


def unbalanced(case: Case) -> Feature:
    import ot

    def pot(x: Array, y: Array, a: Array, b: Array) -> float:
        costs = case.costs(x, y)
        plan = ot.unbalanced.sinkhorn_unbalanced(a, b, costs, case.epsilon, case.mean_cost, stopThr=1e-4)
        return float((plan * costs).sum())

    options = {"epsilon": case.epsilon, "unbalanced": case.mean_cost}
    return Feature(lambda: case.solve(**options).transport_cost, pot_peers(pot, case), 1e-2, "solve", options)


def divergence(case: Case) -> Feature:
    def pot(x: Array, y: Array, a: Array, b: Array) -> float:
        # The value's error is quadratic in the marginals', so a loose stop is enough.
        terms = ((x, y, a, b), (x, x, a, a), (y, y, b, b))
        values = [sinkhorn_value(case.costs(u, v), p, q, case.epsilon, 0.02) for u, v, p, q in terms]
        return float(np.dot(values, (1, -0.5, -0.5)))

    peers = pot_peers(pot, case)
    if case.cost == "sqeuclidean":
        peers |= geomloss_peers(case, False, blur=(case.epsilon / 2) ** 0.5, scaling=0.9)
    options = {"kind": "sinkhorn", "epsilon": case.epsilon, "cost": case.cost}
    return Feature(partial(case.distance, **options), peers, 3e-3, "distance", options)


def gradient(case: Case) -> Feature:
    """Of the divergence, in the source's points."""
    import stot.torch
    import torch

    torch.set_num_threads(1)  # The peers' processes are forks, and would wait for PyTorch's threads forever.

    def call() -> Array:
        x, y = torch.from_numpy(case.x).requires_grad_(), torch.from_numpy(case.y)
        loss = stot.torch.distance(x, y, case.a, case.b, kind="sinkhorn", epsilon=case.epsilon)
        return np.asarray(torch.autograd.grad(loss, x)[0])

    return Feature(call, geomloss_peers(case, True, blur=(case.epsilon / 2) ** 0.5, scaling=0.9), 0.2)


def sliced(case: Case) -> Feature:
    import ot

    peers = pot_peers(lambda x, y, a, b: ot.sliced_wasserstein_distance(x, y, a, b, 500, seed=0), case)
    return Feature(partial(case.distance, kind="sliced"), peers, 0.15, "distance", {"kind": "sliced"})


def mmd(case: Case) -> Feature:
    options = {"kind": "mmd", "bandwidth": case.mean_cost**0.5 / 2}
    peers = geomloss_peers(case, False, loss="gaussian", blur=options["bandwidth"])
    return Feature(lambda: case.distance(**options) ** 2, peers, 1e-3, "distance", options)


def bures(case: Case) -> Feature:
    import ot

    def pot(x: Array, y: Array, a: Array, b: Array) -> float:
        return float(ot.gaussian.empirical_bures_wasserstein_distance(x, y, ws=a[:, None], wt=b[:, None]))

    return Feature(
        partial(case.distance, kind="bures"), pot_peers(pot, case), 1e-3, "distance", {"kind": "bures"}
    )


def barycentric_map(case: Case) -> Feature:
    import ot

    result = case.solve(epsilon=case.epsilon)

    def pot(x: Array, y: Array, _: Array, b: Array) -> Array:
        potential = result.potential.astype(x.dtype)
        blocks = np.array_split(x, 1 + len(x) * len(y) // 500_000)
        return np.vstack(
            [ot.semidiscrete.semidiscrete_ot_map(y, z, potential, b, reg=case.epsilon) for z in blocks]
        )

    return Feature(partial(result.map, case.x), pot_peers(pot, case), 1e-3, "apply", {"map": True})


def adapt(case: Case) -> Feature:
    import ot
    from sklearn.neighbors import KNeighborsClassifier

    labels, epsilon = case.x.argmax(axis=1), case.mean_cost / 10

    def pot(x: Array, y: Array, a: Array, b: Array) -> Array:
        plan = ot.sinkhorn(a, b, ot.dist(x, y), epsilon, stopThr=1e-3 / len(y) ** 0.5, warn=False)
        moved = plan @ y / a[:, None]
        KNeighborsClassifier(1).fit(moved, labels).predict(y)
        return np.asarray(moved)

    weights = {} if case.a is None else {"source_weights": case.a, "target_weights": case.b}
    call = partial(
        stot.adapt, case.x, case.y, source_labels=labels, epsilon=epsilon, progress=False, **weights
    )
    options = {"epsilon": epsilon, "source-labels": "labels.h5:labels"}
    return Feature(lambda: call().points, pot_peers(pot, case), 1e-2, "adapt", options)


FEATURES: dict[str, Callable[[Case], Feature]] = {
    **{
        make.__name__: make
        for make in (exact, entropic, unbalanced, divergence, gradient, sliced, mmd, bures)
    },
    "map": barycentric_map,
    "adapt": adapt,
}
