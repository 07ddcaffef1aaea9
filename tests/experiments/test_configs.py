"""Reading a config: its keys, sweeps, presets and overrides."""

from pathlib import Path

import pytest
from support.program import refusal, report, write_clouds
from support.studies import CLOUDS, ONE_FIGURE, numbers, study


def jobs(text, *arguments):
    return {run["run"]: run["job"] for run in study(text, "--dry-run", *arguments)["runs"]}


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("epsilom = 1", 3, "did you mean 'epsilon'"),
        ("max_pases = 1", 3, "did you mean 'max-passes'"),
        ("titel = 'a'", 3, "did you mean 'title'"),
        ("tol = 'small'", 3, "tol must be a number"),
        ("repeats = 0", 3, "at least 1"),
        ("seed = 2020-01-01", 3, "key 'seed'"),
        ("command = 'distanse'", 3, "did you mean 'distance'"),
        ("command = 'run'", 3, "must be one of"),
        ("checkpoint = 'c'", 3, "keep-outputs"),
        ("epsilon = ", 3, "value"),
        ("[[methods]]\nmethod = 'sag'\n[[methods]]\nmethod = 'sagg'", 6, "did you mean 'sag"),
        ("methods = ['sag', 'sag']", 3, "twice"),
        ("[sweep]\nepsilon = [\n1,\n-1]", 6, "negative"),
        ("[sweep]\nepsilon = []", 4, "one or more"),
        ("[sweep]\nepsilo = [1]", 4, "did you mean 'epsilon'"),
        ("[sweeps]\nepsilon = [1]", 4, "did you mean 'sweep'"),
        ("[reference]\ntoll = 1", 4, "did you mean 'tol'"),
        ("[data]\ncolums = ['a']", 4, "did you mean 'data.columns'"),
        ("[[figure]]\nx = 'passes'", 3, "did you mean 'figures'"),
        ("[[figures]]\nxlabel = 'a'", 4, "did you mean 'x-label'"),
        ("[[figures]]\ny = 'marginal_eror'", 3, "did you mean 'marginal_error'"),
        ("[[figures]]\nwhere.lable = 'a'", 4, "did you mean 'label'"),
        ("[[figures]]\ny-range = [0, 1]", 3, "above 0 on a log axis"),
        ("[[figures]]\nkind = 'heatmap'", 3, "needs x and y"),
        ("tolerance-of = 'gab'", 3, "did you mean 'gap'"),
        ("methods = ['sag']\n[[figures]]\nkind = 'speedup'\nbaseline = 'SAG'", 4, "did you mean 'sag'"),
        ("[[figures]]\nkind = 'plan'\nwhere.status = 'done'", 5, "unknown key 'status'"),
    ],
)
def test_a_fault_is_refused_with_its_line_before_any_work(text, line, cause):
    write_clouds()
    Path("study.toml").write_text(CLOUDS + text + "\n")
    message = refusal("run study.toml")
    assert f"study.toml:{line}:" in message
    assert cause in message


def test_overrides_presets_and_sizes_are_checked():
    Path("study.toml").write_text(CLOUDS + "[presets.quick]\ntol = 1")
    assert "--set epsilom=1: unknown key" in refusal("run study.toml --set epsilom=1")
    assert "KEY=VALUE" in refusal("run study.toml --set epsilon")
    assert "has quick" in refusal("run study.toml --preset fast")
    assert "more than 100000 runs" in refusal("run study.toml --set repeats=1e12")
    assert "nest at most" in refusal("run study.toml --set " + "a." * 5000 + "a=1")
    Path("deep.toml").write_text("a." * 400_000 + "a = 1")
    assert "nest at most" in refusal("run deep.toml")
    assert "missing.toml" in refusal("run missing.toml")
    assert "resolved.toml" in refusal("plot .")


def test_sweeps_methods_and_repeats_multiply():
    text = """
    repeats = 2
    seed = 5
    methods = ["sag", {label = "Fast", method = "newton", repeats = 1}]
    skip = [{label = "sag", epsilon = 2, source.rows = 20}]
    sweep = {epsilon = [1, 2], "source.rows" = [10, 20]}"""
    found = jobs(CLOUDS + text)
    assert len(found) == 2 * 2 * 3 - 2
    assert {"epsilon=2", "method=sag", "seed=6", "source-rows=0:10"} <= set(found["2_10_sag_r2"].split())
    assert not Path("out").exists()


def test_overrides_beat_presets_and_narrow_sweeps():
    text = CLOUDS + "max_passes = 1\nmethods = [{method = 'sag'}]\nsweep.epsilon = [1, 2]\n"
    text += "presets.more = {max-passes = 2, tol = 0.5}"
    (job,) = jobs(
        text, "--preset more --set max_passes=3 --set epsilon=7 --set methods.1.method=saga"
    ).values()
    assert {"max-passes=3", "tol=0.5", "epsilon=7", "method=saga"} <= set(job.split())


def test_a_file_in_place_of_a_generator_is_read_whole_unless_asked():
    text = "data = {generate = 'uniform', rows = 9}"
    assert "source-rows=:" in jobs(text, "--set source.file=x.h5")["r1"].split()
    assert "source-rows=0:5" in jobs(text, "--set source.rows=5 --set source.file=x.h5")["r1"].split()


def test_a_reference_is_shared_unless_the_problem_differs():
    text = "repeats = 3\nmethods = ['sag', 'saga']\nsweep.epsilon = [1, 2]\nmax-passes = 5\n"

    def references(more):
        return [job for run, job in jobs(text + more).items() if run.startswith("reference")]

    assert len(references(CLOUDS + "[reference]")) == 2
    (job,) = references(CLOUDS + "reference.epsilon = 0")
    assert "max-passes" not in job
    assert len(references("data = {generate = 'uniform', rows = 9}\n[reference]")) == 6


def test_paths_start_at_the_config_and_overrides_at_the_working_folder(monkeypatch):
    Path("sub").mkdir()
    write_clouds(seed=1)
    with monkeypatch.context() as inside:
        inside.chdir("sub")
        write_clouds(seed=2)
    Path("sub/study.toml").write_text(CLOUDS + "epsilon = 1" + ONE_FIGURE)
    report("run sub/study.toml --output out")
    assert numbers("value") == [report("solve sub/x.h5 sub/y.h5 --epsilon 1")["value"]]
    report("run sub/study.toml --output out --set source=x.h5")
    assert numbers("value") == [report("solve x.h5 sub/y.h5 --epsilon 1")["value"]]
    report("run out/resolved.toml --output again")
    assert numbers("value", "again/results.csv") == numbers("value")


def test_a_config_saved_on_windows_reads_the_same():
    text = CLOUDS + "sweep.epsilon = [1, 2]\n"
    assert jobs("\ufeff" + text.replace("\n", "\r\n")) == jobs(text)
