import re
import shlex
import subprocess

import h5py
import numpy as np
import pytest
from program import PROGRAM, read, report, run


def generated(options):
    run("generate --dtype float64 --output x.h5", options)
    return read("x.h5", "points")


def test_gaussian_has_the_moments_asked_for():
    x = generated("--rows 1e5 --mean 1,-2 --scale 2 --covariance 1,0.5,0.5,3")
    assert x.mean(axis=0) == pytest.approx([1, -2], abs=0.05)
    assert np.cov(x.T) == pytest.approx(np.array([[4, 2], [2, 12]]), rel=0.04)


def test_uniform_and_sphere_lie_where_they_should():
    x = generated("--kind uniform --rows 1e4 --mean -1 --scale 2,3")
    assert [*x.min(axis=0), *x.max(axis=0)] == pytest.approx([-1, -1, 1, 2], abs=0.01)
    x = generated("--kind sphere --rows 100 --dimension 5 --scale 3")
    assert np.linalg.norm(x, axis=1) == pytest.approx(3)


def test_moons_come_with_their_labels():
    x, labels = generated("--kind moons --rows 40001"), read("x.h5", "labels")
    assert x[labels == 0, 1].mean() > x[labels == 1, 1].mean() + 0.5


def test_layout_seed_gives_other_samples_of_the_same_mixture():
    mixture = "--kind mixture --components 3 --scale 1e-6 --rows 200"
    first, same, other = (generated(f"{mixture} {s}") for s in ("", "--seed 1 --layout-seed 0", "--seed 1"))
    centres = [np.unique(x.round(2), axis=0).tolist() for x in (first, same, other)]
    assert len(centres[0]) == 3
    assert centres[0] == centres[1] != centres[2]
    assert not np.array_equal(first, same)


@pytest.mark.parametrize(
    "layout",
    [
        "--gzip 1",
        "--chunk-rows 777 --chunk-columns 2 --threads 7",
        "--gzip 4 --chunk-rows 43000 --chunk-columns 4",
    ],
)
def test_h5py_reads_the_same_samples_from_any_layout(layout):
    samples = "--rows 45001 --dimension 25 --weight-sigma 1"
    plain, weights = generated(samples), read("x.h5", "weights")
    assert np.array_equal(generated(f"{samples} {layout}"), plain)
    assert np.array_equal(read("x.h5", "weights"), weights)
    assert np.log(weights).std() == pytest.approx(1, abs=0.02)


def test_inspect_describes_a_dataset():
    x = generated("--rows 1000 --dimension 4 --mean 5")
    found = report("inspect x.h5:points --rows 10:500")
    assert (found["rows"], found["dimension"]) == (490, 4)
    assert found["mean"] == pytest.approx(x[10:500].mean(axis=0), rel=1e-12)


def test_inspect_prints_arguments_that_a_shell_can_pass():
    names = {"it's $(a) name": 5, "plain": 6}
    with h5py.File("x.h5", "w") as file:
        file.update({name: np.ones((rows, 2)) for name, rows in names.items()})
    listed = re.findall(r"as (\d+) x 2 samples: +(.*)", run("inspect x.h5").stdout)
    assert sorted(int(rows) for rows, _ in listed) == [5, 6]
    for rows, arguments in listed:
        line = f"{shlex.quote(PROGRAM)} inspect {arguments}"
        assert re.search(rf"\nrows +{rows}\n", subprocess.check_output(line, shell=True, text=True))


def test_every_command_explains_itself():
    commands = re.findall(r"^  ([a-z-]+) ", run("--help").stdout.split("To try it")[0], re.MULTILINE)
    assert {"solve", "inspect", "generate"} <= set(commands)
    for command in commands:
        text = run(command, "--help").stdout
        assert f"stot {command} " in text.split("\n", 1)[1], "it has no example"
        assert "--json" in text
        assert max(map(len, text.splitlines())) <= 110
