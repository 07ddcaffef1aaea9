"""What runs measure, keep and survive."""

import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.program import (
    read,
    refusal,
    report,
    run,
    semi_dual,
    squared_distances,
    start,
    wait_until,
    write,
    write_clouds,
)
from support.studies import CLOUDS, ONE_FIGURE, numbers, rows, study


def test_a_trace_is_measured_and_costs_the_solver_nothing():
    x, y = write_clouds()
    text = "epsilon = 0.5\nmethod = 'sinkhorn'\ntextbook = true\ntol = 1e-2\nkeep-outputs = true\n"
    study(CLOUDS + text + "reference.tol = 1e-9" + ONE_FIGURE)
    trace = pd.read_csv("out/traces/r1.csv")
    last = trace.iloc[-1]
    assert (
        last.passes
        == report("solve x.h5 y.h5 --epsilon 0.5 --method sinkhorn --textbook --tol 1e-2")["passes"]
    )
    assert trace.passes.is_monotonic_increasing
    assert trace.drop(columns="run").dtypes.map(lambda kind: kind.kind in "if").all()

    costs, found, best = (
        squared_distances(x, y),
        read("out/outputs/r1.h5"),
        read("out/outputs/reference_r1.h5"),
    )
    value, error = semi_dual(costs, found, 0.5)
    assert last.marginal_error == pytest.approx(error, rel=1e-3)
    assert last.gap == pytest.approx(semi_dual(costs, best, 0.5)[0] - value, rel=0.02)
    assert last.potential_error == pytest.approx(np.std(found - best) / np.std(best))

    reached = pd.read_csv("out/tolerances.csv").set_index("tolerance").passes
    assert reached[0.1] == trace.passes[trace.marginal_error <= 0.1].min()
    assert reached[0.001] == np.inf


@pytest.mark.parametrize(("unit", "average"), [("mean", np.mean), ("median", np.median)])
def test_epsilon_can_be_relative(unit, average):
    x, y = write_clouds()
    study(CLOUDS + f"epsilon-unit = '{unit}'\nsweep.epsilon = [0.1]" + ONE_FIGURE)
    assert numbers("epsilon") == [0.1]
    assert numbers("result_epsilon")[0] == pytest.approx(0.1 * average(squared_distances(x, y)), rel=0.05)


def test_one_seed_gives_the_same_traces():
    Path("study.toml").write_text(
        """
        epsilon = 0.1
        repeats = 2
        max-samples = 20000
        trace = {rows = 2000, density = 3}
        methods = [{method = "saga", source.rows = 500}, {label = "endless"}]
        source.generate = "uniform"
        target = {generate = "gaussian", rows = 20}
        [[figures]]"""
    )

    def traces(folder, options):
        run("run study.toml --output", folder, options)
        return pd.read_csv(f"{folder}/traces.csv").drop(columns="seconds")

    first = traces("a", "--threads 1")
    pd.testing.assert_frame_equal(first, traces("b", "--threads 3"), check_exact=True)
    assert first.groupby("run").value.last().nunique() == 4
    assert not first.value.equals(traces("c", "--set seed=7").value)


def test_runs_are_kept_until_their_config_or_data_changes():
    x, _ = write_clouds()
    text = CLOUDS + "sweep.epsilon = [1, 2]" + ONE_FIGURE
    assert study(text)["kept"] == 0
    assert study("title = 'new'\n" + text, "--set sweep.epsilon=[1,2,3]")["kept"] == 2
    assert study(text, "--set tol=0.01")["kept"] == 0
    Path("out/traces/1_r1.csv").unlink()
    assert study(text, "--set tol=0.01")["kept"] == 1
    before = numbers("value")
    write("x.h5", x + 1)
    assert study(text, "--set tol=0.01")["kept"] == 0
    assert numbers("value") != before


def test_an_interrupted_experiment_resumes():
    write_clouds()
    endless = "{label = 'long', source = '@gaussian', tol = 0, max-seconds = 60}"
    text = CLOUDS + f"epsilon = 1\nmethods = ['newton', {endless}]" + ONE_FIGURE
    Path("study.toml").write_text(text)
    process = start("run study.toml --output out")
    wait_until(Path("out/runs/newton_r1.csv").exists, process)
    process.send_signal(signal.SIGINT)
    process.communicate()
    assert process.returncode == 130
    assert "1 of 2 runs are still to do" in run("plot out", status=3).stderr
    assert study(text.replace("max-seconds = 60", "max-samples = 1000, trace.rows = 100"))["kept"] == 1


def test_a_failed_run_does_not_stop_the_rest():
    write_clouds()
    text = CLOUDS + "epsilon = 1\nmethods = [{label = 'bad', source = 'gone.h5'}, 'newton']" + ONE_FIGURE
    summary = study(text, status=1)
    assert (summary["failed"], summary["done"], len(summary["figures"])) == (1, 1, 1)
    assert "gone.h5" in rows()[0]["error"]
    assert "bad_r1 failed" in Path("out/report.html").read_text()
    write("gone.h5", np.ones((5, 3)))
    assert study(text)["kept"] == 1
    assert "absent.h5" in run("run study.toml --output other --set target=absent.h5", status=2).stderr


def test_a_budget_is_an_outcome_but_an_unfinished_reference_is_not():
    write_clouds()
    text = CLOUDS + "epsilon = 0.05\nmethod = 'sinkhorn'\ntextbook = true\nmax-passes = 3" + ONE_FIGURE
    assert study(text)["stopped"] == 1
    assert rows()[0]["converged"] == "false"
    assert "reference_r1" in run("run study.toml --output out --set reference.max-passes=2", status=3).stderr


def test_files_that_no_experiment_wrote_stay():
    write_clouds()
    Path("study.toml").write_text(CLOUDS)
    Path("results.csv").write_text("mine")
    assert "no experiment wrote" in refusal("run study.toml --output .")


def test_any_command_can_be_a_run():
    write_clouds()
    study(CLOUDS + "command = 'distance'\nsweep.kind = ['bures', 'mmd']\nreference.value = 1")
    alone = [report("distance x.h5 y.h5 --kind", kind)["distance"] for kind in ("bures", "mmd")]
    assert numbers("distance") == alone
    assert numbers("gap") == [abs(distance - 1) for distance in alone]


def test_each_run_has_its_own_peak_memory():
    study(
        """
        command = "distance"
        kind = "bures"
        data = {generate = "uniform", dimension = 4, rows = 10}
        sweep.source.rows = [1e6, 10]"""
    )
    large, small = numbers("peak_memory")
    assert large - small > 0.9 * 1e6 * 4 * 8 / 2**20
    assert "peak_memory" not in rows("out/traces.csv")[0]
