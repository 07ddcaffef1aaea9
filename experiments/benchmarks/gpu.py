#!/usr/bin/env python3
"""Times stot on a GPU beside FlashSinkhorn and OTT-JAX, and checks every answer in float64.

    pip install flash-sinkhorn ott-jax "jax[cuda13]" h5py scikit-image
    experiments/benchmarks/gpu.py

Each line of output is JSON. An error is the L1 error of the target's marginal; for a pass, it is the L1
distance of its mass from the true mass.
"""

import argparse
import json
import multiprocessing
import os
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import gpu_peers
import numpy as np
import torch
from checks import mean_cost
from contest import Array, Inputs, Report
from workloads import make_clouds, write_clouds

DIMENSIONS = {"colour": 3, "fashion64": 64, "fashion784": 784}


def true_mass(x: Array, y: Array, potential: Array, epsilon: float) -> Array:
    rows, targets, g = (torch.from_numpy(array).cuda().double() for array in (x, y, potential))
    bias, mass = (g - (targets**2).sum(dim=1)) / epsilon, torch.zeros_like(g)
    for block in rows.split(2**28 // len(y)):
        mass += torch.addmm(bias, block, targets.T, alpha=2 / epsilon).softmax(dim=1).sum(dim=0)
    return np.asarray(mass.cpu().numpy() / len(x))


def say(**figures: Any) -> None:
    print(
        json.dumps({k: float(f"{v:.4g}") if isinstance(v, float) else v for k, v in figures.items()}),
        flush=True,
    )


def run_stot(build: Path, folder: Path, command: str, runs: int) -> tuple[float, Report]:
    """The median time of the whole process, and its report."""
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        words = [str(build / "stot"), "solve", *command.split(), "--device", "cuda", "--json"]
        done = subprocess.run(words, cwd=folder, stdout=subprocess.PIPE, check=False)
        times.append(time.perf_counter() - start)
    return float(np.median(times)), json.loads(done.stdout)


def compare(name: str, size: int, with_peers: bool, folder: Path, arguments: argparse.Namespace) -> None:
    x, y = make_clouds(name, size, size)
    files = write_clouds((x, y), folder)
    epsilon = 0.01 * mean_cost(x, y)
    tell = partial(say, workload=name, size=size)

    def error(potential: Array) -> float:
        return float(np.abs(true_mass(x, y, potential, epsilon) - 1 / size).sum())

    command = f"source.h5 target.h5 --epsilon {epsilon} --output result.h5"
    seconds, report = run_stot(arguments.build, folder, command, 3 if with_peers else 1)
    found = error(Inputs(x, y, folder, arguments.build / "stot").read("potential"))
    tell(solve="stot, whole process", seconds=seconds, passes=report["passes"], error=found)
    if not with_peers:
        return
    words = [arguments.build / "gpu_benchmark", *files, str(epsilon), folder / "mass"]
    times = json.loads(subprocess.run(words, stdout=subprocess.PIPE, check=True).stdout)
    potential, mass = np.fromfile(folder / "mass").reshape(2, -1)
    truth = true_mass(x, y, potential, epsilon)
    tell(solve="stot, from memory", seconds=times.pop("solve"), error=error(potential))
    tell(one_pass="stot", seconds=times.pop("pass"), error=float(np.abs(mass - truth).sum()), **times)

    solvers = {}
    for precision in ("float32", "TF32") if "flash" in arguments.peer else ():
        flash = gpu_peers.Flash(x, y, epsilon, precision == "TF32")
        seconds, mass = flash.time_pass(potential)
        tell(one_pass=f"FlashSinkhorn {precision}", seconds=seconds, error=float(np.abs(mass - truth).sum()))
        solvers[f"FlashSinkhorn {precision}"] = partial(flash.solve, arguments.time_limit)
    if "flash" in arguments.peer and x.shape[1] == 3:
        solvers["FlashSinkhorn multiscale"] = partial(gpu_peers.flash_multiscale, x, y, epsilon)
    if "ott" in arguments.peer:
        solvers["OTT-JAX"] = partial(gpu_peers.ott_sinkhorn, x, y, epsilon, arguments.time_limit)
    for peer, solve in solvers.items():
        try:
            seconds, iterations, potential = solve()
            cut_off = seconds > arguments.time_limit
            tell(solve=peer, seconds=seconds, iterations=iterations, error=error(potential), cut_off=cut_off)
        except Exception as failure:
            tell(solve=peer, failed=repr(failure)[:300])


def sample_rate(name: str, folder: Path, arguments: argparse.Namespace) -> None:
    """Semi-discrete transport at epsilon 0, from an endless source."""
    write_clouds(make_clouds(name, 1, 100_000), folder)
    source = "@uniform" if name == "colour" else "@gaussian"
    seconds, report = run_stot(arguments.build, folder, f"{source} target.h5 --tol 0 --max-samples 1e8", 1)
    say(
        workload=name,
        source=source,
        seconds=seconds,
        samples_per_second=report["samples"] / seconds,
        error_limit=report["marginal_error"],
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--job", nargs="+", choices=["peers", "million", "samples"], default=["peers", "million", "samples"])
    add("--workload", nargs="+", choices=DIMENSIONS, default=list(DIMENSIONS))
    add("--peer", nargs="*", choices=["flash", "ott"], default=["flash", "ott"])
    add("--size", type=int, default=100_000, help="points a side, beside the peers")
    add("--time-limit", type=float, default=60, metavar="SECONDS", help="for each peer's solve")
    add(
        "--build",
        type=lambda path: Path(path).resolve(),
        default=Path(__file__).resolve().parents[2] / "build",
    )
    arguments = parser.parse_args()
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    say(card=torch.cuda.get_device_name(), cores=len(os.sched_getaffinity(0)))
    if "peers" in arguments.job and "flash" in arguments.peer:
        dimensions = [DIMENSIONS[name] for name in arguments.workload]
        kernels = [
            (d, tf32, blocks) for d in dimensions for tf32 in (False, True) for blocks in gpu_peers.BLOCKS
        ]
        with multiprocessing.get_context("spawn").Pool(min(12, os.cpu_count() or 1)) as compilers:
            compilers.starmap(gpu_peers.time_blocks, kernels, chunksize=1)
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.workload:
            if "peers" in arguments.job:
                compare(name, arguments.size, True, Path(folder), arguments)
            if "million" in arguments.job and name != "fashion784":
                compare(name, 1_000_000, False, Path(folder), arguments)
            if "samples" in arguments.job and name != "fashion784":
                sample_rate(name, Path(folder), arguments)


if __name__ == "__main__":
    main()
