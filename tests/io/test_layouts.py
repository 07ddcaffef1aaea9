"""HDF5 and npy files in the layouts that h5py and NumPy write."""

import gzip
from pathlib import Path

import h5py
import hdf5plugin
import numpy as np
import pytest
from program import refusal, report, write
from reading import assert_reads, samples

X = samples(300, 7).round()
RECORD = [("id", "S4"), ("x", ">f8"), ("v", "<i2", (3,)), ("n", [("a", "f2"), ("b", "u1")])]


@pytest.mark.parametrize(
    "layout",
    [
        {"compression": "lzf", "shuffle": True, "fletcher32": True},
        {"compression": "szip"},
        {"scaleoffset": 0, "compression": "gzip"},
        hdf5plugin.LZ4(),
        hdf5plugin.LZ4(nbytes=100),
        hdf5plugin.Zstd(),
        hdf5plugin.Blosc("zstd", shuffle=hdf5plugin.Blosc.BITSHUFFLE),
    ],
    ids=["lzf", "szip", "scaleoffset", "lz4", "lz4 in blocks", "zstd", "blosc"],
)
def test_filters(layout):
    write("x.h5", X, chunks=(128, 3), **layout)
    assert_reads(X, "x.h5")


def test_a_filter_that_skipped_a_chunk():
    noise = samples(300, 7, dtype="f8")
    noise[:100] = 0
    write("x.h5", noise, chunks=(100, 7), compression="lzf")
    with h5py.File("x.h5") as file:
        assert [file["points"].id.get_chunk_info(i).filter_mask for i in range(3)] == [0, 1, 1]
    assert_reads(noise, "x.h5")


def test_a_missing_filter_is_named(monkeypatch):
    write("x.h5", X, **hdf5plugin.Zfp(reversible=True))
    monkeypatch.setenv("HDF5_PLUGIN_PATH", ".")
    assert "filter 32013" in refusal("inspect x.h5")


@pytest.mark.parametrize("chunks", [None, (3000, 2)])
@pytest.mark.parametrize("options", [{}, {"userblock_size": 1024}, {"libver": ("v110", "v110")}])
def test_user_blocks_and_chunk_indices(chunks, options):
    x = samples(7000, 5)
    with h5py.File("x.h5", "w", **options) as file:
        for number, limits in enumerate([None, (None, 5), (7000, None), (None, None)] if chunks else [None]):
            file.create_dataset(f"x{number}", data=x, chunks=chunks, maxshape=limits)
        names = list(file)
    for name in names:
        assert_reads(x, f"x.h5:{name}")


@pytest.mark.parametrize("layout", [{}, {"chunks": (5000, 1)}, {"chunks": (50, 2), "compression": "gzip"}])
def test_parts_never_written_read_as_in_h5py(layout):
    with h5py.File("x.h5", "w") as file:
        points = file.create_dataset("points", (12000, 2), "f4", fillvalue=7, **layout)
        if layout:
            points[6000:6010] = 1
        expected = points[()]
    assert_reads(expected, "x.h5")


def records():
    table = np.zeros(300, RECORD)
    table["id"] = [b"ab", b"cd", b"ef"] * 100
    table["x"], table["v"], table["n"]["a"], table["n"]["b"] = X[:, 0], X[:, 1:4], X[:, 4], abs(X[:, 5])
    return table, np.column_stack([X[:, :5], abs(X[:, 5])])


@pytest.mark.parametrize("layout", [{}, {"chunks": (64,), "compression": "lzf", "shuffle": True}])
@pytest.mark.parametrize("text", ["S4", h5py.string_dtype()], ids=["fixed", "variable"])
def test_compound_fields(layout, text):
    table, numbers = records()
    write("x.h5", table.astype([("id", text), *RECORD[1:]]), **layout)
    assert_reads(numbers[:, [1, 2, 3, 0, 5]], "x.h5 --columns v,X,n/b")
    assert_reads(numbers[1::3], "x.h5 --where id=cd")
    assert "--columns, from x, v, n" in refusal("inspect x.h5 --rows 0:5")


def test_groups_of_columns_and_array_elements():
    with h5py.File("x.h5", "w") as file:
        file.create_dataset("g/a", data=X[:, 0], chunks=(17,), compression="gzip")
        file["g/b"], file["g/short"] = X[:, 1:3].astype(">i4"), X[:5, 0]
        file.create_dataset("arrays", (300,), np.dtype(("f4", (7,))))[...] = X
    assert_reads(X[:, [1, 2, 0]], "x.h5:g --columns b,a")
    assert_reads(X, "x.h5:arrays")
    assert "g/short has 5 rows" in refusal("inspect x.h5:g --columns a,short")


def test_links():
    Path("data").mkdir()
    write("data/real.h5", X)
    with h5py.File("data/x.h5", "w") as file:
        file["outer"] = h5py.ExternalLink("real.h5", "/points")
        file["soft"] = h5py.SoftLink("/outer")
        file["broken"] = h5py.ExternalLink("gone.h5", "/points")
        file["loop"] = file["/"]
    assert_reads(X, "data/x.h5:soft")
    assert "gone.h5:/points, which is missing" in refusal("inspect data/x.h5:broken")
    assert [entry["name"] for entry in report("inspect data/x.h5")["entries"]] == ["broken", "outer", "soft"]
    assert "real.h5" in refusal("solve data/x.h5:soft data/x.h5:soft --output data/real.h5")


def write_virtual(parts):
    layout = h5py.VirtualLayout(X.shape, "f4")
    for number, part in enumerate(parts):
        write(f"part{number}.h5", X[part], compression="lzf")
        layout[part] = h5py.VirtualSource(f"part{number}.h5", "points", X[part].shape)
    with h5py.File("x.h5", "w") as file:
        file.create_virtual_dataset("points", layout)


@pytest.mark.parametrize(
    "parts",
    [
        np.s_[:100, 100:],
        [np.s_[:, :3], np.s_[:, 3:]],
        np.s_[::2, 1::2],
        [*range(80), np.s_[80:]],
    ],
    ids=["rows", "columns", "interleaved", "stacked"],
)
def test_virtual_datasets(parts):
    write_virtual(parts)
    assert_reads(X, "x.h5")
    write("part1.h5", X[parts[1]][..., :2])
    assert "rows are missing" in refusal("inspect x.h5")
    h5py.File("part1.h5", "w").close()
    assert "part1.h5:points of this virtual dataset is missing" in refusal("inspect x.h5")


def test_raw_data_in_an_external_file():
    write("x.h5", X, external=[("raw.bin", 0, X.nbytes)])
    assert_reads(X, "x.h5")
    Path("raw.bin").write_bytes(bytes(100))
    assert "raw.bin is missing or truncated" in refusal("inspect x.h5")


def test_a_file_that_is_open_elsewhere_in_a_read_only_folder():
    Path("kept").mkdir()
    write("kept/x.h5", X)
    Path("kept/x.h5").chmod(0o444)
    Path("kept").chmod(0o555)
    with h5py.File("kept/x.h5"):
        assert_reads(X, "kept/x.h5")
    Path("kept").chmod(0o755)


def test_a_file_that_is_being_written_is_refused():
    write("x.h5", X)
    with h5py.File("x.h5", "a"):
        assert "open for writing" in refusal("inspect x.h5")


def test_inspect_fails_for_bad_samples_but_not_for_a_choice():
    write("x.h5", X, weights=[1, 2])
    assert "2 weights for the 300 points" in refusal("inspect x.h5")
    with h5py.File("x.h5", "w") as file:
        file["a"] = file["b"] = X
    assert "candidates are a, b" in report("inspect x.h5")["problem"]


def test_a_nan_in_the_last_row():
    write("x.h5", np.vstack([X, np.full(7, np.nan)]), compression="gzip")
    assert "row 300" in refusal("inspect x.h5")


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<f2", ">f4", "<i8", "?"])
def test_npy(order, dtype):
    x = samples(40, 30, 6).astype(dtype, order=order)
    np.save("x.npy", x)
    assert_reads(x, "x.npy")
    assert_reads(x.T.reshape(180, 40), "x.npy --transpose --sample-axes 2")


@pytest.mark.parametrize("width", [5, 19])
def test_long_columns_of_a_fortran_array(width):
    x = np.asfortranarray(samples(40001, width))
    np.save("x.npy", x)
    assert_reads(x, "x.npy")


def test_structured_and_textual_npy():
    table, numbers = records()
    np.save("x.npy", table.astype(np.dtype(RECORD, align=True)))
    np.save("kind.npy", ["é", "b"] * 150)
    assert_reads(numbers[:, [1, 2, 3, 5]], "x.npy --columns v,n/b")
    assert_reads(numbers[::6], "x.npy --where id=ab --where kind.npy=é")


def gzipped(name):
    Path(f"{name}.gz").write_bytes(gzip.compress(Path(name).read_bytes()))
    return f"{name}.gz"


def test_gzipped_files_are_read_as_what_they_hold():
    for shard, rows in enumerate(np.split(X, 3)):
        np.save(f"x{shard}.npy", np.asfortranarray(rows))
        gzipped(f"x{shard}.npy")
    assert_reads(X, "x?.npy.gz")
    np.savetxt("x.csv", np.column_stack([X, X[:, 0] > 0]), "%g", ",", header="a,b,c,d,e,f,g,up", comments="")
    assert_reads(X[X[:, 0] > 0], gzipped("x.csv"), "--where up=1")
    # Files that were gzipped apart may be joined.
    Path("twice.gz").write_bytes(gzip.compress(b"1,2\n3,5\n") * 2)
    assert_reads([[1, 2], [3, 5]] * 2, "twice.gz")


def test_gzipped_files_that_cannot_be_read():
    np.save("x.npy", X)
    whole = Path(gzipped("x.npy")).read_bytes()
    assert "gunzip" in refusal("inspect", gzipped("x.npy.gz"))
    write("x.h5", X)
    assert "gunzip" in refusal("inspect", gzipped("x.h5"))
    for damaged, cause in [(whole[:-3], "truncated"), (whole[:-8] + bytes(4) + whole[-4:], "corrupt")]:
        Path("x.npy.gz").write_bytes(damaged)
        assert cause in refusal("inspect x.npy.gz")


@pytest.mark.parametrize("points", ["x.npy", "x.npy.gz"])
def test_the_file_of_a_condition_is_no_output(points):
    np.save("x.npy", X)
    gzipped("x.npy")
    write("kind.h5", np.arange(len(X)) % 2)
    assert "also the input" in refusal("solve", points, "x.npy --source-where kind.h5:points=1 -o kind.h5")
