"""Unregularised transport from an endless source. An answer is the target's potential."""

from collections.abc import Callable
from functools import partial

import numpy as np
from checks import chi_square
from contest import Array, Clock, Contest, Inputs, Peer, Workload, job

GOAL = 1e-2


def ott_adagrad(y: Array, rate: float, error: Callable[[Array], float], clock: Clock) -> Array:
    """OTT's own steps on the inner-product cost, stopped by the benchmark's check, which is not timed."""
    import jax
    import optax
    from ott.geometry import costs, semidiscrete_pointcloud
    from ott.problems.linear.semidiscrete_linear_problem import SemidiscreteLinearProblem
    from ott.solvers.linear import semidiscrete

    geometry = semidiscrete_pointcloud.SemidiscretePointCloud(
        jax.random.normal, jax.numpy.asarray(y), costs.NegDotProduct(), epsilon=0.0
    )
    problem = SemidiscreteLinearProblem(geometry)
    solver = semidiscrete.SemidiscreteSolver(
        num_iterations=10**5, batch_size=2048, optimizer=optax.adagrad(rate, 0.0, 1e-20), error_num_repeats=1
    )
    zeros, history = jax.numpy.zeros(len(y)), jax.numpy.zeros(solver.num_iterations)
    state = semidiscrete.SemidiscreteState(
        it=jax.numpy.array(0),
        epsilon=zeros[0],
        g=zeros,
        g_ema=zeros,
        opt_state=solver.optimizer.init(zeros),
        losses=history,
        grad_norms=history,
        errors=history[:100],
    )
    step = jax.jit(lambda now: solver.step(jax.random.key(now.it), now, problem))
    step(step(state))
    while True:
        with clock:
            for _ in range(max(50, int(state.it) // 5)):
                state = step(state)
            potential = 2 * np.asarray(state.g_ema, float) + (y.astype(float) ** 2).sum(axis=1)
        if error(potential) <= GOAL:
            return np.asarray(potential)


def pot_sgd(y: Array, error: Callable[[Array], float], clock: Clock) -> Array:
    """POT has no stopping test, so its steps are doubled until the answer is right. Only the last attempt's
    time counts."""
    import ot

    steps = 500
    while True:
        clock.seconds = 0
        with clock:
            potential = ot.semidiscrete.solve_semidiscrete(y, "normal", max_iter=steps, batch_size=512)
        if error(potential) <= GOAL:
            return np.asarray(potential)
        steps *= 2


def fresh_samples(source: str, y: Array, noise: float) -> Array:
    shape = int((2 * len(y)) ** 0.5 / noise), y.shape[1]
    rng = np.random.default_rng(12345)
    return rng.standard_normal(shape, np.float32) if source == "@gaussian" else rng.random(shape, np.float32)


@job(Workload("noise", 16, 10_000, 10))
def semidiscrete(inputs: Inputs) -> Contest:
    """The time to a chi-square of 0.01."""
    error = partial(chi_square, fresh_samples("@gaussian", inputs.y, GOAL / 20), inputs.y)
    peers: dict[str, Peer] = {
        f"OTT-JAX AdaGrad {rate}": partial(ott_adagrad, inputs.y, rate, error) for rate in (0.5, 2.0)
    }
    peers["POT averaged SGD"] = partial(pot_sgd, inputs.y, error)
    command = f"solve @gaussian target.h5 --tol {GOAL**0.5} --output result.h5"
    return Contest(command, lambda _: inputs.read("potential"), error, GOAL, peers)


@job(Workload("noise", 16, 1_000), Workload("colour", 16, 1_000))
def semidiscrete_floor(inputs: Inputs) -> Contest:
    """The error is the chi-square after N samples over m / N, which no method gets much below."""
    source, allowed = ("@uniform", 5) if inputs.y.shape[1] == 3 else ("@gaussian", 3)
    floor = 1e-3
    samples = fresh_samples(source, inputs.y, floor / 20)
    return Contest(
        f"solve {source} target.h5 --tol 0 --max-samples {round(len(inputs.y) / floor)} --output result.h5",
        lambda _: inputs.read("potential"),
        lambda potential: chi_square(samples, inputs.y, potential) / floor,
        allowed,
    )
