import json
import subprocess
import sys
import threading

import pytest

from pilah.cli import app, console, main, run
from pilah.cli.app import COMMANDS
from pilah.cli.console import Outcome
from pilah.errors import InputError, PilahError
from pilah.notices import progress, warn
from tests.cli_support import run_cli
from tests.support import mixed_table


@pytest.fixture
def command(monkeypatch):
    """Make `pilah run` call this function."""
    return lambda function: monkeypatch.setattr(run, "run", function)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_is_listed_and_has_an_example(name):
    assert f"\n  {name} " in run_cli().stdout
    assert f"  pilah {name}" in run_cli(name, "--help").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["trian"], "Did you mean 'train'?"), (["train", "a.csv"], "Missing option '--target'")],
)
def test_bad_usage_is_one_line_and_one_object(arguments, message):
    result = run_cli(*arguments, "--json")
    assert result.exit_code == result.json["exit_status"] == 2
    assert message in result.json["error"]
    assert result.stderr == f"Error: {result.json['error']}\n"


@pytest.mark.parametrize(
    ("error", "status"),
    [(InputError("no"), 2), (PilahError("no"), 1), (KeyError("no"), 1), (KeyboardInterrupt(), 130)],
)
def test_failures_become_statuses_and_keep_their_warnings(command, capsys, error, status):
    def failing():
        warn("careful")
        raise error

    command(failing)
    assert main(["run", "--json"]) == status
    printed = capsys.readouterr()
    assert json.loads(printed.out)["exit_status"] == status
    assert "Warning: careful" in printed.err
    assert "Traceback" not in printed.err


def test_an_interruption_during_imports_is_reported_like_any_other(monkeypatch):
    def interrupted(name):
        raise KeyboardInterrupt

    monkeypatch.setattr(app, "import_module", interrupted)
    result = run_cli("train")
    assert (result.exit_code, result.stderr) == (130, "Error: Interrupted.\n")


def test_json_is_strict_and_alone_on_standard_output(command):
    def noisy():
        print("from a library")
        warn("careful")
        return Outcome("prose", {"score": float("nan"), "warnings": ["careful"]}, status=3)

    command(noisy)
    result = run_cli("run", "--json")
    assert (result.exit_code, result.json) == (3, {"score": None, "warnings": ["careful"]})
    assert result.stderr == "from a library\nWarning: careful\n"


def test_text_is_never_markup_or_an_escape_code(command):
    command(lambda: Outcome("[red]é\x1b[2J\r\u202e"))
    assert run_cli("run").stdout == "[red]é\\x1b[2J\\r\\u202e\n"


def test_a_document_reaches_a_pipe_unchanged(command):
    command(lambda: Outcome("SELECT '\r'", verbatim=True))
    assert run_cli("run").stdout == "SELECT '\r'\n"


def test_a_step_that_lasts_is_shown_on_standard_error(monkeypatch):
    shown, said = threading.Event(), []
    monkeypatch.setattr(console, "say", lambda *line: (said.append(line), shown.set()))
    with console.showing_progress():
        progress("quick")
        progress("slow")
        assert shown.wait(60)
    assert said == [("slow", sys.stderr)]


def test_prefect_and_numba_load_only_where_they_are_needed(tmp_path):
    mixed_table(100).write_parquet(tmp_path / "t.parquet")
    script = """
import sys
from pilah.cli import main
assert main(["--version"]) == 0 and "polars" not in sys.modules
assert [main([name]) for name in ("--help", "runs", "models")] == [0, 0, 0]
assert not {"prefect", "numba"} & set(sys.modules)
assert main("train t.parquet --target y --model naive_bayes".split()) == 0
assert main("score t t.parquet --output s.parquet".split()) == 0
assert not {"prefect", "pandas", "duckdb", "matplotlib", "jinja2", "sklearn"} & set(sys.modules)
"""
    finished = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert finished.returncode == 0, finished.stderr.decode()
