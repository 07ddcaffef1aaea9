"""Many small problems: histograms and word mover's distance. Some rows are checked with SciPy's HiGHS."""

from collections.abc import Sequence

import numpy as np
from checks import relative_error
from contest import Array, Clock, Contest, Inputs, Workload, job
from scipy import sparse
from scipy.optimize import linprog
from scipy.spatial.distance import cdist

# The rows of a table of points that carry mass, and their shares.
Bag = tuple[Array, Array]


def to_bags(masses: Array) -> list[Bag]:
    return [(np.flatnonzero(row), row[row > 0] / row.sum()) for row in masses.astype(float)]


def highs_value(costs: Array, first: Bag, second: Bag) -> float:
    n, m = len(first[0]), len(second[0])
    sums = sparse.vstack(
        [sparse.kron(sparse.eye(n), np.ones((1, m))), sparse.kron(np.ones((1, n)), sparse.eye(m))]
    )
    scale = n * m
    solved = linprog(
        costs[np.ix_(first[0], second[0])].ravel(),
        A_eq=sums,
        b_eq=scale * np.concatenate([first[1], second[1]]),
    )
    return float(solved.fun / scale)


def pot_matrix(points: Array, metric: str, first: Sequence[Bag], second: Sequence[Bag]) -> Array:
    import ot

    costs = ot.dist(points, points, metric)
    return np.array(
        [[ot.emd2(a, b, costs[np.ix_(i, j)], numItermax=10**9) for j, b in second] for i, a in first]
    )


@job(Workload("fashion784", 16, 60, 5))
def histograms(inputs: Inputs) -> Contest:
    """W_2 between images, as masses on their 28 x 28 pixels."""
    pixels = np.indices((28, 28)).reshape(2, -1).T.astype(float)
    first, second = to_bags(inputs.x), to_bags(inputs.y)
    truth = np.sqrt(
        [highs_value(cdist(pixels, pixels, "sqeuclidean"), first[k], second[k]) for k in range(2)]
    )

    def pot(clock: Clock) -> Array:
        import ot  # noqa: F401

        with clock:
            return np.sqrt(pot_matrix(pixels, "sqeuclidean", first, second))

    return Contest(
        "histograms source.h5 target.h5 --shape 28,28 --output result.h5",
        lambda _: inputs.read("distance"),
        lambda distances: relative_error(distances.diagonal()[:2], truth),
        1e-7,
        {"POT": pot},
    )


def write_corpus(inputs: Inputs, counts: Sequence[int]) -> tuple[Array, list[list[Bag]]]:
    """Makes the source points word vectors, and writes documents of 60 words, each from a topic: the words
    near one word, with Zipf's frequencies."""
    vectors = inputs.x.astype(float)
    rng = np.random.default_rng(0)
    lines = (f"w{row} " + " ".join(map(repr, vector)) for row, vector in enumerate(vectors.tolist()))
    (inputs.folder / "vectors.txt").write_text("\n".join(lines) + "\n")
    topics = cdist(vectors[:16], vectors).argsort(axis=1)
    chances = 1 / np.arange(10, len(vectors) + 10)
    lists = []
    for name, count in zip(("queries", "corpus"), counts, strict=True):
        texts = [rng.choice(topics[rng.integers(16)], 60, p=chances / chances.sum()) for _ in range(count)]
        (inputs.folder / f"{name}.txt").write_text(
            "".join(" ".join(f"w{row}" for row in text) + "\n" for text in texts)
        )
        lists.append(to_bags(np.array([np.bincount(text, minlength=len(vectors)) for text in texts])))
    return vectors, lists


@job(Workload("fashion64", 3_000, 1_000, 5))
def wmd(inputs: Inputs) -> Contest:
    """All distances from 50 documents to m documents, over a vocabulary of n words."""
    vectors, (queries, corpus) = write_corpus(inputs, (50, len(inputs.y)))
    costs = cdist(vectors, vectors)
    truth = np.array([highs_value(costs, queries[0], document) for document in corpus[:16]])

    def pot(clock: Clock) -> Array:
        import ot  # noqa: F401

        with clock:
            return pot_matrix(vectors, "euclidean", queries, corpus)

    return Contest(
        "wmd vectors.txt queries.txt corpus.txt --output result.h5",
        lambda _: inputs.read("distance"),
        lambda distances: relative_error(distances[0, :16], truth),
        1e-6,
        {"POT": pot},
    )


@job(Workload("fashion64", 3_000, 2_000, 5))
def wmd_nearest(inputs: Inputs) -> Contest:
    """The 5 nearest of m documents for each of 100. POT is given the same pruning by the documents' means."""
    count = 5
    vectors, (queries, corpus) = write_corpus(inputs, (100, len(inputs.y)))
    costs = cdist(vectors, vectors)

    def means(bags: Sequence[Bag]) -> Array:
        return np.array([shares @ vectors[rows] for rows, shares in bags])

    def pot(clock: Clock) -> Array:
        import ot

        found = []
        with clock:
            table = ot.dist(vectors, vectors, "euclidean")
            for (i, a), bounds in zip(queries, cdist(means(queries), means(corpus)), strict=True):
                best = [np.inf] * count
                for k in bounds.argsort():
                    if bounds[k] > best[-1]:
                        break
                    j, b = corpus[k]
                    best = sorted([*best, ot.emd2(a, b, table[np.ix_(i, j)])])[:count]
                found.append(best)
        return np.array(found)

    bounds = cdist(means(queries[:1]), means(corpus))[0]
    limit = max(highs_value(costs, queries[0], corpus[k]) for k in bounds.argsort()[:count])
    truth = np.sort([highs_value(costs, queries[0], corpus[k]) for k in np.flatnonzero(bounds <= limit)])[
        :count
    ]
    return Contest(
        f"wmd vectors.txt queries.txt corpus.txt --nearest {count} --output result.h5",
        lambda _: inputs.read("distance"),
        lambda distances: relative_error(distances[0], truth),
        1e-6,
        {"POT with pruning": pot},
    )
