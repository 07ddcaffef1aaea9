#!/usr/bin/env python3
"""Times stot beside the newest releases of its peers, and checks every answer.

    experiments/benchmarks/peers.py                       everything; about an hour on two cores
    experiments/benchmarks/peers.py --job exact --workload colour --peer POT
    experiments/benchmarks/peers.py --scale 0.05          a quick look

The peers are installed from PyPI into an environment of their own. The exit status is 1 if stot failed or
one of its answers was wrong.
"""

import argparse
import os
import subprocess
import sys
import venv
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = HERE.parents[1] / "build"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--list", action="store_true", help="list the jobs and their workloads")
    add("--job", nargs="+", default=[], help="only these jobs")
    add(
        "--workload",
        nargs="+",
        default=[],
        help="only these, as NAME or NAME:N for the one with N source rows",
    )
    add("--peer", nargs="+", default=[], help="only peers whose names start with one of these")
    add("--scale", type=float, default=1, help="multiplies the numbers of points")
    add("--seed", type=int, default=0, help="of the workloads")
    add("--time-limit", type=float, default=300, metavar="SECONDS", help="for each peer on each workload")
    add("--stot", type=Path, default=BUILD / "stot", help="the program to time")
    add("--environment", type=Path, default=BUILD / "peers", help="where the peers are installed")
    add("--no-install", action="store_true", help="use the packages of this Python as they are")
    add("--json", type=Path, metavar="FILE", help="keep every run here; peers on record are not run again")
    return parser.parse_args()


def restart_in(environment: Path) -> None:
    python = environment / "bin" / "python"
    if not python.exists():
        venv.create(environment, with_pip=True)
    print(f"installing the newest peers into {environment}", file=sys.stderr, flush=True)
    subprocess.run(
        [python, "-m", "pip", "install", "--quiet", "--upgrade", "-r", HERE / "requirements.txt"], check=True
    )
    os.execv(python, [str(python), __file__, *sys.argv[1:], "--no-install"])


def main() -> int:
    arguments = parse_arguments()
    if not arguments.list and not os.access(arguments.stot, os.X_OK):
        sys.exit(f"{arguments.stot} is no program: build stot, or name it with --stot")
    if not arguments.no_install:
        restart_in(arguments.environment)
    sys.dont_write_bytecode = True
    import tournament

    return tournament.run(arguments)


if __name__ == "__main__":
    sys.exit(main())
