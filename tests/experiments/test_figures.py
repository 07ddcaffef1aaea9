"""Figures and the report."""

import os
import re
import subprocess
import xml.etree.ElementTree as ET
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd
from PIL import Image
from support.program import read, report, run, squared_distances, write_clouds
from support.studies import CLOUDS, ONE_FIGURE, numbers, rows, study

AWKWARD = [
    "`touch a` $(touch b)",
    "'; system('touch c'); '",
    '"quoted", \\" \\',
    "<script>alert(1)</script>",
    "=1+1",
    "../../up",
    "x_1^2 {b} @m 5%d &#x0; \\U+41",
    "\\' `touch d` @m #",
]


def svg_texts(path):
    texts = ("".join(node.itertext()).strip() for node in ET.parse(path).findall(".//{*}text"))
    return [text.replace("\u2060", "") for text in texts]


def drawn_series(path):
    """The x, median, low and high of each series, from a figure's script."""
    blocks = re.findall(r"<< END\n(.*?)END\n", Path(path).read_text(), re.DOTALL)
    return [np.loadtxt(block.splitlines(), ndmin=2) for block in blocks]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.addresses = set(), [], []
        self.feed(Path(path).read_text())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.addresses += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


def test_users_text_stays_text():
    write_clouds(30, 5)
    quoted = ['"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"' for text in AWKWARD]
    methods = ", ".join(f"{{label = {label}}}" for label in quoted)
    study(
        f"""{CLOUDS}epsilon = 1
        title = {quoted[3]}
        methods = [{methods}]
        [[figures]]
        name = {quoted[5]}
        title = {quoted[0]}
        caption = {quoted[3]}
        x-label = {quoted[1]}
        y-label = "two\\nlines"
        [[figures]]
        name = "ticks"
        kind = "points"
        x = "label"
        y = "value"
        """
    )
    assert sorted(os.listdir()) == ["out", "study.toml", "x.h5", "y.h5"]
    assert sorted(os.listdir("out/figures")) == [
        f"{n}.{e}" for n in ("ticks", "up") for e in ("gp", "png", "svg")
    ]
    assert all(re.fullmatch(r"\w[\w.~-]*", path.name) for path in Path("out").rglob("*"))
    assert {*AWKWARD, "two lines"} <= set(svg_texts("out/figures/up.svg"))
    ticks = svg_texts("out/figures/ticks.svg")
    assert all(any(tick.startswith(text[:20]) for tick in ticks) for text in AWKWARD)
    assert [row["label"] for row in rows()] == ["'" * (text[0] in "='") + text for text in AWKWARD]
    page = Page("out/report.html")
    assert "script" not in page.tags
    assert set(AWKWARD) <= set(page.texts)
    assert [unquote(address) for address in page.addresses] == [
        "data:image/svg+xml," + Path(f"out/figures/{name}.svg").read_text() for name in ("up", "ticks")
    ]


def test_without_gnuplot_traces_are_written_and_can_be_drawn_later():
    write_clouds()
    Path("study.toml").write_text(CLOUDS + "epsilon = 1")
    done = run("run study.toml --output out", status=1, env={**os.environ, "PATH": str(Path.cwd())})
    assert "apt-get install gnuplot-nox" in done.stderr
    assert len(rows("out/traces/r1.csv")) > 1
    Path("x.h5").unlink()
    figures = report("plot out")["figures"]
    assert len(figures) == 2
    assert Image.open(Path(figures[0]).with_suffix(".png")).width > 1000


def test_a_figure_can_be_changed_without_solving_and_drawn_by_hand():
    write_clouds()
    study(CLOUDS + "epsilon = 1" + ONE_FIGURE + "name = 'f'")
    run("plot out --set figures.1.title=Again")
    Path("out/figures/f.svg").unlink()
    subprocess.run(["gnuplot", "f.gp"], cwd="out/figures", check=True)
    assert "Again" in svg_texts("out/figures/f.svg")


def test_points_are_medians_with_a_band_and_unshown_sweeps_get_panels():
    study(
        """
        repeats = 4
        data = {generate = "uniform", rows = 20}
        sweep = {epsilon = [0.1, 1], cost = ["euclidean", "cityblock"]}
        figures = [{name = "f", kind = "points", x = "epsilon", y = "value"}]"""
    )
    results = pd.read_csv("out/results.csv")
    for cost, series in zip(["euclidean", "cityblock"], drawn_series("out/figures/f.gp"), strict=True):
        expected = results[results.cost == cost].groupby("epsilon").value.quantile([0.5, 0.1, 0.9]).unstack()
        np.testing.assert_allclose(series[:, 1:], expected[[0.5, 0.1, 0.9]], rtol=1e-6)


def test_speed_ups_and_winners_follow_the_tables():
    write_clouds()
    study(
        f"""{CLOUDS}
        methods = [{{method = "sinkhorn", textbook = true, label = "old"}}, "newton",
                   {{max-passes = 1, label = "cut"}}]
        sweep = {{epsilon = [0.1], cost = ["sqeuclidean"]}}
        figures = [{{name = "s", kind = "speedup", baseline = "old"}},
                   {{name = "w", kind = "winners", x = "epsilon", y = "cost", z = "passes"}}]"""
    )
    reached = pd.read_csv("out/tolerances.csv").pivot(index="tolerance", columns="label", values="passes")
    np.testing.assert_allclose(
        drawn_series("out/figures/s.gp")[1][:, 1], reached.old / reached.newton, rtol=1e-6
    )
    old, newton, _ = numbers("passes")
    texts = svg_texts("out/figures/w.svg")
    assert texts.count("newton") == 2
    assert any(text.endswith("\u00d7") and abs(float(text[:-1]) * newton / old - 1) < 0.05 for text in texts)


def test_pictures_show_the_solution():
    x, y = write_clouds(60, 7, dimension=2)
    figures = "figures = [{kind = 'plan'}, {kind = 'cells'}, {kind = 'transform'}]"
    assert len(study(CLOUDS + "epsilon = 0.5\nkeep-outputs = true\n" + figures)["figures"]) == 3
    potential = read("out/outputs/r1.h5")
    shares = np.exp((potential - squared_distances(x, y)) / 0.5)
    np.testing.assert_allclose(
        read("out/runs/r1.h5", "plan"), shares / shares.sum(axis=1, keepdims=True) / 60
    )
    cells, (low, high) = read("out/runs/r1.h5", "cells"), read("out/runs/r1.h5", "frame")
    pixels = np.stack(np.meshgrid(*np.linspace(low, high, len(cells)).T), axis=2).reshape(-1, 2)
    scores = potential - squared_distances(pixels, y)
    np.testing.assert_array_equal(cells.ravel(), scores.argmax(axis=1))
    expected = -0.5 * np.log(np.exp(scores / 0.5).mean(axis=1))
    np.testing.assert_allclose(read("out/runs/r1.h5", "transform").ravel(), expected, atol=1e-9)


def test_unconverged_runs_are_marked_or_left_out():
    write_clouds()
    study(
        f"""{CLOUDS}epsilon = 0.5
        sweep.max-passes = [1, 100]
        figures = [{{name = "all", kind = "points", x = "max_passes", y = "value"}},
                   {{name = "done", kind = "points", x = "max_passes", y = "value", where.status = "done"}},
                   {{name = "curve", where.status = "done"}}]"""
    )
    every, hollow = drawn_series("out/figures/all.gp")
    assert (every[:, 0].tolist(), hollow[:, 0].tolist()) == ([1, 100], [1])
    assert "Hollow markers: stopped unconverged." in svg_texts("out/figures/all.svg")
    assert [series[:, 0].tolist() for series in drawn_series("out/figures/done.gp")] == [[100]]
    assert len(drawn_series("out/figures/curve.gp")) == 1


def test_a_second_column_and_the_unit_of_epsilon_are_shown():
    write_clouds()
    study(
        f"""{CLOUDS}epsilon-unit = "mean"
        sweep.epsilon = [0.1, 1]
        figures = [{{name = "f", kind = "points", x = "epsilon", y = "value", beside = "transport_cost"}}]"""
    )
    values, costs = drawn_series("out/figures/f.gp")
    np.testing.assert_allclose(
        [values[:, 1], costs[:, 1]], [numbers("value"), numbers("transport_cost")], rtol=1e-6
    )
    assert {"transport cost", "ε is in units of the mean cost."} <= set(svg_texts("out/figures/f.svg"))
