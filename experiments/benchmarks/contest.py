"""What a job of the peer benchmark is made of, and how its contestants are timed."""

import importlib
import json
import math
import multiprocessing
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray
from workloads import Points

Array = NDArray[Any]
Report = dict[str, Any]


def wants_repeat(times: Sequence[float]) -> bool:
    """Short runs are repeated, and the best counts: three times within 4 s, and for 50 ms at least."""
    return sum(times) < (4.0 if len(times) < 3 else 0.05)


class Clock:
    """A peer does its timed work under `with clock:`, as often as it likes. Imports, compilation and
    checks stay outside. `work` is the number of units done, where a job compares rates."""

    def __init__(self, parent: Connection) -> None:
        self.parent = parent
        self.seconds = 0.0
        self.work = 1.0

    def __enter__(self) -> None:
        self.parent.send(("started", self.seconds))
        self.start = time.perf_counter()

    def __exit__(self, *_: object) -> None:
        self.seconds += time.perf_counter() - self.start
        self.parent.send(("paused", self.seconds))


Peer = Callable[[Clock], Any]


@dataclass
class Inputs:
    x: Points
    y: Points
    folder: Path  # Holds source.h5 and target.h5, and is where stot runs.
    program: Path

    def run(self, command: str) -> None:
        """Runs stot off the clock, to prepare a contest."""
        subprocess.run(
            [self.program.resolve(), *command.split()], cwd=self.folder, capture_output=True, check=True
        )

    def read(self, name: str, file: str = "result.h5") -> Array:
        with h5py.File(self.folder / file) as opened:
            return np.asarray(opened[name])

    def write(self, file: str, **datasets: Array) -> None:
        with h5py.File(self.folder / file, "w") as opened:
            for name, values in datasets.items():
                opened[name] = values


@dataclass
class Contest:
    command: str  # stot's arguments, without --json.
    answer: Callable[[Report], Any]  # stot's answer, in the form that the peers return.
    error: Callable[[Any], float]  # Of anyone's answer, found without their help.
    tolerance: float  # An answer with a larger error does not count.
    peers: dict[str, Peer] = field(default_factory=dict)  # The likely fastest first.
    work: Callable[[Report], float] = lambda _: 1.0  # As Clock.work, for stot.


@dataclass(frozen=True)
class Workload:
    name: str
    n: int
    m: int
    goal: float | None = None  # The ratio to the fastest peer that stot aims for.


Job = Callable[[Inputs], Contest]
JOBS: dict[str, tuple[Job, Sequence[Workload]]] = {}


def job(*workloads: Workload) -> Callable[[Job], Job]:
    """Enters a function of jobs/*.py in the benchmark, under its own name."""

    def enter(function: Job) -> Job:
        JOBS[function.__name__.replace("_", "-")] = function, workloads
        return function

    return enter


@dataclass
class Run:
    name: str
    seconds: float = math.inf
    error: float | None = None
    outcome: str = "right"  # Or "wrong", "cut off" (then `seconds` is a lower limit), or why it failed.
    megabytes: float | None = None
    passes: float | None = None

    def judged(self, contest: Contest, answer: Any) -> "Run":
        self.error = float(contest.error(answer))
        self.outcome = "right" if self.error <= contest.tolerance else "wrong"
        return self


# A child's peak memory starts from its parent's, so a small process stands between.
LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - start, usage.ru_maxrss / 1024, os.waitstatus_to_exitcode(status), file=sys.stderr)
"""


def launch(command: Sequence[str | Path], folder: Path) -> tuple[float, float, str]:
    """The seconds, peak megabytes and output of a whole process, which may stop unconverged but not fail."""
    done = subprocess.run(
        [sys.executable, "-S", "-c", LAUNCHER, *command],
        cwd=folder,
        capture_output=True,
        text=True,
        check=True,
    )
    *message, seconds, megabytes, status = done.stderr.split()
    if status not in ("0", "3"):
        raise ChildProcessError(" ".join(message) or f"exit status {status}")
    return float(seconds), float(megabytes), done.stdout


def run_stot(program: Path, contest: Contest, folder: Path) -> Run:
    """Times the whole process, which reads its files and writes its result."""
    times: list[float] = []
    while wants_repeat(times):
        try:
            seconds, megabytes, output = launch(
                [program.resolve(), *contest.command.split(), "--json"], folder
            )
        except ChildProcessError as error:
            return Run("stot", outcome=str(error))
        times.append(seconds)
    report = json.loads(output)
    run = Run("stot", min(times) / contest.work(report), megabytes=megabytes, passes=report.get("passes"))
    return run.judged(contest, contest.answer(report))


def serve_peer(peer: Peer, parent: Connection) -> None:
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Keeps a peer's chatter out of the table.
    try:
        times: list[float] = []
        while wants_repeat(times):
            clock = Clock(parent)
            answer = peer(clock)
            times.append(clock.seconds)
            parent.send(("answered", (min(times) / clock.work, answer)))
    except Exception as error:
        parent.send(("failed", f"{type(error).__name__}: {error}".splitlines()[0]))


def judge_peers(contest: Contest, runs: list[Run], names: Iterable[str], limit: float) -> Iterator[Run]:
    """Runs the named peers, and adds them to `runs`. Each has until the best time of those before it."""
    for name in names:
        best = min([limit, *(run.seconds for run in runs if run.outcome == "right")])
        runs.append(run_peer(name, contest, best, max(limit, 300)))
        yield runs[-1]


def fastest(runs: Sequence[Run]) -> Run | None:
    """Of those that are right, or else of those that were cut off."""
    counted = [run for run in runs if run.outcome == "right"] or [r for r in runs if r.outcome == "cut off"]
    return min(counted, key=lambda run: run.seconds, default=None)


def import_peers() -> None:
    """Spares each peer's process the seconds of importing POT and PyTorch. JAX does not survive a fork."""
    os.environ["POT_BACKEND_DISABLE_JAX"] = "1"
    importlib.import_module("ot")


def run_peer(name: str, contest: Contest, limit: float, setup_limit: float) -> Run:
    """Runs a peer in a process of its own, which is ended once its clock passes `limit`."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=serve_peer, args=(contest.peers[name], sender))
    child.start()
    sender.close()
    run, answer, event, patience = Run(name, outcome="ended without an answer"), None, "paused", setup_limit
    try:
        while receiver.poll(patience):
            event, value = receiver.recv()
            patience = max(limit - value, 0) if event == "started" else setup_limit
            if event == "answered":
                run.seconds, answer = value
            elif event == "failed":
                run.outcome = value
        if answer is None:
            run = (
                Run(name, limit, outcome="cut off")
                if event == "started"
                else Run(name, outcome="set-up too slow")
            )
    except EOFError:
        pass
    finally:
        child.kill()
        child.join()
    return run if answer is None else run.judged(contest, answer)
