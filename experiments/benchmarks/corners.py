"""Times every feature over sizes, shapes, weights, costs and interfaces, on data that nothing was tuned on.

    PYTHONPATH=build/python build/peers/bin/python experiments/benchmarks/corners.py

peers.py makes that environment. A cell is stot's time through Python, and the fastest peer's over it.
"""

import argparse
import json
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from checks import relative_error
from contest import Contest, Inputs, Run, fastest, import_peers, judge_peers, launch, wants_repeat
from features import FEATURES, Case, Feature
from workloads import make_clouds, write_clouds

BUILD = Path(__file__).resolve().parents[2] / "build"
SIZES = {"tiny": (50, 50), "medium": (1500, 1500), "large": (6000, 6000)}
SHAPES = {
    **SIZES,
    "n >> m": (30_000, 100),
    "n << m": (100, 30_000),
    "uneven": (1500, 1500),
    "d = 2": (1500, 1500),
}
COSTS = ("euclidean", "cityblock", "cosine", "dot", "haversine", "minkowski:3", "matrix")
TAKE_COSTS = ("exact", "entropic", "unbalanced", "divergence")
# A peer is cut off once it is this many times slower.
ENOUGH = 20


def make_case(column: str) -> Case:
    shape = SHAPES.get(column, SIZES["medium"])
    x, y = make_clouds("places" if column in ("d = 2", "haversine") else "tails", *shape)
    if column == "uneven":
        random = np.random.default_rng(2)
        return Case(x, y, random.lognormal(0, 2, len(x)), random.lognormal(0, 2, len(y)))
    return Case(x, y, cost=column if column in COSTS else "sqeuclidean")


def best_time(call: Callable[[], Any]) -> tuple[float, Any]:
    times: list[float] = []
    while wants_repeat(times):
        start = time.perf_counter()
        answer = call()
        times.append(time.perf_counter() - start)
    return min(times), answer


def milliseconds(seconds: float) -> str:
    return f"{float(f'{1e3 * seconds:.2g}'):g}"


def beside_peers(name: str, column: str, limit: float) -> str:
    if (name, column) == ("divergence", "matrix"):
        return ""
    feature = FEATURES[name](make_case(column))
    seconds, answer = best_time(feature.call)
    contest = Contest("", dict, partial(relative_error, truth=answer), feature.tolerance, feature.peers)
    runs: list[Run] = []
    best = fastest(list(judge_peers(contest, runs, feature.peers, min(limit, max(0.3, ENOUGH * seconds)))))
    if best is None:
        return f"{milliseconds(seconds)}, no peer is right"
    return f"{milliseconds(seconds)}, {'> ' * (best.outcome == 'cut off')}{best.seconds / seconds:.2g}x"


def process_time(words: Callable[[int], list[str]], program: Path, folder: Path) -> float:
    times: list[float] = []
    while wants_repeat(times):
        times.append(launch([program, *words(len(times))], folder)[0])
    return min(times)


def command_time(feature: Feature, inputs: Inputs) -> float | None:
    if feature.command is None:
        return None
    files = ["result.h5", "source.h5"] if feature.command == "apply" else ["source.h5", "target.h5"]
    words = [f"--{key}" if value is True else f"--{key}={value}" for key, value in feature.options.items()]
    words += [] if feature.command == "distance" else ["--output", "out.h5"]
    return process_time(lambda _: [str(feature.command), *files, *words], inputs.program, inputs.folder)


def config_time(feature: Feature, inputs: Inputs) -> float | None:
    """With the trace, the default figures and the report."""
    if feature.command in (None, "apply"):
        return None
    keys = {"command": feature.command, "source": "source.h5", "target": "target.h5", **feature.options}
    (inputs.folder / "run.toml").write_text("".join(f"{key} = {json.dumps(v)}\n" for key, v in keys.items()))
    return process_time(lambda k: ["run", "run.toml", "--output", f"run{k}"], inputs.program, inputs.folder)


def through_interfaces(name: str, column: str, build: Path) -> str:
    case = make_case(column)
    feature = FEATURES[name](case)
    with tempfile.TemporaryDirectory() as folder:
        inputs = Inputs(case.x, case.y, Path(folder), build / "stot")
        write_clouds((case.x, case.y), inputs.folder)
        inputs.write("labels.h5", labels=case.x.argmax(axis=1))
        if feature.command == "apply":
            inputs.run(f"solve source.h5 target.h5 --epsilon {case.epsilon} --output result.h5")
        words = f"{name} source.h5 target.h5 {case.epsilon} {case.mean_cost}".split()
        library = float(launch([build / "library_benchmark", *words], inputs.folder)[2])
        times = (
            library,
            best_time(feature.call)[0],
            command_time(feature, inputs),
            config_time(feature, inputs),
        )
    return " / ".join("-" if seconds is None else milliseconds(seconds) for seconds in times)


def print_table(title: str, rows: Iterable[str], columns: list[str], cell: Callable[[str, str], str]) -> None:
    print(f"\n| {title} | {' | '.join(columns)} |\n" + "|---" * (len(columns) + 1) + "|")
    for row in rows:
        print(f"| {row} | {' | '.join(cell(row, column) for column in columns)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    tables = ["shapes", "costs", "interfaces"]
    parser.add_argument("--table", nargs="+", choices=tables, default=tables)
    parser.add_argument("--feature", nargs="+", choices=FEATURES, default=list(FEATURES))
    parser.add_argument("--time-limit", type=float, default=5, metavar="SECONDS", help="for each peer")
    parser.add_argument("--build", type=Path, default=BUILD, help="holds stot and library_benchmark")
    arguments = parser.parse_args()
    import_peers()
    compare = partial(beside_peers, limit=arguments.time_limit)
    if "shapes" in arguments.table:
        print_table("ms, ratio", arguments.feature, list(SHAPES), compare)
    if "costs" in arguments.table:
        print_table(
            "ms, ratio", [name for name in arguments.feature if name in TAKE_COSTS], list(COSTS), compare
        )
    if "interfaces" in arguments.table:
        cell = partial(through_interfaces, build=arguments.build.resolve())
        print_table("ms in C++ / Python / command / config", arguments.feature, list(SIZES), cell)


if __name__ == "__main__":
    main()
