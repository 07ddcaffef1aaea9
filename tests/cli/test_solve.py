import contextlib
import os
import pty
import re
import subprocess

import h5py
import numpy as np
import pytest
from program import command_line, read, report, run, semi_dual, squared_distances, write, write_clouds

METHODS = ["sag", "saga", "asgd", "sinkhorn", "newton", "emd"]
KEYS = [
    "value",
    "transport_cost",
    "lower_bound",
    "upper_bound",
    "value_stderr",
    "marginal_error",
    "converged",
    "stop_reason",
    "method",
    "epsilon",
    "passes",
    "samples",
    "seconds",
]


def solve_by(method):
    return f"solve x.h5 y.h5 --method {method} --epsilon {0 if method == 'emd' else 0.3}"


@pytest.mark.parametrize("method", ["auto", "sag", "saga", "sinkhorn", "newton"])
def test_figures_are_those_of_the_written_potential(method):
    x, y = write_clouds()
    found = report(solve_by(method), "--output r.h5")
    value, error = semi_dual(squared_distances(x, y), read("r.h5"), 0.3)
    assert list(found) == KEYS
    assert found["value_stderr"] is None
    assert error <= 1e-3
    assert found["marginal_error"] == pytest.approx(error, abs=1e-5)
    assert found["value"] == pytest.approx(value, rel=1e-3)
    assert found["upper_bound"] - found["lower_bound"] <= 1e-3 * found["value"]


def test_result_file_has_the_json_keys_and_the_plan():
    x, y = write_clouds(50, 50)
    found = report("solve x.h5 y.h5 -o r.h5")
    with h5py.File("r.h5") as file:
        assert file.attrs["format_version"] == 1
        for key, value in found.items():
            assert np.isnan(file.attrs[key]) if value is None else file.attrs[key] == value
        row, col, mass = (file["plan"][name][()] for name in ("row", "col", "mass"))
        assert np.array_equal(file["source/points"], x)
        assert np.array_equal(file["target/points"], y)
    assert sorted(row) == sorted(col) == list(range(50))
    assert mass @ squared_distances(x, y)[row, col] == pytest.approx(found["value"], rel=1e-12)


@pytest.mark.parametrize("method", METHODS)
def test_same_bits_for_any_threads_and_chunks(method):
    x, _ = write_clouds(3000, 100, 5)
    layouts = {1: {}, 2: {"chunks": (700, 2), "compression": "gzip", "shuffle": True}, 7: {"chunks": (13, 5)}}
    outcomes = []
    for threads, layout in layouts.items():
        write("x.h5", x, **layout)
        found = report(solve_by(method), "--seed 5 --output r.h5 --threads", threads)
        outcomes.append(({**found, "seconds": 0}, read("r.h5").tobytes()))
    assert outcomes[0] == outcomes[1] == outcomes[2]


@pytest.mark.parametrize("epsilon", [0, 0.3])
def test_zero_and_unnormalised_weights_change_nothing(epsilon):
    x, y = write_clouds()
    clean = report("solve x.h5 y.h5 --tol 1e-7 --epsilon", epsilon)
    write("x.h5", np.vstack([x, x[:5] + 100]), [7.0] * len(x) + [0] * 5)
    write("y.h5", np.vstack([y[:3] - 100, y]), [0] * 3 + [1e-9] * len(y))
    weighted = report("solve x.h5 y.h5 --tol 1e-7 --epsilon", epsilon)
    assert weighted["value"] == pytest.approx(clean["value"], rel=1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_cost_matrix_gives_the_value_of_its_points(method):
    x, y = write_clouds()
    a, b = np.linspace(1, 2, len(x)), np.linspace(3, 1, len(y))
    write("x.h5", x, a)
    write("y.h5", y, b)
    with h5py.File("c.h5", "w") as file:
        file.update(costs=squared_distances(x, y) - 20, a=a, b=b)
    from_points = report(solve_by("emd" if method == "emd" else "newton"))
    matrix = "--cost-matrix c.h5:costs --source-weights c.h5:a --target-weights c.h5:b --output r.h5"
    found = report(solve_by(method).replace("x.h5 y.h5", matrix))
    error = {"emd": 1e-9, "asgd": 0.05 + 4 * (found["value_stderr"] or 0)}.get(method, 0.02)
    assert found["value"] + 20 == pytest.approx(from_points["value"], abs=error)


def test_automatic_epsilon_is_printed_and_scales_with_the_costs():
    x, y = write_clouds()
    epsilon = report("solve x.h5 y.h5 --epsilon auto")["epsilon"]
    assert 0 < epsilon < squared_distances(x, y).mean()
    assert repr(epsilon) in run("solve x.h5 y.h5 --epsilon auto").stderr
    assert run("solve x.h5 y.h5 --epsilon auto --quiet").stderr == ""
    write("x.h5", 10 * x)
    write("y.h5", 10 * y)
    assert report("solve x.h5 y.h5 --epsilon auto")["epsilon"] == pytest.approx(100 * epsilon, rel=1e-6)


def test_init_saves_the_work():
    write_clouds()
    cold = report("solve x.h5 y.h5 --epsilon 0.02 --output r.h5")
    warm = report("solve x.h5 y.h5 --epsilon 0.02 --init r.h5")
    assert warm["passes"] < cold["passes"] / 2
    assert warm["value"] == pytest.approx(cold["value"], rel=1e-3)


def test_unbalanced_mass_between_two_points():
    write("x.h5", [[0.0]])
    write("y.h5", [[2.0]])
    # With mass t, the value is 4 t + (0.5 + 1 + 3) (t log t - t + 1).
    found = report("solve x.h5 y.h5 --epsilon 0.5 --unbalanced 1,3 --tol 1e-8")
    assert found["value"] == pytest.approx(4.5 * (1 - np.exp(-4 / 4.5)), rel=1e-6)


@pytest.mark.parametrize(
    ("source", "value"), [("@gaussian", 2 - 2 * np.sqrt(2 / np.pi)), ("@uniform", 1 / 3 + 1 - 0.5)]
)
def test_endless_source_against_two_points(source, value):
    write("y.h5", [[-1.0], [1.0]])
    found = report("solve", source, "y.h5 --tol 0.01 --output r.h5")
    assert found["lower_bound"] is None
    assert found["passes"] is None
    assert found["value"] == pytest.approx(value, abs=4 * found["value_stderr"] + 0.005)


@pytest.mark.parametrize("budget", ["max-passes 2", "max-samples 500", "max-seconds 0.05"])
def test_spent_budget_exits_3_and_the_file_says_so(budget):
    write_clouds()
    found = report(
        f"solve x.h5 y.h5 --epsilon 1e-3 --method sinkhorn --textbook --tol 0 -o r.h5 --{budget}", status=3
    )
    with h5py.File("r.h5") as file:
        assert file.attrs["stop_reason"] == found["stop_reason"] == budget.split()[0].replace("-", "_")
        assert not file.attrs["converged"]
        assert np.isfinite(file["potential"]).all()


def test_progress_goes_to_a_terminal_only():
    write_clouds()
    command = "solve x.h5 y.h5 --epsilon 0.01 --method asgd --tol 0 --max-seconds 0.4"
    assert "\r" not in run(command, status=3).stderr
    screen, terminal = pty.openpty()
    subprocess.run(command_line(command), stdout=subprocess.DEVNULL, stderr=terminal)
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError):
        while True:
            shown += os.read(screen, 4096)
    assert re.search(rb"\rasgd \[#+-*\] pass .* error .* left", shown), shown


def test_memory_bounds_the_whole_process():
    run("generate --rows 2e5 --dimension 240 --output x.h5")
    run("generate --rows 20 --dimension 240 --seed 1 --output y.h5")
    assert os.path.getsize("x.h5") > 180e6
    command = command_line("solve x.h5 y.h5 --epsilon 30 --memory 96M --output r.h5")
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    # rusage would count this interpreter, from which the process was forked.
    peak = 0
    while process.poll() is None:
        with contextlib.suppress(OSError, TypeError), open(f"/proc/{process.pid}/status") as status:
            peak = int(re.search(r"VmHWM:\s*(\d+)", status.read())[1])
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(0.002)
    os.remove("x.h5")
    assert process.returncode == 0
    assert 10_000 < peak <= 96 * 1024


@pytest.mark.parametrize("period", [7, 3001])
def test_long_weighted_source_in_little_memory_is_right(period):
    x, y = write_clouds(600_000, 12, 8)
    weighty = np.arange(len(x)) % period < 4
    write("x.h5", x, weighty.astype(float))
    report("solve x.h5 y.h5 --epsilon 0.1 --memory 44M --threads 2 --output r.h5")
    assert semi_dual((y**2).sum(axis=1) - 2 * x[weighty] @ y.T, read("r.h5"), 0.1)[1] <= 1e-3


def test_long_sorted_source_in_little_memory_warms_up_on_stripes():
    x, y = write_clouds(1_500_000, 12, 8)
    x = x[x[:, 0].argsort()].astype(np.float32)
    write("x.h5", x)
    found = report("solve x.h5 y.h5 --epsilon 0.1 --memory 44M --threads 2 --output r.h5")
    assert found["passes"] < 4.5
    costs = (y**2).sum(axis=1) - 2 * x @ y.T
    assert semi_dual(costs, read("r.h5"), 0.1)[1] <= 1e-3
