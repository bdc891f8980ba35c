"""Command-line options made from a job's fields, so that a setting is defined only once."""

import inspect
from collections.abc import Callable, Collection, Mapping
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import typer
from pydantic import BaseModel, ByteSize
from pydantic.fields import FieldInfo

from pilah.cli.console import Outcome
from pilah.cli.values import SEQUENCES, admitted, read_option
from pilah.jobs.validation import Place, validated

Command = Callable[..., Outcome]

Tracking = Annotated[
    bool | None,
    typer.Option(
        "--prefect/--no-prefect",
        help="Track the run in Prefect, on the embedded server if need be; or do not. "
        "By default it is tracked when a server is configured or `pilah serve` is up.",
    ),
]
WorkspacePath = Annotated[
    Path | None,
    typer.Option(
        "--workspace",
        metavar="PATH",
        help="Where models and runs are kept: PILAH_WORKSPACE or ./pilah-workspace.",
    ),
]

_PLACEHOLDERS = {int: "N", float: "F", Path: "PATH", ByteSize: "SIZE"}


def options(
    job_type: type[BaseModel],
    *arguments: str,
    flags: Mapping[str, str] = {},
    omit: Collection[str] = (),
) -> Callable[[Command], Command]:
    """Build the command's first parameter, a job, from one option for each of its fields.

    The fields named in `arguments` are positional. `flags` renames options: `settings` to `--set`.
    A sequence is a repeated option, and a mapping is a repeated NAME=VALUE.
    """
    fields = {name: field for name, field in job_type.model_fields.items() if name not in omit}
    optional_last = sorted(fields, key=lambda name: not fields[name].is_required())
    spellings = {name: name.upper() for name in arguments} | {
        name: flags.get(name, f"--{name.replace('_', '-')}")
        for name in optional_last
        if name not in arguments
    }

    def spell(place: Place) -> str:
        return spellings[str(place[0])] if place else "these options"

    def decorate(function: Command) -> Command:
        @wraps(function)
        def command(**given: Any) -> Outcome:
            values = {
                name: read_option(typed, fields[name].annotation, spelling)
                for name, spelling in spellings.items()
                if (typed := given.pop(name)) not in (None, [])
            }
            return function(validated(job_type, values, spell), **given)

        _, *own = inspect.signature(function).parameters.values()
        made = [_parameter(name, fields[name], spelling) for name, spelling in spellings.items()]
        kept = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in own]
        command.__signature__ = inspect.Signature([*made, *kept])  # type: ignore[attr-defined]
        return command

    return decorate


def _parameter(name: str, field: FieldInfo, spelling: str) -> inspect.Parameter:
    choices, default = admitted(field.annotation), field.default
    described = field.description or ""
    if not field.is_required() and isinstance(default, str | int | float) and default is not False:
        described += f"  [default: {'on' if default is True else default}]"
    repeated = all(get_origin(choice) in (*SEQUENCES, dict) for choice in choices)
    annotation: Any = list[str] | None if repeated else str | None
    if not spelling.startswith("-"):
        info = typer.Argument(metavar=spelling, help=described)
    elif choices == [bool]:
        both = spelling if default is False else f"{spelling}/--no-{spelling[2:]}"
        annotation, info = bool | None, typer.Option(both, help=described)
    else:
        info = typer.Option(spelling, metavar=_placeholder(field.annotation), help=described)
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=inspect.Parameter.empty if field.is_required() else None,
        annotation=Annotated[annotation, info],
    )


def _placeholder(annotation: Any) -> str:
    def one(choice: Any) -> str:
        origin, within = get_origin(choice), get_args(choice)
        if origin is Literal:
            return "|".join(map(str, within))
        if origin in SEQUENCES:
            return f"{_placeholder(within[0])}..."
        return "NAME=VALUE..." if origin is dict else _PLACEHOLDERS.get(choice, "TEXT")

    choices = admitted(annotation)
    return "TEXT" if str in choices else "|".join(dict.fromkeys(map(one, choices)))
