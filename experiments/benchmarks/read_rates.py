"""Compares stot's read rate per format and layout with h5py, NumPy and pandas.

    read_rates.py FOLDER [--build build] [--only NAME ...] [--scaling]

Test files are made in FOLDER and kept. Both sides read from the page cache; the best of five runs counts.
stot is timed from opening the file to its last batch of float64 rows. A peer is timed twice: reading the
values as they are stored, and also turning them into float64 rows.
With --scaling, `stot inspect` reads each file and one of ten times the rows, in --memory 256M.
"""

import argparse
import json
import os
import subprocess
import time
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import hdf5plugin
import numpy as np
import pandas as pd
import scipy.sparse
from numpy.lib.recfunctions import structured_to_unstructured
from numpy.typing import NDArray

Samples = NDArray[np.float32]


@dataclass
class Format:
    name: str
    peer: str
    write: Callable[[Path, Samples], object]
    read: Callable[[Path], object]
    rows: int = 1_000_000
    columns: int = 16


def hdf5(name: str, convert: Callable[[Samples], Any] = np.asarray, **layout: Any) -> Format:
    def write(path: Path, x: Samples) -> None:
        with h5py.File(path, "w") as file:
            file.create_dataset("points", data=convert(x), **layout)

    def read(path: Path) -> object:
        with h5py.File(path) as file:
            return file["points"][()]

    return Format(name, "h5py", write, read)


def sparse(kind: str) -> Format:
    parts = ("data", "indices", "indptr")
    matrix_type = getattr(scipy.sparse, f"{kind}_matrix")

    def write(path: Path, x: Samples) -> None:
        matrix = matrix_type(np.where(x > 1.28, x, 0))  # A tenth is not zero.
        with h5py.File(path, "w") as file:
            group = file.create_group("points")
            group.attrs.update({"encoding-type": f"{kind}_matrix", "shape": x.shape})
            for part in parts:
                group.create_dataset(part, data=getattr(matrix, part), compression="gzip")

    def read(path: Path) -> object:
        with h5py.File(path) as file:
            group = file["points"]
            return matrix_type(tuple(group[part][()] for part in parts), group.attrs["shape"]).toarray()

    return Format(f"AnnData {kind.upper()}, gzip", "h5py, SciPy", write, read, 16_000, 1000)


def npy(name: str, arrange: Callable[[Samples], Samples]) -> Format:
    def write(path: Path, x: Samples) -> None:
        with path.open("wb") as file:
            np.save(file, arrange(x))

    return Format(name, "NumPy", write, np.load)


def write_csv(path: Path, x: Samples) -> None:
    np.savetxt(path, x, "%.7g", ",", header=",".join(f"x{i}" for i in range(x.shape[1])), comments="")


def write_words(path: Path, x: Samples) -> None:
    np.savetxt(path, np.column_stack([np.arange(len(x)), x]), "w%d" + " %.5f" * x.shape[1])


def read_words(path: Path) -> object:
    return pd.read_csv(path, sep=" ", header=None, index_col=0, quoting=3)


def as_records(x: Samples) -> Any:
    return x.view([(f"x{i}", "f4") for i in range(x.shape[1])])[:, 0]


ROW_CHUNKS: dict[str, Any] = {"chunks": (16384, 16)}
FORMATS = [
    hdf5("HDF5 contiguous"),
    hdf5("HDF5 contiguous, float16", lambda x: x.astype("f2")),
    hdf5("HDF5 contiguous, compound", as_records),
    hdf5("HDF5 chunks of 64 rows", chunks=(64, 16)),
    hdf5("HDF5 automatic chunks", chunks=True),
    hdf5("HDF5 automatic chunks, gzip + shuffle", compression="gzip", shuffle=True),
    hdf5("HDF5 row chunks, gzip + shuffle", compression="gzip", shuffle=True, **ROW_CHUNKS),
    hdf5("HDF5 row chunks, lzf + shuffle", compression="lzf", shuffle=True, **ROW_CHUNKS),
    hdf5("HDF5 row chunks, zstd", **hdf5plugin.Zstd(), **ROW_CHUNKS),
    hdf5("HDF5 row chunks, blosc", **hdf5plugin.Blosc(), **ROW_CHUNKS),
    sparse("csr"),
    sparse("csc"),
    npy("npy, C order", np.ascontiguousarray),
    npy("npy, Fortran order", np.asfortranarray),
    Format("CSV", "pandas", write_csv, pd.read_csv, 100_000),
    Format("word vectors", "pandas", write_words, read_words, 20_000, 100),
]


def sample_file(folder: Path, form: Format, rows: int) -> Path:
    path = folder / f"{''.join(filter(str.isalnum, form.name))}-{rows}"
    if not path.exists():
        unfinished = path.with_suffix(".part")
        form.write(unfinished, np.random.default_rng(0).standard_normal((rows, form.columns), np.float32))
        unfinished.rename(path)
    return path


def float64_rows(values: Any) -> object:
    array = np.asarray(values)
    return np.ascontiguousarray(structured_to_unstructured(array) if array.dtype.names else array, np.float64)


def compare(folder: Path, build: Path, form: Format) -> str:
    path = sample_file(folder, form, form.rows)
    stored, converted = (
        form.rows * form.columns / 1e6 / min(timeit.repeat(read, number=1, repeat=5))
        for read in (lambda: form.read(path), lambda: float64_rows(form.read(path)))
    )
    options = ["--benchmark_format=json", "--benchmark_repetitions=5", "--benchmark_min_time=0.001"]
    runs = json.loads(subprocess.check_output([build / "reader_benchmark", *options, path]))["benchmarks"]
    ours = max(run["items_per_second"] for run in runs if run["run_type"] == "iteration") / 1e6
    return f"| {form.name} | {ours:,.0f} | {form.peer} | {converted:,.0f} | {stored:,.0f} |"


def time_and_memory(build: Path, path: Path) -> tuple[float, float]:
    """Seconds, and the peak of resident megabytes. A child's rusage would include this process's memory."""
    start, peak = time.perf_counter(), 0.0
    with subprocess.Popen(
        [build / "stot", "inspect", path, "--memory", "256M"], stdout=subprocess.DEVNULL
    ) as process:
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()
            peak = float(status[0]) / 1024 if status else peak
            time.sleep(0.002)
    if process.returncode != os.EX_OK:
        raise RuntimeError(f"stot could not read {path}")
    return time.perf_counter() - start, peak


def scale(folder: Path, build: Path, form: Format) -> str:
    paths = [sample_file(folder, form, rows) for rows in (form.rows, 10 * form.rows)]
    small, large = (min(time_and_memory(build, path) for _ in range(3)) for path in paths)
    return f"| {form.name} | {small[0]:.2f} | {large[0]:.2f} | {small[1]:.0f} | {large[1]:.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--only", nargs="+", default=[""], help="parts of the formats' names")
    parser.add_argument("--scaling", action="store_true")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    if options.scaling:
        print("| format | seconds | at 10x | MB | at 10x |")
    else:
        print("| million values/s | stot | peer | to float64 rows | as stored |")
    print("|---|---|---|---|---|")
    for form in FORMATS:
        if any(part in form.name for part in options.only):
            print((scale if options.scaling else compare)(options.folder, options.build, form), flush=True)


if __name__ == "__main__":
    main()
