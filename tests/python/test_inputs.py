import itertools
import tracemalloc
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import stot
from program import write

X = np.random.default_rng(0).integers(0, 100, (40, 6)).astype(float)
Y = np.random.default_rng(1).integers(0, 100, (30, 6)).astype(float)


def unaligned(x):
    return np.frombuffer(b"\0" + x.tobytes(), offset=1).reshape(x.shape)


FORMS = {
    **{t: lambda x, t=t: x.astype(t) for t in ["u1", "i2", "i8", "f2", "f4", ">f8", "longdouble", "O"]},
    "fortran": np.asfortranarray,
    "strided": lambda x: np.repeat(x, 2, axis=1)[:, ::2],
    "unaligned": unaligned,
    "images": lambda x: x.reshape(-1, 2, 3),
    "list": np.ndarray.tolist,
    "frame": pd.DataFrame,
    "nullable frame": lambda x: pd.DataFrame(x).astype("Int64"),
    "sparse": scipy.sparse.coo_matrix,
    "masked": np.ma.array,
}


@pytest.mark.parametrize("form", FORMS)
def test_any_form_of_an_array(form):
    assert stot.solve(FORMS[form](X), FORMS[form](Y)).value == stot.solve(X, Y).value


def test_one_axis_is_one_dimension():
    assert stot.solve([0, 1], pd.Series([5, 3]), a=(1, 1)).value == pytest.approx((9 + 16) / 2)


def test_frames_are_matched_by_column_name():
    x, y = (pd.DataFrame(points, columns=list("abcdef")) for points in (X, Y))
    shuffled = y[list("fedcba")]
    assert stot.solve(x, shuffled).value == stot.solve(X, Y).value
    assert np.array_equal(stot.solve(x, y).map(x[list("fedcba")]), stot.solve(X, Y).map(X))


def test_a_saved_result_keeps_the_column_names():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 2)), columns=["a", "b"])
    stot.solve(frame, frame + 1).save("r.h5")
    frame[["b", "a"]].to_csv("z.csv", index=False)
    for points in (frame[["b", "a"]], "z.csv"):
        np.testing.assert_allclose(stot.load("r.h5").map(points), frame + 1)


def test_paths_and_h5py_datasets():
    weights = np.arange(40.0)
    write("x.h5", X, weights)
    write("y.h5", Y, compression="gzip")
    assert stot.solve(Path("x.h5"), "y.h5:points").value == stot.solve(X, Y, weights).value
    with h5py.File("x.h5") as x, h5py.File("y.h5") as y:
        assert stot.solve(x["points"], y["points"]).value == stot.solve(X, Y).value
        assert stot.solve(x["points"], y["points"], x["weights"]).value == stot.solve(X, Y, weights).value
    with h5py.File("y.h5", "r+") as y:
        y["points"][0] = 7
        assert stot.solve(X, y["points"]).value == stot.solve(X, y["points"][:]).value


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.uint8])
def test_large_arrays_are_neither_copied_nor_changed(dtype):
    x = np.zeros((300_000, 32), dtype)
    x[::2] = 1
    x.flags.writeable = False
    tracemalloc.start()
    result = stot.solve(x, x[:2], epsilon=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.value == pytest.approx(np.log(2), rel=1e-3)
    assert peak < x.size * (2 if dtype == np.uint8 else 0.1)


@pytest.mark.parametrize("style", ["count", "no argument", "iterator"])
def test_batches_are_an_endless_source(style):
    random = np.random.default_rng(0)
    source = {
        "count": lambda count: random.random((count, 1)),
        "no argument": lambda: random.random(1000, np.float32),
        "iterator": (random.random((777, 1)) for _ in itertools.count()),
    }[style]
    result = stot.solve(source, [0.25, 0.75], b=[1, 3])
    assert result.assign([0.2, 0.3]).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((X + 0j, Y), "real numbers"),
        (([[1, 2], [3]], Y), "real numbers"),
        ((pd.DataFrame({"a": ["x"]}), Y), "real numbers"),
        ((3.0, Y), "single number"),
        ((np.ma.masked_equal(X, X[0, 0]), Y), "NaN"),
        ((X[:0], Y), "no rows|empty"),
        ((X, Y[:, :2]), "dimension"),
        ((X, Y, np.ones(39)), "39.*40"),
        ((X, Y, X), "one number per row"),
        ((X, Y, None, None, -1), "negative"),
        ((iter([X]), Y), "ran out"),
        ((itertools.cycle([X, X[:, :2]]), Y), "dimension 2 after 6"),
        ((X, lambda: Y), "finite|endless"),
        ((X,), "target"),
    ],
)
def test_bad_input_is_a_value_error(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        stot.solve(*arguments)
