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

from contest import JOBS, Inputs, Run, Workload, fastest, import_peers, judge_peers, run_stot
from workloads import make_clouds, write_clouds

PACKAGES = ("POT", "ott-jax", "jax", "geomloss", "pykeops", "torch", "regot", "numpy")
HEADER = (
    "| job | workload | stot | error | passes | memory | fastest peer | its time | ratio | goal |\n"
    + "|---" * 10
    + "|"
)


def peer_versions() -> str:
    installed = {
        package.name.lower().replace("_", "-"): package.version for package in metadata.distributions()
    }
    found = [f"{name} {installed.get(name.lower(), 'absent')}" for name in PACKAGES]
    return f"{len(os.sched_getaffinity(0))} cores; " + ", ".join(found)


class Record:
    """The runs so far, by contest and with stot's first. A file keeps them for as long as the peers' versions
    and the seed stay the same."""

    def __init__(self, path: Path | None, seed: int) -> None:
        self.path = path
        self.setting = f"{peer_versions()}; seed {seed}"
        kept = json.loads(path.read_text()) if path and path.exists() else {}
        contests = kept["contests"] if kept.get("setting") == self.setting else {}
        self.contests = {title: [Run(**run) for run in runs] for title, runs in contests.items()}

    def enter(self, title: str, runs: list[Run], latest: Run) -> None:
        print(
            f"  {latest.name}: {latest.seconds:.3g} s, error {latest.error}, {latest.outcome}",
            file=sys.stderr,
        )
        self.contests[title] = runs
        if self.path:
            contests = {title: [asdict(run) for run in runs] for title, runs in self.contests.items()}
            partial = self.path.with_name(self.path.name + ".partial")
            partial.write_text(json.dumps({"setting": self.setting, "contests": contests}, indent=1))
            partial.replace(self.path)


def compete(name: str, workload: Workload, arguments: argparse.Namespace, record: Record) -> list[Run]:
    """stot's run, and then the peers'. Those on record are not run again."""
    title = f"{name}, {workload.name} {workload.n} x {workload.m}"
    print(title, file=sys.stderr)
    with tempfile.TemporaryDirectory() as folder:
        clouds = make_clouds(workload.name, workload.n, workload.m, arguments.seed)
        write_clouds(clouds, Path(folder))
        contest = JOBS[name][0](Inputs(*clouds, Path(folder), arguments.stot))
        ours, peers = run_stot(arguments.stot, contest, Path(folder)), record.contests.get(title, [])[1:]
        record.enter(title, [ours, *peers], ours)
        wanted = tuple(prefix.lower() for prefix in arguments.peer or [""])
        known = {run.name for run in peers}
        names = [peer for peer in contest.peers if peer.lower().startswith(wanted) and peer not in known]
        if names and ours.error is not None:
            import_peers()
            for run in judge_peers(contest, peers, names, arguments.time_limit):
                record.enter(title, [ours, *peers], run)
    return [ours, *peers]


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
    if best := fastest(peers):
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
    record = Record(arguments.json, arguments.seed)
    results = [(name, workload, compete(name, workload, arguments, record)) for name, workload in entries]
    own = subprocess.run([arguments.stot, "--version"], capture_output=True, text=True, check=True).stdout
    print(
        f"{own.strip()} on {record.setting}\n", HEADER, *(table_row(*result) for result in results), sep="\n"
    )
    return 0 if all(runs[0].outcome == "right" for *_, runs in results) else 1
