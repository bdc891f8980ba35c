"""The docs' examples run, their links lead somewhere, and the reference is current."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

from pilah.notices import collecting
from tests.cli_support import run_cli

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


@pytest.fixture
def samples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "data", tmp_path / "samples", ignore=shutil.ignore_patterns("__*"))
    monkeypatch.chdir(tmp_path / "samples")


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_examples_run(page, samples):
    names = {"__name__": "example"}
    with collecting():
        for block in blocks(page, "python"):
            exec(compile(block, page.name, "exec"), names)


def test_the_tutorials_commands_end_as_it_says(samples):
    script = "".join(blocks(ROOT / "docs" / "tutorial.md", "console")).replace("\\\n", "")
    commands = [line for line in script.splitlines() if re.match(r"\$ pilah (?!serve)", line)]
    assert len(commands) > 10
    for command in commands:
        result = run_cli(*shlex.split(command, comments=True)[2:])
        assert result.exit_code == (3 if "# exits 3" in command else 0), (command, result.stderr)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_reference_is_current():
    reference = runpy.run_path(str(ROOT / "docs" / "reference.py"))["reference"]
    assert (ROOT / "docs" / "reference.md").read_text() == reference(), "Run `make reference`."
