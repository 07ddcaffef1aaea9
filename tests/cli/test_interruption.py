import json
import os
import random
import signal
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from program import read, refusal, report, run, start, wait_until, write, write_clouds

ENDLESS = "solve x.h5 y.h5 --epsilon 0.01 --method asgd --tol 0 --output r.h5 --checkpoint job --json"
JOBS = {
    "sag": "x.h5 y.h5 --method sag --epsilon 0.02",
    "saga": "x.h5 y.h5 --method saga --epsilon 0.02",
    "asgd": "x.h5 y.h5 --method asgd --epsilon 0.02",
    "sinkhorn": "x.h5 y.h5 --method sinkhorn --epsilon 0.1",
    "newton": "x.h5 y.h5 --method newton --epsilon 0.01",
    "emd": "x.h5 y.h5 --method emd",
    "textbook sag": "x.h5 y.h5 --method sag --textbook --epsilon 2 --batch 100",
    "unbalanced": "x.h5 y.h5 --epsilon 0.02 --unbalanced 5",
    "endless": "@gaussian y.h5 --tol 0.1",
}


def identity_of(path):
    try:
        return (status := os.stat(path)).st_ino, status.st_mtime_ns
    except FileNotFoundError:
        return None


def being_written():
    return [name for name in os.listdir() if name.endswith(".partial")]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signal_writes_the_result_and_a_checkpoint(number):
    write_clouds()
    process = start(ENDLESS, "--checkpoint-every 0.2")
    wait_until(lambda: identity_of("job"), process)
    periodic = identity_of("job")
    process.send_signal(number)
    found = json.loads(process.communicate(timeout=30)[0])
    assert process.returncode == 130
    assert identity_of("job") != periodic
    with h5py.File("r.h5") as file:
        assert file.attrs["stop_reason"] == found["stop_reason"] == "interrupted"
        assert np.ptp(file["potential"]) > 0


def test_interrupted_generate_leaves_nothing():
    process = start("generate --rows 1e9 --dimension 8 --gzip 6 --output x.h5")
    wait_until(being_written, process)
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 130
    assert os.listdir() == []


@pytest.mark.parametrize("job", JOBS)
def test_killed_run_resumes_to_the_same_bits(job):
    write_clouds(1500, 200)
    alone = report("solve", JOBS[job], "--output alone.h5")
    command = ["solve", JOBS[job], "--output r.h5 --checkpoint job --checkpoint-every"]
    chance, kills = random.Random(job), 0
    for attempt in range(4):
        before = identity_of("job")
        process = start(*command, 0)
        # Past the next checkpoint, and then either into the writing of a file or for a random moment.
        while process.poll() is None and identity_of("job") == before:
            pass
        while attempt % 2 and process.poll() is None and not being_written():
            pass
        time.sleep(0 if attempt % 2 else chance.uniform(0, 0.003))
        process.kill()
        process.communicate()
        kills += process.returncode == -signal.SIGKILL

    resumed = report(*command, 60)
    assert kills > 0
    # Equal passes also show that no work was counted twice.
    assert {**resumed, "seconds": 0} == {**alone, "seconds": 0}
    assert read("r.h5").tobytes() == read("alone.h5").tobytes()
    assert being_written() == []


def test_resuming_does_not_start_again():
    write_clouds()
    first = report(ENDLESS.removesuffix("--json"), "--max-seconds 0.2", status=3)
    # A new run would stop at once, with no samples.
    again = report(ENDLESS.removesuffix("--json"), "--max-samples 1", status=3)
    assert again["samples"] >= first["samples"] / 2 > 1000


@pytest.mark.parametrize(
    "change", ["--epsilon 0.4", "--epsilon 0.5 --seed 1", "--epsilon 0.5 --cost dot", "data"]
)
def test_checkpoint_of_another_problem_is_refused(change):
    x, _ = write_clouds()
    run("solve x.h5 y.h5 --epsilon 0.5 --checkpoint job")
    if change == "data":
        x[-1, -1] += 1e-9
        write("x.h5", x)
    message = refusal("solve x.h5 y.h5 --checkpoint job", "--epsilon 0.5" if change == "data" else change)
    assert "job" in message
    assert (["data"] + [word[2:] for word in change.split() if word[0] == "-"])[-1] in message


@pytest.mark.parametrize("damage", ["cut", "flip", "other"])
def test_damaged_checkpoint_is_refused(damage):
    write_clouds()
    run("solve x.h5 y.h5 --epsilon 0.5 --checkpoint job")
    whole = Path("job").read_bytes()
    flipped = whole[:-20] + bytes([whole[-20] ^ 1]) + whole[-19:]
    Path("job").write_bytes({"cut": whole[:-9], "flip": flipped, "other": b"my notes"}[damage])
    cause = "not a stot checkpoint" if damage == "other" else "damaged"
    assert cause in refusal("solve x.h5 y.h5 --epsilon 0.5 --checkpoint job")
