"""Runs the stot program as a user does, and makes and checks its files with h5py."""

import functools
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np

ROOT = Path(__file__).parents[2]
PROGRAM = os.environ.get("STOT", str(ROOT / "build" / "stot"))


def command_line(*arguments):
    """Each string is split at its spaces. Anything else is one word."""
    return [PROGRAM, *(w for a in arguments for w in (a.split() if isinstance(a, str) else [str(a)]))]


def start(*arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command_line(*arguments), **{**pipes, **options})


def run(*arguments, status=0, **options):
    done = subprocess.run(command_line(*arguments), capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def report(*arguments, status=0):
    return json.loads(run(*arguments, "--json", status=status).stdout)


@functools.cache
def why_no_gpu():
    """What the program says if it cannot use a GPU, and otherwise nothing."""
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder, "x.h5"), np.eye(2))
        done = subprocess.run(
            command_line("solve x.h5 x.h5 --device cuda"), cwd=folder, capture_output=True, text=True
        )
    return done.stderr.strip() if done.returncode == 2 else ""


def folder_contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def refusal(*arguments, status=2, **options):
    """The message of a run that must fail, say why in one line, and leave every file as it was."""
    before = folder_contents()
    done = run(*arguments, status=status, **options)
    assert done.stdout == ""
    assert done.stderr.count("\n") == 1, done.stderr
    assert folder_contents() == before
    return done.stderr


def wait_until(condition, process):
    while not condition():
        assert process.poll() is None, process.communicate()
        time.sleep(0.001)


def write(path, points, weights=None, **layout):
    with h5py.File(path, "w") as file:
        file.create_dataset("points", data=points, **layout)
        if weights is not None:
            file["weights"] = weights


def read(path, name="potential"):
    with h5py.File(path) as file:
        return file[name][()]


def write_clouds(n=300, m=40, dimension=3, seed=0):
    """x.h5 and y.h5."""
    random = np.random.default_rng(seed)
    x, y = random.normal(size=(n, dimension)), random.normal(size=(m, dimension)) + 1
    write("x.h5", x)
    write("y.h5", y)
    return x, y


def squared_distances(x, y):
    return ((x[:, None] - y[None]) ** 2).sum(axis=2)


def semi_dual(costs, potential, epsilon):
    """The value and the marginal error at a potential, for equal weights and a positive epsilon."""
    scores = (potential - costs) / epsilon
    best = scores.max(axis=1)
    shares = np.exp(scores - best[:, None])
    value = potential.mean() - epsilon * (best + np.log(shares.mean(axis=1))).mean()
    mass = (shares / shares.sum(axis=1, keepdims=True)).mean(axis=0)
    return value, np.abs(mass - 1 / len(potential)).sum()
