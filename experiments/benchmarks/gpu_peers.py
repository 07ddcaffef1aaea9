"""FlashSinkhorn and OTT-JAX on the GPU, for the squared Euclidean cost and equal weights."""

import itertools
import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from contest import Array
from flash_sinkhorn.kernels.sinkhorn_flashstyle_sqeuclid import flashsinkhorn_lse_fused

# A little below the tolerance, since each peer measures its error in its own precision.
GOAL = 0.9e-3
BLOCKS = [
    {"block_m": m, "block_n": n, "block_k": k, "num_warps": warps, "num_stages": 3}
    for m, n, k, warps in itertools.product((128, 64), (128, 64), (32, 16), (4, 8))
]


def seconds_of(work: Callable[[], Any], runs: int = 3) -> float:
    """The least of a few runs."""
    times = []
    for _ in range(runs):
        torch.cuda.synchronize()
        start = time.perf_counter()
        work()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return min(times)


def time_blocks(dimension: int, tf32: bool, blocks: dict[str, int]) -> float:
    """Also leaves the compiled kernel in Triton's cache."""
    x = torch.rand(33792 if dimension <= 64 else 16896, dimension, device="cuda")
    zeros = torch.zeros(4096, device="cuda")
    return seconds_of(
        lambda: flashsinkhorn_lse_fused(x, x[:4096], zeros, zeros, 1.0, allow_tf32=tf32, **blocks)
    )


class Flash:
    """FlashSinkhorn's alternating iteration. Its own tuner takes minutes at these sizes, so the kernel's
    blocks are chosen on a smaller problem. Potentials are kept less the squared lengths, as it does."""

    def __init__(self, x: Array, y: Array, epsilon: float, tf32: bool) -> None:
        centre = (x.mean(axis=0) + y.mean(axis=0)) / 2
        self.x, self.y = (torch.from_numpy(points - centre).cuda() for points in (x, y))
        self.squares = (self.y.double() ** 2).sum(dim=1)
        self.epsilon, self.tf32 = epsilon, tf32
        self.blocks = min(BLOCKS, key=lambda blocks: time_blocks(x.shape[1], tf32, blocks))
        self.log_a, self.log_b = (torch.full((len(p),), -math.log(len(p)), device="cuda") for p in (x, y))

    def iterate(self, g: Any) -> tuple[Any, Any]:
        """The next potential, and the mass at this one: a c-transform in each direction."""
        options = {"allow_tf32": self.tf32, **self.blocks}
        f = flashsinkhorn_lse_fused(self.x, self.y, g, self.log_b, self.epsilon, **options)
        following = flashsinkhorn_lse_fused(self.y, self.x, f, self.log_a, self.epsilon, **options)
        return following, torch.exp((g - following) / self.epsilon) / len(g)

    def time_pass(self, potential: Array) -> tuple[float, Array]:
        g = torch.from_numpy(potential).cuda() - self.squares
        g = (g - g.mean()).float()
        mass = self.iterate(g)[1].double().cpu().numpy()
        return seconds_of(lambda: self.iterate(g), 2), mass

    def solve(self, limit: float) -> tuple[float, int, Array]:
        start, g = time.perf_counter(), -self.squares.float()
        for iteration in itertools.count(1):  # noqa: B007
            following, mass = self.iterate(g)
            if (mass - 1 / len(g)).abs().sum().item() <= GOAL or time.perf_counter() - start > limit:
                break
            g = following
        return time.perf_counter() - start, iteration, (g + self.squares).cpu().numpy()


def flash_multiscale(x: Array, y: Array, epsilon: float) -> tuple[float, int, Array]:
    """For d = 3. It rounds the coordinates to TF32, and does not count iterations."""
    from flash_sinkhorn import SamplesLoss

    loss = SamplesLoss(blur=epsilon**0.5, backend="multiscale", tol=GOAL, potentials=True, autotune=False)
    clouds = torch.from_numpy(x).cuda(), torch.from_numpy(y).cuda()
    potential = loss(*clouds)[1].double().cpu().numpy().ravel()
    return seconds_of(lambda: loss(*clouds), 1), 0, potential


def ott_sinkhorn(x: Array, y: Array, epsilon: float, limit: float) -> tuple[float, int, Array]:
    """With momentum and full float32 products, in rounds so that it can be cut off."""
    import jax
    from ott.geometry.pointcloud import PointCloud
    from ott.problems.linear.linear_problem import LinearProblem
    from ott.solvers.linear.acceleration import Momentum
    from ott.solvers.linear.sinkhorn import Sinkhorn

    # OTT 0.6 needs this for a cost matrix that is not stored, and newer releases of JAX hide it.
    if not hasattr(jax.interpreters.batching, "is_vmappable"):
        jax.interpreters.batching.is_vmappable = lambda _: False
    jax.config.update("jax_default_matmul_precision", "highest")
    per_round = 10
    solver = Sinkhorn(threshold=GOAL, max_iterations=per_round, momentum=Momentum(value=1.8))

    def one_round(source: Any, target: Any, f: Any, g: Any) -> tuple[Any, Any, Any]:
        out = solver(LinearProblem(PointCloud(source, target, epsilon=epsilon, batch_size=4000)), init=(f, g))
        return out.f, out.g, out.errors[0]

    centre = (x.mean(axis=0) + y.mean(axis=0)) / 2
    source, target, f, g = map(jax.device_put, (x - centre, y - centre, 0 * x[:, 0], 0 * y[:, 0]))
    compiled = jax.jit(one_round).lower(source, target, f, g).compile()
    start, iterations, error = time.perf_counter(), 0, math.inf
    while float(error) > GOAL and time.perf_counter() - start < limit:
        f, g, error = compiled(source, target, f, g)
        iterations += per_round
    return time.perf_counter() - start, iterations, np.asarray(g, float)
