"""Runs the examples, and the `sh` and `python` blocks of the README and the manual."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from program import PROGRAM, ROOT, run

BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
MANUAL = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
PAGES = [page for page in MANUAL if BLOCK.search(page.read_text())]


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_page(page, monkeypatch):
    Path("build").mkdir()
    Path("build/stot").symlink_to(PROGRAM)
    Path("experiments").symlink_to(ROOT / "experiments")
    folders = [Path("build").resolve(), Path(sys.executable).parent, os.environ["PATH"]]
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, folders)))
    text, names = page.read_text(), {}
    for block in BLOCK.finditer(text):
        # Padded, so that errors give the page's line numbers.
        code = "\n" * text.count("\n", 0, block.start(2)) + block[2]
        if block[1] == "sh":
            subprocess.run(["bash", "-euo", "pipefail", "-c", code, page.name], check=True)
        else:
            exec(compile(code, page, "exec"), names)


def test_links_lead_somewhere():
    broken = []
    for page in MANUAL:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / file if file else page
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M) if anchor and path.exists() else []
            anchors = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
            if not path.exists() or (anchor and anchor not in anchors):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []


def test_every_command_and_option_is_in_the_manual():
    manual = "".join(page.read_text() for page in MANUAL)
    missing = set()
    for command in re.findall(r"^  (\w+)  ", run("--help").stdout, re.M):
        assert f"`{command}" in (ROOT / "docs/commands.md").read_text()
        options = re.findall(r"^  --(?:source-|target-|bins-)?([\w-]+)", run(command, "--help").stdout, re.M)
        missing |= {f"{command} --{option}" for option in options if f"--{option}" not in manual}
    assert missing == set()


@pytest.mark.parametrize(
    ("example", "claim"),
    [
        ("colour_transfer.py", lambda before, after: after < before / 10),
        ("single_cell_matching.py", lambda before, after: after > max(before, 90)),
        ("flow_matching.py", lambda before, after: after < before / 2),
    ],
)
def test_example_improves_on_its_baseline(example, claim):
    printed = subprocess.check_output([sys.executable, ROOT / "examples" / example], text=True)
    assert claim(*(float(number) for number in re.findall(r": ([\d.]+)", printed))), printed
