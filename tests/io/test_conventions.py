"""What other tools mean by their HDF5 files. The files are written here as their specifications say."""

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from program import read, refusal, report
from reading import assert_reads, samples

COUNTS = np.random.default_rng(0).poisson(0.3, (90, 40)).astype("f4")
CODES = np.arange(90, dtype="i1") % 3
KINDS = ["B cell", "NK", "T"]


def write_sparse(group, matrix, **attributes):
    for name in ("data", "indices", "indptr"):
        group.create_dataset(name, data=getattr(matrix, name), compression="gzip")
    group.attrs.update(attributes)


@pytest.mark.parametrize("kind", ["csr", "csc"])
def test_anndata(kind):
    with h5py.File("x.h5ad", "w") as file:
        matrix = scipy.sparse.coo_matrix(COUNTS).asformat(kind)
        write_sparse(
            file.create_group("X"), matrix, **{"encoding-type": f"{kind}_matrix", "shape": COUNTS.shape}
        )
        file["obs/kind/codes"], file["obs/kind/categories"] = np.where(CODES == 2, -1, CODES), KINDS
        file["obs/kind"].attrs["encoding-type"] = "categorical"
        file["obs/size/values"], file["obs/size/mask"] = CODES + 1, CODES == 2
        file["obs/size"].attrs["encoding-type"] = "nullable-integer"
        file["obs/old"], file["obs/__categories/old"] = CODES, KINDS
    assert_reads(COUNTS, "x.h5ad:X")
    assert_reads(COUNTS.T, "x.h5ad:X --transpose")
    assert_reads(COUNTS[1::3, :5], "x.h5ad:X --where kind=NK --columns 0:5")
    assert_reads(COUNTS[::3], "x.h5ad:X --where kind!=NK")
    assert_reads(COUNTS[2::3], "x.h5ad:X --where old=T")
    assert "row 2 (counting from 0) holds a masked value" in refusal("inspect x.h5ad:X --weights size")
    assert "not numbers" in refusal("inspect x.h5ad:obs/kind")


def test_anndata_genes_go_by_name():
    genes = np.array([f"G{i}" for i in range(40)], "S")
    for name, order in [("x.h5ad", slice(None)), ("y.h5ad", slice(None, None, -1))]:
        with h5py.File(name, "w") as file:
            file["X"], file["var/symbol"] = COUNTS[:, order], genes[order]
            file["var"].attrs["_index"] = "symbol"
    assert_reads(COUNTS[:, [7, 2, 39]], "y.h5ad:X --columns G7,g2,0")
    assert "G39, G38" in refusal("inspect y.h5ad:X --columns CD4")
    assert report("solve x.h5ad:X y.h5ad:X")["value"] == 0


def test_anndata_frames_keep_their_order():
    with h5py.File("x.h5ad", "w") as file:
        file["obsm/f/z"], file["obsm/f/a"], file["obsm/f/_index"] = COUNTS[:, 0], COUNTS[:, 1], ["c"] * 90
        file["obsm/f"].attrs.update({"encoding-type": "dataframe", "column-order": ["z", "a"]})
    assert_reads(COUNTS[:, :2], "x.h5ad:obsm/f")


def test_anndata_before_dataframes():
    with h5py.File("x.h5ad", "w") as file:
        write_sparse(
            file.create_group("X"),
            scipy.sparse.csc_matrix(COUNTS),
            h5sparse_format="csc",
            h5sparse_shape=COUNTS.shape,
        )
        file["obs"] = np.rec.fromarrays([CODES], names="kind")
        file["uns/kind_categories"] = np.array(KINDS, "S")
    assert_reads(COUNTS[1::3], "x.h5ad:X --where kind=NK")


def test_a_large_csc_matrix_is_regrouped_on_disk():
    matrix = scipy.sparse.random(20000, 60, 0.3, "csc", random_state=0)
    with h5py.File("x.h5", "w") as file:
        write_sparse(file.create_group("X"), matrix, **{"encoding-type": "csc_matrix", "shape": matrix.shape})
    assert_reads(matrix.toarray(), "x.h5")


@pytest.mark.parametrize(("name", "value"), [("indices", 40), ("indices", -1), ("indptr", 10**6)])
def test_a_corrupt_sparse_matrix_is_refused(name, value):
    with h5py.File("x.h5", "w") as file:
        write_sparse(
            file.create_group("X"),
            scipy.sparse.csr_matrix(COUNTS),
            h5sparse_format="csr",
            h5sparse_shape=COUNTS.shape,
        )
        file["X"][name][5] = value
    assert "corrupt" in refusal("inspect x.h5:X")


def test_cells_are_columns_in_10x_and_loom():
    with h5py.File("x.h5", "w") as file:
        write_sparse(file.create_group("GRCh38"), scipy.sparse.csc_matrix(COUNTS.T))
        file["GRCh38/shape"], file["GRCh38/barcodes"] = (
            COUNTS.T.shape,
            np.array([f"c{i}" for i in range(90)], "S"),
        )
    assert_reads(COUNTS, "x.h5")
    assert_reads(COUNTS[7:8], "x.h5 --where barcodes=c7")
    with h5py.File("x.loom", "w") as file:
        file.create_dataset("matrix", data=COUNTS.T, chunks=(16, 16), compression="gzip")
        file["layers/spliced"], file["col_attrs/cluster"], file["row_attrs/gene"] = (
            2 * COUNTS.T,
            CODES,
            np.arange(40),
        )
    assert_reads(COUNTS, "x.loom:matrix")
    assert_reads(2 * COUNTS[1::3], "x.loom:layers/spliced --where cluster=1")
    assert_reads(COUNTS.T, "x.loom:matrix --transpose")


@pytest.mark.parametrize(
    ("dtype", "attributes", "missing"),
    [
        ("i2", {"_FillValue": np.int16(-999), "scale_factor": 0.25, "add_offset": 100.0}, -999),
        ("f4", {"missing_value": 1e20}, 1e20),
        ("f4", {"_FillValue": np.float32("nan")}, np.nan),
        ("f4", {}, 9.969209968386869e36),
        ("i2", {"valid_range": np.int16([-500, 500])}, 501),
        ("i1", {"_Unsigned": "true", "_FillValue": np.int8(-128)}, -128),
    ],
)
def test_netcdf_packing_and_fill_values(dtype, attributes, missing):
    stored = samples(50, 3, dtype=dtype)
    stored[40, 1] = missing
    with h5py.File("x.nc", "w") as file:
        file.attrs["_NCProperties"] = "version=2"
        file.create_dataset("v", data=stored).attrs.update(attributes)
    values = stored.view("u1") if "_Unsigned" in attributes else stored
    assert_reads(
        values[:40] * attributes.get("scale_factor", 1) + attributes.get("add_offset", 0), "x.nc:v --rows :40"
    )
    message = refusal("inspect x.nc:v")
    assert "row 40" in message
    assert "missing data" in message


def test_matlab():
    matrix = scipy.sparse.csc_matrix(COUNTS.astype("f8"))
    with h5py.File("x.mat", "w", userblock_size=512) as file:
        file["S/data"], file["S/ir"], file["S/jc"] = (
            matrix.data,
            matrix.indices.astype("u8"),
            matrix.indptr.astype("u8"),
        )
        file["S"].attrs.update(MATLAB_class="double", MATLAB_sparse=np.uint64(90))
        for name, values, kind in [
            ("s/a", COUNTS[:, 0], "single"),
            ("s/b", CODES, "int8"),
            ("t", [104, 105], "char"),
        ]:
            file.create_dataset(name, data=[values]).attrs["MATLAB_class"] = kind
        file.create_dataset("none", data=np.uint64([0, 3])).attrs["MATLAB_empty"] = 1
    assert_reads(COUNTS, "x.mat:S --transpose")
    assert_reads(COUNTS[1::3], "x.mat:S --transpose --where s/b=1")
    assert_reads(np.column_stack([COUNTS[:, 0], CODES]), "x.mat:s --columns a,b")
    assert "text" in refusal("inspect x.mat:t")
    assert "empty" in refusal("inspect x.mat:none")


@pytest.mark.parametrize(
    "options",
    [{}, {"format": "table", "complib": "blosc", "complevel": 5}, {"format": "table", "data_columns": ["n"]}],
    ids=["fixed", "table", "data columns"],
)
def test_pandas_frames_keep_their_names_and_order(options):
    frame = pd.DataFrame({"y": COUNTS[:, 0], "n": np.arange(90), "größe": COUNTS[:, 1], "b": CODES == 1})
    frame.to_hdf("x.h5", key="frame", **options)
    assert_reads(frame, "x.h5")
    assert_reads(frame[["größe", "n"]], "x.h5:frame --columns größe,n")
    assert_reads(frame[frame.b].drop(columns="b"), "x.h5 --where b=True")
    assert [name for name in report("inspect x.h5")["entries"][0]["columns"] if name != "index"] == list(
        frame
    )


def test_pandas_texts_categories_and_times():
    kinds = np.array(KINDS)[CODES]
    frame = pd.DataFrame(
        {"x": COUNTS[:, 0], "text": kinds, "more": kinds[::-1], "kind": pd.Categorical(kinds)}
    )
    frame["when"] = pd.date_range("2020-01-01", periods=90)
    frame.to_hdf("x.h5", key="frame", format="table")
    assert_reads(COUNTS[2::3, 0], "x.h5 --columns x --where kind=T")
    assert_reads(COUNTS[::3, 0], "x.h5 --columns x --where more=T")
    assert report("inspect x.h5")["entries"][0]["arguments"] == ["x.h5:frame", "--columns", "x"]


@pytest.mark.parametrize("source", ["x.csv", "x.csv.gz", "x.h5"])
def test_columns_are_matched_by_name(source):
    frame = pd.DataFrame(samples(40, 3, dtype="f8"), columns=["a", "b", "c"])
    frame.to_csv("x.csv", index=False)
    frame.to_csv("x.csv.gz", index=False)
    with h5py.File("x.h5", "w") as file:
        file["points"] = frame.to_records(index=False)
    (frame + 1)[["c", "a", "b"]].rename(columns=str.upper).to_csv("y.csv", index=False)
    frame[["b", "c", "a"]].to_csv("z.csv", index=False)

    assert report("solve", source, "y.csv --output r.h5")["value"] == pytest.approx(3)
    assert report("distance", source, "y.csv")["distance"] == pytest.approx(3**0.5)
    assert report("solve", source, "y.csv --target-columns c,a,b")["value"] > 10
    report("apply r.h5 z.csv --map --output moved.h5")
    np.testing.assert_allclose(read("moved.h5", "points"), frame + 1)
