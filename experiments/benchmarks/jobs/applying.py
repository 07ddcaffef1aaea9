"""New rows through a solved transport. Everyone gets the same potential."""

from collections.abc import Callable
from functools import partial

import numpy as np
from checks import mean_cost, scores
from contest import Array, Clock, Contest, Inputs, Peer, Workload, job

SIZES = (
    Workload("colour", 20_000, 1_000, 5),
    Workload("colour", 1_000_000, 2_000, 5),
    Workload("fashion64", 100_000, 5_000, 5),
)
CHECKED_ROWS = 2_000
Mover = Callable[[Array], Array]


def in_blocks(move: Mover, x: Array, rows: int, clock: Clock) -> Array:
    move(x[:rows])
    with clock:
        moved = np.concatenate([move(x[first : first + rows]) for first in range(0, len(x), rows)])
    return moved[:CHECKED_ROWS]


def pot(x: Array, y: Array, potential: Array, epsilon: float, clock: Clock) -> Array:
    import ot

    def move(block: Array) -> Array:
        if epsilon == 0:
            return np.asarray((ot.dist(block, y) - potential).argmin(axis=1))
        return np.asarray(ot.semidiscrete.semidiscrete_ot_map(y, block, potential, reg=epsilon))

    return in_blocks(move, x, 250, clock)


def ott(x: Array, y: Array, potential: Array, epsilon: float, clock: Clock) -> Array:
    import jax
    from ott.geometry.pointcloud import PointCloud

    def move(block: Array) -> Array:
        gains = potential - PointCloud(block, y).cost_matrix
        return gains.argmax(axis=1) if epsilon == 0 else jax.nn.softmax(gains / epsilon) @ y  # type: ignore[no-any-return]

    compiled = jax.jit(move)
    return in_blocks(lambda block: np.asarray(compiled(block)), x, 1_000, clock)


def keops(x: Array, y: Array, potential: Array, epsilon: float, clock: Clock) -> Array:
    from pykeops.numpy import LazyTensor

    def move(block: Array) -> Array:
        targets = LazyTensor(y[None])
        gains = LazyTensor(potential[None, :, None]) - ((LazyTensor(block[:, None]) - targets) ** 2).sum(-1)
        if epsilon == 0:
            return np.asarray(gains.argmax(axis=1).ravel())
        return np.asarray(
            (gains * LazyTensor(np.array([1 / epsilon], y.dtype))).sumsoftmaxweight(targets, axis=1)
        )

    return in_blocks(move, x, 10_000, clock)


def prepare(inputs: Inputs, epsilon: float) -> tuple[Array, dict[str, Peer]]:
    """The exact scores of the checked rows, and the peers."""
    inputs.write("sample.h5", points=inputs.x[: len(inputs.y)])
    inputs.run(f"solve sample.h5 target.h5 --epsilon {epsilon} --output result.h5")
    potential = inputs.read("potential")
    new = inputs.x[::-1].copy()
    inputs.write("new.h5", points=new)
    shared = new, inputs.y, potential.astype(np.float32), epsilon
    peers: dict[str, Peer] = {
        "OTT-JAX": partial(ott, *shared),
        "KeOps": partial(keops, *shared),
        "POT": partial(pot, *shared),
    }
    return np.vstack(list(scores(new[:CHECKED_ROWS], inputs.y, potential))), peers


@job(*SIZES)
def assign(inputs: Inputs) -> Contest:
    """The error is the worst excess cost of a chosen target, over the mean cost."""
    exact, peers = prepare(inputs, 0)
    unit = mean_cost(inputs.x, inputs.y)
    return Contest(
        "apply result.h5 new.h5 --assign --output out.h5",
        lambda _: inputs.read("index", "out.h5")[:CHECKED_ROWS],
        lambda index: float((exact.max(axis=1) - exact[np.arange(len(index)), index]).max() / unit),
        1e-5,
        peers,
    )


@job(*SIZES)
def barycentric_map(inputs: Inputs) -> Contest:
    unit = mean_cost(inputs.x, inputs.y)
    exact, peers = prepare(inputs, 0.01 * unit)
    shares = np.exp((exact - exact.max(axis=1, keepdims=True)) / (0.01 * unit))
    truth = shares @ inputs.y / shares.sum(axis=1, keepdims=True)
    return Contest(
        "apply result.h5 new.h5 --map --output out.h5",
        lambda _: inputs.read("points", "out.h5")[:CHECKED_ROWS],
        lambda mapped: float(np.abs(mapped - truth).max() / unit**0.5),
        1e-3,
        peers,
    )
