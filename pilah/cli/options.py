"""Command-line options made from a job's fields, so that a setting is defined only once."""

import inspect
import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import reduce, wraps
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import typer
from pydantic import BaseModel, ByteSize
from pydantic.fields import FieldInfo

from pilah.cli.console import Outcome
from pilah.errors import InputError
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

_SEQUENCES = (tuple, list)
_NUMBERS_BY_NAME = re.compile(r"\{?([^{}\[:,'\"]+:\s*(\d+\.?\d*|\.\d+)(,(?=.)|\}?$)){2,}")
_PLACEHOLDERS = {int: "N", float: "F", Path: "PATH", ByteSize: "SIZE"}


def options(
    job_type: type[BaseModel],
    *arguments: str,
    flags: Mapping[str, str] = {},
    omit: Collection[str] = (),
) -> Callable[[Command], Command]:
    """Build the command's first parameter, a job, from one option for each of its fields.

    The fields named in `arguments` are positional. `flags` renames options: `settings` to `--set`.
    A sequence is a repeated option, a mapping is a repeated NAME=VALUE, and the fields of a nested
    model are options like any other.
    """
    fields = {place: field for place, field in _leaves(job_type) if not set(place) & set(omit)}
    spellings = {
        place: place[-1].upper()
        if place[-1] in arguments
        else flags.get(place[-1], f"--{place[-1].replace('_', '-')}")
        for place in fields
    }
    places = {"__".join(place): place for place in sorted(fields, key=_rank(arguments, fields))}

    def spell(where: Place) -> str:
        found = (text for place, text in spellings.items() if where[: len(place)] == place)
        return next(found, "these options")

    def decorate(function: Command) -> Command:
        @wraps(function)
        def command(**given: Any) -> Outcome:
            values: dict[str, Any] = {}
            for name, place in places.items():
                if (typed := given.pop(name)) not in (None, []):
                    parent = reduce(
                        lambda within, key: within.setdefault(key, {}), place[:-1], values
                    )
                    parent[place[-1]] = _value(typed, fields[place].annotation, spellings[place])
            return function(validated(job_type, values, spell), **given)

        _, *own = inspect.signature(function).parameters.values()
        made = [_parameter(name, fields[place], spellings[place]) for name, place in places.items()]
        kept = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in own]
        command.__signature__ = inspect.Signature([*made, *kept])  # type: ignore[attr-defined]
        return command

    return decorate


def _leaves(model: type[BaseModel]) -> Iterator[tuple[tuple[str, ...], FieldInfo]]:
    for name, field in model.model_fields.items():
        only, *others = _choices(field.annotation)
        if not others and isinstance(only, type) and issubclass(only, BaseModel):
            yield from (((name, *place), leaf) for place, leaf in _leaves(only))
        else:
            yield (name,), field


def _rank(
    arguments: tuple[str, ...], fields: Mapping[tuple[str, ...], FieldInfo]
) -> Callable[[tuple[str, ...]], int]:
    """Arguments in their order, then the required options, then the rest."""
    return lambda place: (
        arguments.index(place[-1])
        if place[-1] in arguments
        else len(arguments) + (not fields[place].is_required())
    )


def _choices(annotation: Any) -> list[Any]:
    """The types that an annotation admits, other than None."""
    if get_origin(annotation) is Annotated:
        return _choices(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [choice for member in get_args(annotation) for choice in _choices(member)]
    return [] if annotation is NoneType else [annotation]


def _parameter(name: str, field: FieldInfo, spelling: str) -> inspect.Parameter:
    choices, default = _choices(field.annotation), field.default
    described = field.description or ""
    if not field.is_required() and isinstance(default, str | int | float) and default is not False:
        described += f"  [default: {'on' if default is True else default}]"
    repeated = all(get_origin(choice) in (*_SEQUENCES, dict) for choice in choices)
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
        if origin in _SEQUENCES:
            return f"{_placeholder(within[0])}..."
        return "NAME=VALUE..." if origin is dict else _PLACEHOLDERS.get(choice, "TEXT")

    choices = _choices(annotation)
    return "TEXT" if str in choices else "|".join(dict.fromkeys(map(one, choices)))


def _value(typed: bool | str | list[str], annotation: Any, spelling: str) -> object:
    """What was typed, in the shape of its field. Pydantic converts and checks the rest."""
    if not isinstance(typed, list):
        return typed if isinstance(typed, bool) else _read(typed, annotation, spelling)
    container = _choices(annotation)[0]
    if get_origin(container) is not dict:
        return [_read(text, get_args(container)[0], spelling) for text in typed]
    pairs = {}
    for text in typed:
        name, equals, value = text.partition("=")
        if not equals:
            raise InputError(f"{spelling} takes NAME=VALUE, not {text!r}.")
        pairs[name.strip()] = _read(value, get_args(container)[1], spelling)
    return pairs


def _read(text: str, annotation: Any, spelling: str) -> object:
    choices = _choices(annotation)
    listed = [choice for choice in choices if get_origin(choice) in _SEQUENCES]
    keyed = Any in choices or any(get_origin(choice) is dict for choice in choices)
    if keyed and _NUMBERS_BY_NAME.fullmatch(text):  # yes:0.3,no:0.7
        pairs = (pair.split(":") for pair in text.strip("{}").split(","))
        return {name.strip(): float(number) for name, number in pairs}
    if (keyed or listed) and text.startswith(("{", "[")):
        from pilah.jobs.documents import parse_yaml

        return parse_yaml(text, spelling)
    if listed:
        return [_read(item, get_args(listed[0])[0], spelling) for item in text.split(",")]
    if Any not in choices:
        return text
    try:
        return json.loads(text)
    except ValueError:
        return text
