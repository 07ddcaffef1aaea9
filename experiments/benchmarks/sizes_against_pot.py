"""Times stot.solve beside POT's quickest calls, from points in memory, over a range of sizes.

    PYTHONPATH=build/python .venv/bin/python experiments/benchmarks/sizes_against_pot.py [SIZE ...]

Both stop at an L1 marginal error of 1e-3. A time is the best of the runs that fit in a fifth of a second.
Where the race is close, the ratio in brackets is that of ot.solve_sample.
"""

import math
import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import ot
import stot
from numpy.typing import NDArray

Points = NDArray[np.float64]
EPSILON_SHARES = (0, 0.1, 0.01)


def best_time(job: Callable[[], float]) -> tuple[float, float]:
    time.sleep(0.15)  # The other library's idle threads spin for a while.
    best, deadline = math.inf, time.perf_counter() + 0.2
    while best == math.inf or time.perf_counter() < deadline:
        start = time.perf_counter()
        value = job()
        best = min(best, time.perf_counter() - start)
    return best, value


def by_pot(x: Points, y: Points, epsilon: float) -> float:
    weights, costs = np.full(len(x), 1 / len(x)), ot.dist(x, y)
    if epsilon == 0:
        return float(ot.emd2(weights, weights, costs, numItermax=10**9))
    # POT tests the L2 error, which this keeps from exceeding an L1 error of 1e-3.
    return float(
        ot.sinkhorn2(weights, weights, costs, epsilon, numItermax=10**5, stopThr=1e-3 / len(x) ** 0.5)
    )


def by_solve_sample(x: Points, y: Points, epsilon: float) -> float:
    tolerance = 1e-3 / len(x) ** 0.5
    return float(ot.solve_sample(x, y, reg=epsilon or None, max_iter=10**9, tol=tolerance).value_linear)


def by_stot(x: Points, y: Points, epsilon: float) -> float:
    return stot.solve(x, y, epsilon=epsilon, progress=False).transport_cost


def compare(size: int, dimension: int, share: float) -> str:
    random = np.random.default_rng(size)
    x, y = random.normal(size=(size, dimension)), random.random((size, dimension)) * 3
    epsilon = share * float(ot.dist(x[:1000], y[:1000]).mean())
    ours, value = best_time(partial(by_stot, x, y, epsilon))
    theirs, their_value = best_time(partial(by_pot, x, y, epsilon))
    if not math.isclose(value, their_value, rel_tol=3e-3 if share else 1e-9):
        sys.exit(f"the costs differ: {value} and {their_value}")
    cell = f"{1e3 * ours:.3g} ms, {theirs / ours:.1f}x"
    if theirs > 1.5 * ours:
        return cell
    return f"{cell} ({best_time(partial(by_solve_sample, x, y, epsilon))[0] / ours:.1f}x)"


def main() -> None:
    print(f"stot {stot.__version__}'s time, and POT {ot.__version__}'s over it, by epsilon / mean cost\n")
    print("| n = m | d | " + " | ".join(map(str, EPSILON_SHARES)) + " |\n" + "|---" * 5 + "|")
    for size in map(int, sys.argv[1:] or ["10", "30", "100", "300", "1000", "3000", "10000"]):
        for dimension in (3, 64, 784):
            cells = [compare(size, dimension, share) for share in EPSILON_SHARES]
            print(f"| {size} | {dimension} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
