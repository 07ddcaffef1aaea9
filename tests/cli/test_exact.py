"""Exact transport on published data, and the commands for many small problems."""

import os
from pathlib import Path

import numpy as np
import ot
import pytest
from program import read, refusal, report, run, write

DATA = Path(os.environ.get("STOT_TEST_DATA", "/nonexistent"), "data")
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="STOT_TEST_DATA is not set")


@needs_data
@pytest.mark.parametrize(
    ("cost", "value"),
    [("sqeuclidean", 6.270162333984391), ("euclidean", 2.012874548605575), ("cityblock", 2.5226542480468717)],
)
def test_dotmark(cost, value):
    found = report(
        "solve",
        DATA / "data32_1001.csv",
        DATA / "data32_1002.csv",
        "--source-grid --target-grid --cost",
        cost,
    )
    assert found["value"] == pytest.approx(value, rel=1e-12)


@needs_data
def test_lidar_far_from_the_origin():
    scan = f"{DATA}/pdal_autzen.h5:autzen"
    halves = "--source-columns X,Y,Z --target-columns X,Y,Z --source-rows 0:1064:2 --target-rows 1:1064:2"
    assert report("solve", Path(scan), Path(scan), halves)["value"] == pytest.approx(25520.0835, abs=1e-4)


def test_pairwise_agrees_with_pot():
    random = np.random.default_rng(0)
    points, labels = random.normal(size=(90, 2)), random.choice(["ann", "bo", "cy", "di"], 90)
    Path("t.csv").write_text(
        "x,y,who\n" + "".join(f"{x},{y},{who}\n" for (x, y), who in zip(points, labels, strict=True))
    )
    found = report("pairwise t.csv --source-labels who")
    clouds = [points[labels == name] for name in found["source_names"]]
    truth = np.sqrt([[ot.emd2([], [], ot.dist(x, y)) for y in clouds] for x in clouds])
    np.testing.assert_allclose(found["distance"], truth, atol=1e-7)

    run("pairwise t.csv --source-labels who --nearest 2 --output n.h5")
    np.testing.assert_array_equal(read("n.h5", "index"), truth.argsort(axis=1)[:, 1:3])
    assert "no multiple" in refusal("pairwise t.csv --source-columns x,y --group-size 7")
    assert "source-labels or group-size" in refusal("pairwise t.csv --source-columns x,y")


def test_histograms_lie_on_their_grid():
    images = np.zeros((2, 3, 5))
    images[0, 0, 0], images[1, 2, 4] = 1, 7
    write("h.h5", images)
    write("bins.h5", np.arange(15.0)[:, None] ** 2)
    assert report("histograms h.h5 --shape 3,5")["distance"][0][1] == pytest.approx(20**0.5)
    assert report("histograms h.h5 h.h5 --bins bins.h5")["distance"][1] == [196, 0]
    assert "16 bins" in refusal("histograms h.h5 --shape 4,4")


def test_word_movers_distance():
    Path("v.txt").write_text("cat 0.5 0.5\ndog 3.5 4.5\nthe 9.5 9.5\n")
    Path("docs.txt").write_text("The cat.\r\n\r\nthe dog, the CAT\r\n")
    Path("stop.txt").write_text("the\n")
    found = report("wmd v.txt docs.txt --stop-words stop.txt")
    assert found["source_names"] == ["docs.txt:1", "docs.txt:3"]
    assert found["distance"][0] == [0, pytest.approx(2.5)]
    Path("old.txt").write_bytes("\ufeff\rThe\u00a0cat.\rthe dog, the CAT\r".encode())
    assert report("wmd v.txt old.txt --stop-words stop.txt")["distance"] == found["distance"]

    Path("folder").mkdir()
    Path("folder/a").write_text("dog\ndog")
    assert report("wmd v.txt docs.txt folder --stop-words stop.txt")["distance"] == [[5], [2.5]]
    assert "folder/a" in refusal("wmd v.txt docs.txt folder --output folder/a")
    Path("folder/b").write_text("no such words")
    assert "folder/b: no known word" in refusal("wmd v.txt folder")
