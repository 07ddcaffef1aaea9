"""Writes configs, runs them and reads what they leave."""

import csv
from pathlib import Path

from support.program import report

CLOUDS = 'source = "x.h5"\ntarget = "y.h5"\n'
ONE_FIGURE = "\n[[figures]]\n"


def study(text, *arguments, status=0):
    """Runs study.toml into out/."""
    Path("study.toml").write_text(text)
    return report("run study.toml --output out", *arguments, status=status)


def rows(path="out/results.csv"):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def numbers(column, path="out/results.csv"):
    return [float(row[column]) for row in rows(path)]
