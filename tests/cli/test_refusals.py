"""Bad input and failed writes: one line that names the cause, and every file left as it was."""

import os
import re
import resource
from pathlib import Path

import numpy as np
import pytest
from program import read, refusal, report, run, write, write_clouds

SOLVE = "solve x.h5 y.h5 --epsilon 1 --output r.h5"


def with_value(array, row, value):
    array = np.array(array, float)
    array[row] = value
    return array


@pytest.mark.parametrize("file", ["x.h5", "y.h5"])
@pytest.mark.parametrize(
    ("points", "weights", "cause"),
    [
        (with_value(np.ones((20, 3)), (19, 2), np.nan), None, "row 19.*NaN|NaN.*row 19"),
        (with_value(np.ones((20, 3)), (7, 0), -np.inf), None, "row 7.*infinite|infinite.*row 7"),
        (np.ones((20, 3)), with_value(np.ones(20), 5, -1), "row 5.*negative|negative.*row 5"),
        (np.ones((20, 3)), with_value(np.ones(20), 5, np.nan), "row 5.*weight|weight.*row 5"),
        (np.ones((20, 3)), np.zeros(20), "weights.*zero"),
        (np.ones((20, 3)), np.ones(19), "19.*20|20.*19"),
        (np.ones((20, 4)), None, "dimension"),
        (np.ones((0, 3)), None, "no rows|empty"),
    ],
)
def test_bad_data(file, points, weights, cause):
    write_clouds()
    write(file, points, weights)
    message = refusal(SOLVE)
    assert file in message
    assert re.search(cause, message), message


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("solve none.h5 y.h5", "none.h5"),
        ("solve x.h5:none y.h5", "x.h5.*none"),
        ("solve x.h5", "target"),
        ("solve x.h5 y.h5 x.h5", "too many"),
        ("solve x.h5 @gaussian", "endless"),
        ("solve @cauchy y.h5", "@gaussian"),
        ("solve @gaussian y.h5 --source-rows 0:9", "source-rows"),
        ("solve x.h5 y.h5 --epsilon -1", "epsilon.*negative"),
        ("solve x.h5 y.h5 --epsilon nan", "epsilon.*finite"),
        ("solve x.h5 y.h5 --epsilon 1,5", "epsilon.*number"),
        ("solve x.h5 y.h5 --epsilon", "epsilon"),
        ("solve x.h5 y.h5 --epsilon 1 --epsilon 2", "epsilon"),
        ("solve x.h5 y.h5 --epsilom 1", "did you mean --epsilon"),
        ("solve --tolerance=1 x.h5 y.h5", "did you mean --tol"),
        ("solve x.h5 y.h5 --method sinkorn", "did you mean 'sinkhorn'"),
        ("solve x.h5 y.h5 --cost manhattan", "cityblock"),
        ("solve x.h5 y.h5 --memory lots", "512M"),
        ("solve x.h5 y.h5 --memory 1M", r"\d+M"),
        ("solve x.h5 y.h5 --epsilon 1 --unbalanced 1,0", "unbalanced"),
        ("solve x.h5 y.h5 --init x.h5 ", "not a result"),
        ("solve x.h5 y.h5 --checkpoint-every 5", "checkpoint"),
        ("solve x.h5 --cost-matrix y.h5", "drop the source"),
        ("solve x.h5 y.h5 --output none/r.h5", "none.*does not exist"),
        ("solve x.h5 y.h5 --output .", "folder"),
        ("solve x.h5 y.h5 --output /dev/null", "not a regular file"),
        ("solve x.h5 y.h5 --output r.h5 --checkpoint ./r.h5", "different files"),
        ("slove x.h5 y.h5", "did you mean 'solve'"),
        ("generate --output z.h5", "rows"),
        ("generate --rows 10", "output"),
        ("generate --rows 1.5 --output z.h5", "whole number"),
        ("generate --rows 10 --mean 1,2,3 --output z.h5", "mean"),
        ("generate --rows 10 --covariance 1,2,2,1 --output z.h5", "covariance"),
    ],
)
def test_bad_usage(arguments, cause):
    write_clouds()
    assert re.search(cause, message := refusal(arguments)), message


@pytest.mark.parametrize(
    "arguments",
    [
        "x.h5 y.h5 --output x.h5",
        "x.h5:points y.h5:points --output ./y.h5",
        "x.h5 y.h5 --output symbolic.h5",
        "x.h5 y.h5 --output hard.h5",
        "x.h5 y.h5 --checkpoint y.h5",
        "[xw].h5 y.h5 --output w.h5",
        "x.h5 y.h5 --source-weights w.h5:weights --output w.h5",
    ],
)
def test_an_input_is_no_output(arguments):
    x, _ = write_clouds()
    write("w.h5", x, np.ones(len(x)))
    os.symlink("x.h5", "symbolic.h5")
    os.link("y.h5", "hard.h5")
    assert "also the input" in refusal("solve", arguments)


def test_unwritable_folder_is_found_before_solving():
    write_clouds()
    # Not even root can write there. The solve itself would never end.
    assert "/proc/r.h5" in refusal("solve x.h5 y.h5 --epsilon 1 --method asgd --tol 0 --output /proc/r.h5")


@pytest.mark.parametrize("room", [0, 1000, 5000, 12000])
@pytest.mark.parametrize("command", [SOLVE, "generate --rows 1e4 --gzip 1 --output r.h5"])
def test_full_disk_keeps_the_earlier_result(command, room):
    write_clouds()
    run(command)

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    assert "r.h5: cannot be written" in refusal(command, status=1, preexec_fn=limit_file_size)


def test_output_through_a_link_keeps_the_link_and_the_permissions():
    write_clouds()
    Path("kept.h5").touch(0o600)
    os.symlink("kept.h5", "r.h5")
    report(SOLVE)
    assert Path("r.h5").is_symlink()
    assert os.stat("kept.h5").st_mode & 0o777 == 0o600
    assert len(read("kept.h5")) == 40
