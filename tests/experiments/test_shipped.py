"""Every shipped config at its small size, and what they need beside the runner."""

import gzip
import struct
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support.program import ROOT, read, refusal, report, run

CONFIGS = sorted((ROOT / "experiments" / "configs").glob("*.toml"))


@pytest.mark.parametrize("config", CONFIGS, ids=lambda path: path.stem)
def test_config_runs_and_fills_its_figures(config):
    report("run", config, "--dry-run")
    summary = report("run", config, "--preset quick")
    assert summary["report"] == f"results/{config.stem}-quick/report.html"
    assert len(summary["figures"]) == config.read_text().count("[[figures]]")
    assert not any("no values to draw" in Path(figure).read_text() for figure in summary["figures"])


def test_generated_grids_and_moons():
    run("generate --kind grid --rows 9 --scale 2 --output grid.h5")
    assert read("grid.h5", "points").tolist() == [[i, j] for i in range(3) for j in range(3)]
    run("generate --kind moons --rows 2000 --angle 90 --output moons.h5")
    upper = read("moons.h5", "points")[::2] @ [[0, -1], [1, 0]] + [0.5, 0.25]
    assert np.linalg.norm(upper, axis=1).mean() == pytest.approx(1, abs=0.02)
    assert upper[:, 1].mean() == pytest.approx(2 / np.pi, abs=0.03)


def test_a_fitted_generator_comes_close_to_its_data():
    run("generate --kind moons --rows 2000 --mean 100 --scale 10 --output moons.h5")
    fitted = report("fit moons.h5 --steps 200 --minibatch 64 --check-rows 200 --output samples.h5")
    assert fitted["distance"] < 1.6 * fitted["floor"] < fitted["history"][0]["distance"]
    assert read("samples.h5", "points").mean() == pytest.approx(100, abs=1.5)


def test_pulling_features_together_adapts():
    np.save("labels.npy", np.arange(400) % 2)
    run("generate --kind moons --rows 400 --dimension 6 --output a.h5")
    run("generate --kind moons --rows 400 --dimension 6 --mean 0,0,5,5,5,5 --seed 1 --output b.h5")
    command = (
        "align a.h5 b.h5 --source-labels labels.npy --target-labels labels.npy --minibatch 64 --steps 300"
    )
    assert report(command)["accuracy"] > report(command, "--pull 0")["accuracy"] + 10
    assert "target-labels" in refusal("align a.h5 b.h5 --source-labels labels.npy")


@pytest.mark.parametrize(
    ("code", "kind"), [(8, "u1"), (9, "i1"), (11, ">i2"), (12, ">i4"), (13, ">f4"), (14, ">f8")]
)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_idx_files(code, kind, pack):
    values = np.random.default_rng(0).integers(0, 100, size=(50, 2, 3))
    content = pack(struct.pack(">2xBB3I", code, 3, *values.shape) + values.astype(kind).tobytes())
    Path("images").write_bytes(content)
    assert report("inspect images --rows 0:50")["mean"] == pytest.approx(values.mean(axis=0).ravel())
    Path("images").write_bytes(content[:-3])
    assert "truncated" in refusal("solve images images")


def test_an_image_is_a_cloud_of_colours():
    pixels = np.random.default_rng(0).integers(0, 256, size=(5, 7, 4), dtype=np.uint8)
    Image.fromarray(pixels).save("a.png")
    found = report("inspect a.png --rows 0:35")
    assert found["rows"] == 35
    assert found["mean"] == pytest.approx(pixels[..., :3].mean(axis=(0, 1)) / 255)
