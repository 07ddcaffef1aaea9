"""The program under a real mpirun, with all ranks on this host."""

import json
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from program import (
    PROGRAM,
    command_line,
    folder_contents,
    read,
    report,
    semi_dual,
    squared_distances,
    wait_until,
    write,
    write_clouds,
)

pytestmark = pytest.mark.skipif(
    not shutil.which("mpirun") or not Path(PROGRAM).with_name("libstot_mpi.so").exists(),
    reason="needs Open MPI, and a stot that was built with it",
)

LAUNCHER = (
    "mpirun --allow-run-as-root --oversubscribe --bind-to none --host localhost "
    "--mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo --mca mpi_yield_when_idle 1"
)
SOLVE = "solve x.h5 y.h5 --epsilon 0.3 --output r.h5 --json"


def launch(ranks, *arguments):
    command = [*LAUNCHER.split(), "-n", str(ranks), *command_line(*arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def finish(process, status=0):
    try:
        output, errors = process.communicate(timeout=120)
    finally:
        process.terminate()
    assert process.returncode == status, output + errors
    return output, errors


@pytest.mark.parametrize(("ranks", "rows"), [(3, 301), (4, 2)])
def test_one_rank_prints_and_writes_the_lone_answer(ranks, rows):
    x, y = write_clouds(rows, min(rows, 40))
    found = json.loads(finish(launch(ranks, SOLVE))[0])
    value, error = semi_dual(squared_distances(x, y), read("r.h5"), 0.3)
    assert error <= 1e-3
    assert found["value"] == pytest.approx(value, rel=1e-6)
    assert found["value"] == pytest.approx(report(SOLVE)["value"], rel=1e-3)


def test_bad_row_on_one_rank_ends_all():
    x, _ = write_clouds()
    x[250, 1] = np.nan
    write("x.h5", x)
    before = folder_contents()
    output, errors = finish(launch(3, SOLVE), status=2)
    assert output == ""
    assert errors.count("stot: ") == 1
    assert all(part in errors for part in ("x.h5", "NaN", "row 250", "rank 2"))
    assert folder_contents() == before


def test_rank_0_runs_the_exact_method_alone():
    write_clouds()
    output, errors = finish(launch(2, "solve x.h5 y.h5 --json"))
    assert json.loads(output)["value"] == report("solve x.h5 y.h5")["value"]
    assert errors.count("rank 0 solves alone") == 1


def test_signal_to_the_launcher_leaves_a_result_and_a_checkpoint():
    write_clouds()
    job = "solve x.h5 y.h5 --epsilon 0.01 --method asgd --tol 0 --checkpoint job"
    process = launch(2, job, "--checkpoint-every 0.05 --output r.h5")
    try:
        wait_until(Path("job").exists, process)
    finally:
        process.send_signal(signal.SIGTERM)
        process.communicate(timeout=60)
    assert np.ptp(read("r.h5")) > 0
    assert report(job, "--max-samples 1", status=3)["samples"] > 300
