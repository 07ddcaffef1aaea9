"""Runs the chosen jobs of the peer benchmark, and prints their table."""

import argparse
import importlib
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import asdict, replace
from importlib import metadata
from pathlib import Path

from contest import JOBS, Inputs, Run, Workload, run_peer, run_stot
from workloads import make_clouds, write_clouds

PACKAGES = ("POT", "ott-jax", "jax", "geomloss", "pykeops", "torch", "regot", "numpy")
HEADER = (
    "| job | workload | stot | error | passes | memory | fastest peer | its time | ratio | goal |\n"
    + "|---" * 10
    + "|"
)


def versions(program: Path) -> str:
    installed = {
        package.name.lower().replace("_", "-"): package.version for package in metadata.distributions()
    }
    own = subprocess.run([program, "--version"], capture_output=True, text=True, check=True).stdout.strip()
    found = [f"{name} {installed.get(name.lower(), 'absent')}" for name in PACKAGES]
    return f"{own} on {len(os.sched_getaffinity(0))} cores; " + ", ".join(found)


def compete(name: str, workload: Workload, arguments: argparse.Namespace) -> list[Run]:
    """stot's run, and then the peers'. Each peer has until the best time of those before it."""

    def log(run: Run) -> Run:
        print(
            f"  {run.name}: {run.seconds:.3g} s, error {run.error}, {run.outcome}",
            file=sys.stderr,
            flush=True,
        )
        return run

    print(f"{name}, {workload.name} {workload.n} x {workload.m}", file=sys.stderr, flush=True)
    with tempfile.TemporaryDirectory() as folder:
        clouds = make_clouds(workload.name, workload.n, workload.m, arguments.seed)
        write_clouds(clouds, Path(folder))
        contest = JOBS[name][0](Inputs(*clouds, Path(folder), arguments.stot))
        runs = [log(run_stot(arguments.stot, contest, Path(folder)))]
        wanted = tuple(prefix.lower() for prefix in arguments.peer or [""])
        for peer in contest.peers:
            if runs[0].error is not None and peer.lower().startswith(wanted):
                limit = min(
                    [arguments.time_limit, *(run.seconds for run in runs[1:] if run.outcome == "right")]
                )
                runs.append(log(run_peer(peer, contest, limit, max(arguments.time_limit, 300))))
    return runs


def table_row(name: str, workload: Workload, runs: list[Run]) -> str:
    ours, *peers = runs
    cells = [name, f"{workload.name} {workload.n:,} x {workload.m:,}"]
    if ours.error is None:
        return "| " + " | ".join([*cells, ours.outcome]) + " |"
    cells += [
        f"{ours.seconds:.3g} s",
        f"{ours.error:.2g}" + ("" if ours.outcome == "right" else " (wrong)"),
        "" if ours.passes is None else f"{ours.passes:.1f}",
        f"{ours.megabytes:.0f} MB",
    ]
    counted = [run for run in peers if run.outcome == "right"] or [
        run for run in peers if run.outcome == "cut off"
    ]
    if counted:
        best = min(counted, key=lambda run: run.seconds)
        over = "> " if best.outcome == "cut off" else ""
        cells += [best.name, f"{over}{best.seconds:.3g} s", f"{over}{best.seconds / ours.seconds:.1f}x"]
    else:
        cells += ["none is right" if peers else "", "", ""]
    return "| " + " | ".join([*cells, f"{workload.goal:g}x" if workload.goal else ""]) + " |"


def chosen(arguments: argparse.Namespace) -> list[tuple[str, Workload]]:
    for file in sorted(Path(__file__).with_name("jobs").glob("[a-z]*.py")):
        importlib.import_module(f"jobs.{file.stem}")
    if unknown := set(arguments.job) - set(JOBS):
        sys.exit(f"unknown job {', '.join(sorted(unknown))}; there are {', '.join(JOBS)}")

    def scaled(rows: int) -> int:
        return max(round(rows * float(arguments.scale)), 16)

    return [
        (name, replace(workload, n=scaled(workload.n), m=scaled(workload.m)))
        for name in arguments.job or JOBS
        for workload in JOBS[name][1]
        if not arguments.workload
        or {workload.name, f"{workload.name}:{workload.n}"} & set(arguments.workload)
    ]


def run(arguments: argparse.Namespace) -> int:
    entries = chosen(arguments)
    if not entries:
        sys.exit("no such workload; see --list")
    if arguments.list:
        for name, workload in entries:
            print(f"{name:24}{workload.name}:{workload.n} x {workload.m}")
        return 0
    results = [(name, workload, compete(name, workload, arguments)) for name, workload in entries]
    described = versions(arguments.stot)
    print(described + "\n", HEADER, *(table_row(*result) for result in results), sep="\n")
    if arguments.json:
        rows = [
            {"job": name, **asdict(load), "runs": [asdict(r) for r in runs]} for name, load, runs in results
        ]
        arguments.json.write_text(json.dumps({"versions": described, "rows": rows}, indent=1))
    return 0 if all(runs[0].outcome == "right" for *_, runs in results) else 1
