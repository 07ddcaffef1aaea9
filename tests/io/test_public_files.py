"""Files written by other tools, with the values that h5py reads from them."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from program import refusal, report
from reading import assert_reads

if "STOT_TEST_DATA" not in os.environ:
    pytest.skip("STOT_TEST_DATA is not set", allow_module_level=True)

DATA = Path(os.environ["STOT_TEST_DATA"]) / "data"
ENTRIES = json.loads((DATA / "expected.json").read_text())
CAUSES = ["shard", "missing", "fill value", "NetCDF-3", "not HDF5"]


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: f"{entry['file']}:{entry['dataset']}")
def test_each_dataset_is_read_as_h5py_reads_it(entry):
    spec = DATA / f"{entry['file']}:{entry['dataset']}".rstrip(":")
    if "refused" in entry:
        message = refusal("inspect", spec, *entry["options"]).replace(entry["file"], "")
        causes = [cause for cause in CAUSES if cause in entry["refused"]]
        assert causes
        assert all(cause in message for cause in causes)
        return
    found = report("inspect", spec, *entry["options"])
    assert (found["rows"], found["dimension"]) == (entry["rows"], entry["dimension"])
    scale = np.abs(found["highest"][:4]).max()
    np.testing.assert_allclose(found["mean"][:4], entry["first_means"], rtol=1e-12, atol=1e-13 * scale)


@pytest.mark.parametrize(
    "name",
    [
        "pbmc68k_reduced.h5ad",
        "scopeloomr_example.loom",
        "vaex_iris.hdf5",
        "pytables_float.h5",
        "jhdf_compound_datasets_latest.hdf5",
        "pandas_table_nilmtk_random.h5",
    ],
)
def test_the_arguments_that_inspect_prints_work(name):
    usable = [entry for entry in report("inspect", DATA / name)["entries"] if entry["arguments"]]
    assert usable
    for entry in usable[:8]:
        found = report("inspect", *map(Path, entry["arguments"]))
        assert (found["rows"], found["dimension"]) == (entry["rows"], entry["dimension"])


def test_word_vectors_and_grids():
    words = DATA / "glove_5k_50d.txt"
    assert_reads(np.loadtxt(words, usecols=range(1, 51), comments=None, encoding="utf-8"), words)
    masses = np.loadtxt(DATA / "data32_1001.csv", delimiter=",")
    centre = np.tensordot(np.indices(masses.shape), masses, 2) / masses.sum()
    np.testing.assert_allclose(report("inspect", DATA / "data32_1001.csv", "--grid")["mean"], centre)
