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
KEYS = ['value', 'transport_cost', 'lower_bound', 'upper_bound', 'value_stderr', 'marginal_error', 'converged', 'stop_reason', 'method', 'epsilon', 'passes', 'samples', 'seconds'][0].replace("-", "_")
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
    run("generate --rows 3e6 --dimension 16 --output x.h5")
    run("generate --rows 50 --dimension 16 --seed 1 --output y.h5")
    assert os.path.getsize("x.h5") > 180e6
    command = command_line("solve x.h5 y.h5 --epsilon 2 --memory 96M --output r.h5")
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
