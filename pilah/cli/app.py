"""Finding the command that was asked for, running it, and turning its end into an exit status.

A command is a function of the same name in one of this package's modules. It takes typer
parameters, or a job through `options`, and returns an `Outcome`. Every command gets `--json`.
"""

import inspect
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from importlib import import_module
from typing import Annotated, Any

import typer

from pilah.cli import console
from pilah.cli.console import Outcome
from pilah.errors import InputError, PilahError, unknown
from pilah.notices import collecting

COMMANDS = {
    "demo": "demo",
    "inspect": "inspect",
    "train": "train",
    "evaluate": "train",
    "score": "score",
    "run": "run",
    "show": "show",
    "splits": "splits",
    "report": "show",
    "why": "score",
    "audit": "score",
    "models": "models",
    "promote": "models",
    "rollback": "models",
    "runs": "runs",
    "compare": "runs",
    "reproduce": "runs",
    "init": "init",
    "serve": "serve",
}
"""Each command and its module, in the order of the help."""

_AsJson = Annotated[
    bool, typer.Option("--json", help="Print one JSON object on standard output, and nothing else.")
]


class _InterruptedError(PilahError):
    exit_status = 130

    def __init__(self) -> None:
        super().__init__("Interrupted.")


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    as_json = "--json" in arguments
    try:
        command = typer.main.get_command(_application(arguments[0]))
        return int(command.main(arguments, "pilah", standalone_mode=False))
    except typer.TyperException as error:
        asked = f"pilah {arguments[0]}" if arguments[0] in COMMANDS else "pilah"
        cause = error.format_message().replace("Value error, ", "").rstrip(".")
        problem: PilahError = InputError(f"{cause}. See `{asked} --help`.")
    except PilahError as error:
        problem = error
    except KeyboardInterrupt:  # While the command was being imported.
        problem = _InterruptedError()
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough. Python would complain again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        if os.environ.get("PILAH_DEBUG"):
            raise
        problem = PilahError(f"{type(error).__name__}: {error}\nPILAH_DEBUG=1 shows the traceback.")
    console.fail(str(problem), problem.exit_status, as_json)
    return problem.exit_status


def _application(first: str) -> typer.Typer:
    """The application with only the commands that this call needs, since imports take time."""
    app = typer.Typer(
        add_completion=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_pilah)
    for name in _commands_needed(first):
        function = getattr(import_module(f"pilah.cli.{COMMANDS[name]}"), name)
        text = _help(function)
        app.command(name, help=text, short_help=text.partition("\n")[0])(_reporting(function))
    return app


def _commands_needed(first: str) -> list[str]:
    if first in COMMANDS:
        return [first]
    if not first.startswith("-"):
        raise unknown("command", first, COMMANDS)
    return [] if first == "--version" else list(COMMANDS)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        console.say(f"pilah {version('pilah')}")
        raise typer.Exit


def _pilah(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Train, evaluate and batch-score explainable classifiers. Start with `pilah demo`.

    Exit status: 0 done, 1 failed, 2 bad usage or input, 3 stopped by the quality gate.
    """


def _help(function: Callable[..., Outcome]) -> str:
    """The docstring, with its indented examples marked so that they are not wrapped."""
    paragraphs = (inspect.getdoc(function) or "").split("\n\n")
    return "\n\n".join(f"\b\n{text}" if "\n " in f"\n{text}" else text for text in paragraphs)


def _reporting(function: Callable[..., Outcome]) -> Callable[..., int]:
    """The command, with `--json`, and with its progress, warnings and outcome printed."""

    def command(as_json: bool, **parameters: Any) -> int:
        with collecting() as warnings:
            try:
                with console.showing_progress(), redirect_stdout(console.prose_stream(as_json)):
                    outcome = function(**parameters)
                warnings.extend(outcome.data.get("warnings", ()))
            except KeyboardInterrupt:  # Typer would end without a word.
                raise _InterruptedError from None
            finally:
                console.caution(warnings)
        console.conclude(outcome, as_json)
        return outcome.status

    own = inspect.signature(function).parameters.values()
    added = inspect.Parameter(
        "as_json", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=_AsJson
    )
    command.__signature__ = inspect.Signature([*own, added])  # type: ignore[attr-defined]
    command.__annotations__ = {}
    return command
