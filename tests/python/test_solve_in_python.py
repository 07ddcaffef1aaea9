import pickle
import pydoc
import subprocess
import sys

import numpy as np
import ot
import pytest
import scipy.sparse
import scipy.special
import stot
from program import refusal, report, squared_distances, write_clouds


@pytest.mark.parametrize(("n", "m"), [(1, 1), (10, 10), (3, 200), (300, 120)])
@pytest.mark.parametrize("cost", ["sqeuclidean", "euclidean", "cityblock"])
def test_values_match_pot(n, m, cost):
    random = np.random.default_rng(n)
    x, y = random.normal(size=(n, 4)), random.normal(size=(m, 4)) + 1
    a, b = random.dirichlet(np.ones(n)), random.dirichlet(np.ones(m))
    exact = ot.emd2(a, b, ot.dist(x, y, cost))
    assert stot.solve(x, y, a, b, cost=cost).value == pytest.approx(exact, rel=1e-9)
    entropic = ot.solve_sample(x, y, a, b, metric=cost, reg=0.5)
    assert stot.solve(x, y, a, b, 0.5, cost).value == pytest.approx(entropic.value, rel=1e-3)
    close = stot.solve(x, y, a, b, 0.5, cost, tol=1e-8)
    assert close.transport_cost == pytest.approx(entropic.value_linear, rel=1e-6)
    assert close.plan().toarray() == pytest.approx(entropic.plan, abs=1e-7)


def test_same_answer_and_message_as_the_command():
    write_clouds()
    printed = report("solve x.h5 y.h5 --epsilon 0.2 --method saga --seed 3 --source-rows 5:200")
    result = stot.solve("x.h5", "y.h5", epsilon=0.2, method="saga", seed=3, source_rows=slice(5, 200))
    assert {**result.to_dict(), "seconds": 0} == {**printed, "seconds": 0}
    with pytest.raises(ValueError, match="none") as error:
        stot.solve("x.h5:none", "y.h5")
    assert refusal("solve x.h5:none y.h5") == f"stot: {error.value}\n"


def test_exact_plan_and_its_uses():
    x, y = write_clouds(60, 60)
    result, costs = stot.solve(x, y), squared_distances(x, y)
    plan = result.plan()
    assert isinstance(plan, scipy.sparse.csr_array)
    assert plan.toarray() == pytest.approx(ot.emd([], [], costs))
    partner = plan.toarray().argmax(axis=1)
    assert np.array_equal(result.assign(), partner)
    assert np.array_equal(result.assign(reverse=True), np.argsort(partner))
    assert result.map(x[:7]) == pytest.approx(y[partner[:7]])
    assert (result.source_potential[:, None] + result.potential - costs).max() < 1e-9
    rows, columns = result.pairs(100, seed=1)
    assert np.array_equal(partner[rows], columns)


def test_new_rows_follow_the_potential():
    x, y = write_clouds()
    result, z = stot.solve(x, y, epsilon=0.5), x[:9] + 0.1
    shares = scipy.special.softmax((result.potential - squared_distances(z, y)) / 0.5, axis=1)
    assert np.array_equal(result.assign(z), shares.argmax(axis=1))
    assert result.map(z) == pytest.approx(shares @ y, abs=1e-4)
    top = result.plan(top_k=5, points=z).toarray()
    assert np.sort(top)[:, -6:] * 9 == pytest.approx(np.c_[np.zeros(9), np.sort(shares)[:, -5:]], abs=1e-4)
    drawn = result.sample(np.repeat(z[:1], 4000, axis=0), seed=2)
    assert np.bincount(drawn, minlength=len(y)) / 4000 == pytest.approx(shares[0], abs=0.03)


@pytest.mark.parametrize("epsilon", [0, 0.5])
def test_result_survives_changed_inputs_a_file_and_a_pickle(epsilon):
    x, y = write_clouds()
    result = stot.solve(x, y, epsilon=epsilon, cost="euclidean")
    z = x.copy()
    expected = stot.solve(z, y.copy(), epsilon=epsilon, cost="euclidean").map()
    x[:] = y[:] = 0
    result.save("r.h5")
    for copy in (result, stot.load("r.h5"), pickle.loads(pickle.dumps(result))):
        assert copy.to_dict() == result.to_dict()
        assert copy.cost == "euclidean"
        assert np.array_equal(copy.map(z), expected)
        assert np.array_equal(copy.trace.passes, result.trace.passes)
    assert f"value={result.value:.8g}" in repr(result)


def test_save_does_not_replace_an_input():
    write_clouds()
    with pytest.raises(ValueError, match="also the input"):
        stot.solve("x.h5", "y.h5").save("y.h5")


def test_cost_matrix_and_init():
    x, y = write_clouds()
    result = stot.solve(x, y, epsilon=0.05)
    again = stot.solve(cost_matrix=squared_distances(x, y), epsilon=0.05, init=result)
    assert again.value == pytest.approx(result.value, rel=1e-3)
    assert again.passes < result.passes
    assert again.plan(top_k=2).shape == (300, 40)


def test_only_an_unasked_stop_raises():
    x, y = write_clouds()
    assert stot.solve(x, y, epsilon=0.01, max_passes=2).stop_reason == "max_passes"
    with pytest.raises(stot.NotConvergedError) as error:
        stot.solve(x, y, epsilon=0.5, tol=1e-30)
    for copy in (error.value, pickle.loads(pickle.dumps(error.value))):
        assert not copy.result.converged
        assert copy.result.marginal_error < 1e-9


def test_every_command_is_a_documented_function():
    x, y = write_clouds()
    samples = stot.generate(rows=50, dimension=3, mean=[1, 2, 3], seed=np.int32(4))
    stot.generate(rows=50, dimension=3, mean=[1, 2, 3], seed=4, output="g.h5", dtype="float64")
    assert stot.inspect("g.h5").mean == pytest.approx(samples.points.mean(axis=0))
    assert stot.distance(x, y) == pytest.approx(np.sqrt(ot.emd2([], [], ot.dist(x, y))))
    assert pickle.loads(pickle.dumps(stot.distance(x, y, kind="sliced"))).report["distance"] > 0
    assert {"run", "plot", "apply", "adapt", "recolor"} <= set(dir(stot))
    assert "max_passes" in pydoc.render_doc(stot.solve)
    assert "chunk_rows" in stot.generate.__doc__
    assert (stot.shipped_configs() / "quickstart.toml").is_file()
    with pytest.raises(ValueError, match="did you mean 'max_passes'"):
        stot.solve(x, y, max_pases=3)


@pytest.mark.parametrize("modules", ["h5py, stot", "stot, h5py"])
def test_works_beside_h5py(modules):
    write_clouds()
    script = f"import {modules}; stot.solve('x.h5', 'y.h5', output='r.h5'); h5py.File('r.h5')['potential'][:]"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_import_has_no_side_effects():
    script = """
import os, signal, sys, numpy
state = lambda: (os.listdir("/proc/self/task"), dict(os.environ), signal.getsignal(signal.SIGINT))
before = state()
import stot
assert state() == before
assert not {"scipy", "h5py", "pandas", "torch", "sklearn"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
