"""apply, distance and adapt as users run them, against POT and published data."""

import itertools
import os
from pathlib import Path

import h5py
import numpy as np
import ot
import pytest
import scipy.sparse
from program import read, refusal, report, run, squared_distances, write, write_clouds

DATA = Path(os.environ.get("STOT_TEST_DATA", "missing")) / "data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="STOT_TEST_DATA is not set")


def weighted_clouds():
    random = np.random.default_rng(1)
    x, y = random.normal(size=(70, 5)), random.normal(size=(50, 5)) @ random.normal(size=(5, 5)) / 2 + 0.3
    a, b = random.random(70) + 0.1, random.random(50) + 0.1
    write("x.h5", x, a)
    write("y.h5", y, b)
    return x, y, a / a.sum(), b / b.sum()


def dense_plan(path, columns):
    index, mass = read(path, "index"), read(path, "mass")
    plan = np.zeros((len(index), columns))
    np.add.at(plan, (np.arange(len(index))[:, None], index), mass)
    return plan


def test_distances_agree_with_pot():
    x, y, a, b = weighted_clouds()

    def measure(options):
        return report("distance x.h5 y.h5", options)["distance"]

    def value(u, v, p, q):
        return ot.solve_sample(u, v, p, q, reg=2.0, tol=1e-12, max_iter=10000).value

    for p in (1, 2, 3.5):
        expected = ot.emd2(a, b, ot.dist(x, y, metric="euclidean") ** p) ** (1 / p)
        assert measure(f"--p {p}") == pytest.approx(expected, rel=1e-9)
    expected = value(x, y, a, b) - (value(x, x, a, a) + value(y, y, b, b)) / 2
    assert measure("--kind sinkhorn --epsilon 2") == pytest.approx(expected, rel=1e-4)
    covariances = np.cov(x.T, aweights=a, bias=True), np.cov(y.T, aweights=b, bias=True)
    expected = ot.gaussian.bures_wasserstein_distance(a @ x, b @ y, *covariances)
    assert measure("--kind bures") == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("epsilon", [0, 2])
def test_apply_gives_pots_plan_in_both_directions(epsilon):
    x, y, a, b = weighted_clouds()
    costs = squared_distances(x, y)
    plan = ot.sinkhorn(a, b, costs, epsilon, stopThr=1e-13) if epsilon else ot.emd(a, b, costs)
    run(f"solve x.h5 y.h5 --epsilon {epsilon} --tol 1e-9 --output r.h5")
    for rows, destinations, expected in (("x.h5", y, plan), ("y.h5 --reverse", x, plan.T)):
        run("apply r.h5", rows, "--top-k 100 --map --output out.h5")
        assert dense_plan("out.h5", len(destinations)) == pytest.approx(expected, abs=1e-9)
        assert read("out.h5", "points") == pytest.approx(
            expected @ destinations / expected.sum(1)[:, None], abs=1e-6
        )
        run("apply r.h5", rows, "--assign --output out.h5")
        assert np.array_equal(read("out.h5", "index"), expected.argmax(axis=1))
        run("apply r.h5", rows, "--pairs 500 --output out.h5")
        assert expected[read("out.h5", "row"), read("out.h5", "index")].min() > 0


def test_reverse_of_an_endless_source_takes_a_sample_of_it():
    _, y = write_clouds(m=5)
    run("solve @gaussian y.h5 --output r.h5")
    assert "source" in refusal("apply r.h5 y.h5 --reverse --map --output out.h5")
    x, _ = write_clouds()
    write("y.h5", y)
    run("apply r.h5 x.h5 --assign --output cells.h5")
    run("apply r.h5 y.h5 --reverse --source x.h5 --map --output out.h5")
    cells = read("cells.h5", "index")
    assert read("out.h5", "points") == pytest.approx(np.array([x[cells == j].mean(axis=0) for j in range(5)]))


@pytest.mark.parametrize("names", [np.array([7, -2]), np.array([b"cat", b"=dog"])])
def test_adapt_keeps_the_kind_of_label_and_only_scores_with_the_targets(names):
    x, y = write_clouds(60, 40)
    for path, points in (("x.h5", x), ("y.h5", y)):
        with h5py.File(path, "a") as file:
            file["labels"] = names[np.arange(len(points)) % 2]
            file["points"][::2, 0] += 20
    run("adapt x.h5 y.h5 --source-labels x.h5:labels --output blind.h5")
    scores = report("adapt x.h5 y.h5 --source-labels x.h5:labels --target-labels y.h5:labels --output out.h5")
    assert scores["accuracy"] == 100
    assert list(read("out.h5", "predictions")) == list(read("y.h5", "labels"))
    assert np.array_equal(read("out.h5", "points"), read("blind.h5", "points"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("distance x.h5 y.h5 --p 0.5", "at least 1"),
        ("distance x.h5 y.h5 --smooth -1", "smooth"),
        ("distance x.h5 wide.h5 --kind mmd", "dimensions differ"),
        ("distance x.h5 y.h5 --epsilon 1", "sinkhorn"),
        ("apply r.h5 wide.h5 --map --output out.h5", "dimension 4"),
        ("apply r.h5 x.h5 --output out.h5", "say what to compute"),
        ("apply r.h5 x.h5 --assign --top-k 2 --output out.h5", "choose one"),
        ("apply r.h5 x.h5 --map --output r.h5", "r.h5"),
        ("apply r.h5 late_nan.h5 --map --output y.h5", "row 39999"),
        ("apply x.h5 x.h5 --map --output out.h5", "result"),
        ("adapt x.h5 y.h5 --source-labels short.h5:points --output out.h5", "299"),
        ("adapt x.h5 y.h5 --output out.h5", "source-labels"),
    ],
)
def test_impossible_requests(arguments, cause):
    write_clouds()
    write("wide.h5", np.ones((5, 4)))
    write("short.h5", np.arange(299))
    write("late_nan.h5", np.vstack([np.ones((39999, 3)), [0, np.nan, 0]]))
    run("solve x.h5 y.h5 --output r.h5")
    assert cause in refusal(arguments)


def test_an_unconverged_distance_says_so():
    write_clouds()
    found = report("distance x.h5 y.h5 --kind sinkhorn --epsilon 0.01 --max-passes 2", status=3)
    assert found["converged"] is False


def accuracies(source, source_labels, target, target_labels):
    """Without adaptation, with the defaults, and with class regularisation."""
    command = f"adapt {source} {target} --source-labels {source_labels} --target-labels {target_labels}"
    plain, regularised = report(command), report(command, "--class-regularisation auto")
    return plain["baseline_accuracy"], plain["accuracy"], regularised["accuracy"]


@needs_data
def test_usps_to_mnist():
    Path("d.mat").symlink_to(DATA / "USPS_vs_MNIST.mat")
    baseline, plain, regularised = accuracies("d.mat:Xs", "d.mat:Ys", "d.mat:Xt", "d.mat:Yt")
    assert baseline == pytest.approx(35.85)
    assert 53 <= plain < regularised


@needs_data
def test_office_caltech():
    Path("o.h5").symlink_to(DATA / "office_caltech_surf.h5")
    pairs = itertools.permutations(["amazon", "caltech", "dslr", "webcam"], 2)
    scores = [
        accuracies(*(f"o.h5:{name}/{part}" for name in pair for part in ("points", "labels")))
        for pair in pairs
    ]
    baseline, plain, regularised = np.mean(scores, axis=0)
    assert baseline == pytest.approx(31.37, abs=0.01)
    assert 43 <= plain < regularised


@needs_data
def test_unbalanced_plan_of_moscot():
    with h5py.File(DATA / "moscot_temporal_tests.h5ad") as file:
        cells = scipy.sparse.csr_array(
            (file["X/data"][()], file["X/indices"][()], file["X/indptr"][()])
        ).toarray()
        day = file["obs/day/categories"][()][file["obs/day/codes"][()]]
        expected = file["uns/tmap_10_105"][()]
    n, m = expected.shape
    both = np.vstack([cells[day == 10], cells[day == 10.5]]).astype(float)
    axes, lengths, _ = np.linalg.svd(both - both.mean(axis=0), full_matrices=False)
    x, y = np.split((axes * lengths)[:, :50], [n])
    unit = np.sqrt(squared_distances(x, y).mean())
    write("x.h5", x / unit)
    write("y.h5", y / unit)
    run("solve x.h5 y.h5 --epsilon 0.5 --unbalanced 1,10 --tol 1e-6 --output r.h5")
    run(f"apply r.h5 x.h5 --top-k {m} --output plan.h5")
    # moscot's entropy is relative to ones, and ours to a x b.
    rescaling = (n * m) ** (0.5 / (0.5 + 1 + 10))
    assert rescaling * dense_plan("plan.h5", m) == pytest.approx(expected, rel=2e-4)
