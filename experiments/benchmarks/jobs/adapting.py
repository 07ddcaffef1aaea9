"""Domain adaptation, colour transfer and unbalanced transport."""

from functools import partial

import numpy as np
from checks import mean_cost, scores
from contest import Array, Clock, Contest, Inputs, Peer, Workload, job


def pot_adapt(x: Array, y: Array, labels: Array, epsilon: float, clock: Clock) -> Array:
    import ot
    from sklearn.neighbors import KNeighborsClassifier

    with clock:
        transport = ot.da.SinkhornTransport(
            reg_e=epsilon, method="sinkhorn", out_of_sample_map="ferradans", tol=1e-3 / len(y) ** 0.5
        )
        mapped = transport.fit(Xs=x, Xt=y).transform(Xs=x)
        return np.asarray(KNeighborsClassifier(1).fit(mapped, labels).predict(y))


@job(
    Workload("fashion64", 1_000, 1_000, 5),
    Workload("fashion784", 2_000, 2_000, 5),
    Workload("fashion64", 10_000, 10_000, 5),
)
def adapt(inputs: Inputs) -> Contest:
    """The error is the share of predictions that differ from those of a tight float64 solve."""
    x, y = inputs.x, inputs.y
    labels = x[:, x.shape[1] // 2 :][:, :10].argmax(axis=1)
    inputs.write("labels.h5", labels=labels)
    epsilon = 0.1 * mean_cost(x, y)
    inputs.run(f"solve source.h5 target.h5 --epsilon {epsilon} --tol 1e-7 --output result.h5")
    shares = (
        np.exp((s - s.max(axis=1, keepdims=True)) / epsilon) for s in scores(x, y, inputs.read("potential"))
    )
    mapped = np.vstack([block @ y / block.sum(axis=1, keepdims=True) for block in shares])
    truth = labels[np.concatenate([block.argmax(axis=1) for block in scores(y, mapped, np.zeros(len(x)))])]
    return Contest(
        f"adapt source.h5 target.h5 --source-labels labels.h5:labels --epsilon {epsilon} --output out.h5",
        lambda _: inputs.read("predictions", "out.h5"),
        lambda predicted: float(np.mean(predicted != truth)),
        0.01,
        {
            "POT float32": partial(pot_adapt, x, y, labels, epsilon),
            "POT float64": partial(pot_adapt, x.astype(float), y.astype(float), labels, epsilon),
        },
    )


@job(Workload("colour", 250_000, 250_000, 5), Workload("colour", 4_000_000, 4_000_000, 5))
def recolor(inputs: Inputs) -> Contest:
    """The photographs themselves, resized to that many pixels. The error is the sliced distance to the
    palette's colours, over the original's. POT follows its own example, with 500 sampled pixels."""
    from PIL import Image
    from skimage import data

    def pixels(name: str) -> Array:
        with Image.open(inputs.folder / name) as picture:
            return np.asarray(picture, np.float32).reshape(-1, 3) / 255

    side = round(len(inputs.x) ** 0.5)
    for name, photograph in (("image.jpg", data.astronaut()), ("palette.jpg", data.coffee())):
        Image.fromarray(photograph).resize((side, side)).save(inputs.folder / name, quality=95)
    image, palette = pixels("image.jpg"), pixels("palette.jpg")
    random = np.random.default_rng(0)
    checked, directions = random.integers(len(image), size=50_000), random.standard_normal((32, 3))

    def gap(colours: Array) -> float:
        return float(
            np.linalg.norm(np.sort(directions @ colours.T) - np.sort(directions @ palette[checked].T))
        )

    def pot(clock: Clock) -> Array:
        import ot

        with clock:
            transport = ot.da.EMDTransport().fit(Xs=image[checked[:500]], Xt=palette[checked[:500]])
            return np.asarray(transport.transform(Xs=image, batch_size=512).clip(0, 1)[checked])

    return Contest(
        "recolor image.jpg palette.jpg --output out.jpg",
        lambda _: pixels("out.jpg")[checked],
        lambda colours: gap(colours) / gap(image[checked]),
        0.25,
        {"POT": pot},
    )


@job(
    Workload("colour", 1_000, 1_000, 5),
    Workload("colour", 8_000, 8_000, 5),
    Workload("fashion64", 8_000, 8_000, 5),
)
def unbalanced(inputs: Inputs) -> Contest:
    """Epsilon is 0.01 times the mean cost, and both penalties are the mean cost. The error is the L1 norm of
    the semi-dual's gradient. A peer's stop is tightened until it is right, and only that attempt counts."""
    x, y = inputs.x, inputs.y
    penalty = mean_cost(x, y)
    epsilon = 0.01 * penalty

    def error(potential: Array) -> float:
        mass, first = np.zeros(len(y)), 0
        for block in scores(x, y, potential):
            best = block.max(axis=1)
            terms = np.exp((block - best[:, None]) / epsilon)
            lengths = (x[first : first + len(block)].astype(float) ** 2).sum(axis=1)
            transform = lengths - best - epsilon * np.log(terms.mean(axis=1))
            mass += np.exp(-transform / (penalty + epsilon)) / terms.sum(axis=1) @ terms
            first += len(block)
        return float(np.abs(mass / len(x) - np.exp(-potential / penalty) / len(y)).sum())

    def pot(dtype: type, method: str, stop: float, clock: Clock) -> Array:
        import ot

        u: Array = x.astype(dtype)
        v: Array = y.astype(dtype)
        with clock:
            _, log = ot.unbalanced.sinkhorn_unbalanced(
                [], [], ot.dist(u, v), epsilon, penalty, method, numItermax=10**5, stopThr=stop, log=True
            )
        return np.asarray(epsilon * log["logv"], float)

    def ott(stop: float, clock: Clock) -> Array:
        import jax
        from ott.geometry.pointcloud import PointCloud
        from ott.solvers import linear

        def solve(u: Array, v: Array) -> Array:
            tau = penalty / (penalty + epsilon)
            geometry = PointCloud(u, v, epsilon=epsilon)
            found = linear.solve(geometry, tau_a=tau, tau_b=tau, threshold=stop, recenter_potentials=True)
            return found.g + epsilon * np.log(len(y))  # type: ignore[no-any-return]

        compiled = jax.jit(solve).lower(x, y).compile()
        with clock:
            return np.asarray(compiled(x, y), float)

    def tightened(attempt: partial[Array], clock: Clock) -> Array:
        for stop in (1e-3, 3e-4, 1e-4, 1e-5):
            clock.seconds = 0
            if error(potential := attempt(stop, clock)) <= 1e-3:
                break
        return potential

    peers: dict[str, Peer] = {
        "POT float32": partial(tightened, partial(pot, np.float32, "sinkhorn")),
        "POT float64": partial(tightened, partial(pot, float, "sinkhorn")),
        "POT translation-invariant": partial(
            tightened, partial(pot, float, "sinkhorn_translation_invariant")
        ),
        "OTT-JAX": partial(tightened, partial(ott)),
    }
    return Contest(
        f"solve source.h5 target.h5 --epsilon {epsilon} --unbalanced {penalty} --output result.h5",
        lambda _: inputs.read("potential"),
        error,
        1e-3,
        peers,
    )
