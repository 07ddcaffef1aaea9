"""The benchmark workloads, at any size and seed.

    python workloads.py colour 10000 10000 FOLDER

writes FOLDER/source.h5 and FOLDER/target.h5, each with a float32 dataset `points`.
"""

import argparse
import gzip
from collections.abc import Callable
from functools import cache
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float32]
Clouds = tuple[Points, Points]

# From Debian's dataset-fashion-mnist (Xiao, Rasul and Vollgraf).
FASHION = Path("/usr/share/datasets/fashion-mnist")


def pick(rows: Points, count: int, rng: np.random.Generator) -> Points:
    """Random rows, repeated only if there are too few."""
    return rows[rng.choice(len(rows), count, replace=count > len(rows))]


def colour(n: int, m: int, rng: np.random.Generator) -> Clouds:
    """Dithered RGB pixels of two photographs, in [0, 1]."""
    from skimage import data

    def pixels(image: NDArray[np.uint8], count: int) -> Points:
        levels = pick(image.reshape(-1, 3).astype(np.float32), count, rng)
        return (levels + rng.random((count, 3), dtype=np.float32)) / np.float32(256)

    return pixels(data.astronaut(), n), pixels(data.coffee(), m)


@cache
def fashion() -> tuple[Points, NDArray[np.uint8]]:
    """All 70,000 Fashion-MNIST images in [0, 1], and their classes."""

    def read(kind: str, header: int) -> NDArray[np.uint8]:
        files = [FASHION / f"{part}-{kind}-ubyte.gz" for part in ("train", "t10k")]
        return np.concatenate(
            [np.frombuffer(gzip.decompress(f.read_bytes()), np.uint8, offset=header) for f in files]
        )

    return np.divide(read("images-idx3", 16).reshape(-1, 784), 255, dtype=np.float32), read("labels-idx1", 8)


@cache
def fashion_components() -> Points:
    """The images on their first 64 principal components."""
    centred = fashion()[0] - fashion()[0].mean(axis=0, dtype=np.float64).astype(np.float32)
    axes = np.linalg.eigh((centred.T @ centred).astype(np.float64))[1][:, :-65:-1]
    return np.asarray(centred @ axes.astype(np.float32))


def by_class(rows: Points, n: int, m: int, rng: np.random.Generator) -> Clouds:
    first_half = fashion()[1] < 5
    return pick(rows[first_half], n, rng), pick(rows[~first_half], m, rng)


def fashion784(n: int, m: int, rng: np.random.Generator) -> Clouds:
    """Classes 0-4 against classes 5-9."""
    return by_class(fashion()[0], n, m, rng)


def fashion64(n: int, m: int, rng: np.random.Generator) -> Clouds:
    """The same on 64 principal components."""
    return by_class(fashion_components(), n, m, rng)


def mixture(n: int, m: int, rng: np.random.Generator) -> Clouds:
    """Two mixtures of 8 unit Gaussians in 16 dimensions."""

    def cloud(count: int) -> Points:
        means = 2 * rng.standard_normal((8, 16), dtype=np.float32)
        return means[rng.integers(8, size=count)] + rng.standard_normal((count, 16), dtype=np.float32)

    return cloud(n), cloud(m)


def noise(n: int, m: int, rng: np.random.Generator) -> Clouds:
    """Standard Gaussian samples against fashion64 points. Semi-discrete jobs use only the target."""
    target = pick(fashion_components(), m, rng)
    return rng.standard_normal((n, 64), dtype=np.float32), target


def tails(n: int, m: int, rng: np.random.Generator) -> Clouds:
    """Student's t with 8 degrees of freedom against correlated exponentials, in 10 dimensions."""
    mixing = np.random.default_rng(1).standard_normal((10, 10)) / 3
    return rng.standard_t(8, (n, 10)).astype(np.float32), (rng.exponential(size=(m, 10)) @ mixing).astype(
        np.float32
    )


def places(n: int, m: int, rng: np.random.Generator) -> Clouds:
    """Latitudes and longitudes round 20 towns of unequal sizes, against those of a whole region."""
    towns = rng.uniform((35, -10), (60, 30), (20, 2))
    near_towns = towns[(20 * rng.random(n) ** 2).astype(int)] + rng.standard_normal((n, 2))
    return near_towns.astype(np.float32), rng.uniform((35, -10), (60, 30), (m, 2)).astype(np.float32)


WORKLOADS: dict[str, Callable[[int, int, np.random.Generator], Clouds]] = {
    make.__name__: make for make in (colour, fashion784, fashion64, mixture, noise, tails, places)
}


def make_clouds(name: str, n: int, m: int, seed: int = 0) -> Clouds:
    return WORKLOADS[name](n, m, np.random.default_rng(seed))


def write_clouds(clouds: Clouds, folder: Path) -> tuple[Path, Path]:
    folder.mkdir(parents=True, exist_ok=True)
    paths = folder / "source.h5", folder / "target.h5"
    for path, points in zip(paths, clouds, strict=True):
        with h5py.File(path, "w") as file:
            file["points"] = points
    return paths


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("n", type=int, help="source rows")
    parser.add_argument("m", type=int, help="target rows")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    write_clouds(make_clouds(args.workload, args.n, args.m, args.seed), args.folder)


if __name__ == "__main__":
    main()
