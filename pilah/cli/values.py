"""Reading what was typed after an option into the shape of its field. Pydantic checks the rest."""

import json
import re
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pilah.errors import InputError

SEQUENCES = (tuple, list)

# Two or more pairs, as in yes:0.3,no:0.7. One alone, such as 12:30, is more likely to be text.
_NUMBERS_BY_NAME = re.compile(r"\{?([^{}\[:,'\"]+:\s*(\d+\.?\d*|\.\d+)(,(?=.)|\}?$)){2,}")


def admitted(annotation: Any) -> list[Any]:
    """The types that an annotation admits, other than None."""
    if get_origin(annotation) is Annotated:
        return admitted(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [choice for member in get_args(annotation) for choice in admitted(member)]
    return [] if annotation is NoneType else [annotation]


def read_option(typed: bool | str | list[str], annotation: Any, spelling: str) -> object:
    """A flag, one text, or the texts of a repeated option. `spelling` names it in errors."""
    if isinstance(typed, bool):
        return typed
    if isinstance(typed, str):
        return _read(typed, annotation, spelling)
    container = admitted(annotation)[0]
    if get_origin(container) is not dict:
        return [_read(text, get_args(container)[0], spelling) for text in typed]
    pairs = {}
    for text in typed:
        before, equals, value = text.partition("=")
        if not equals:
            raise InputError(f"{spelling} takes NAME=VALUE, not {text!r}.")
        if (name := before.strip()) in pairs:
            raise InputError(f"{spelling} is given {name!r} twice. Give each name once.")
        pairs[name] = _read(value, get_args(container)[1], spelling)
    return pairs


def _read(text: str, annotation: Any, spelling: str) -> object:
    choices = admitted(annotation)
    listed = [choice for choice in choices if get_origin(choice) in SEQUENCES]
    keyed = Any in choices or any(get_origin(choice) is dict for choice in choices)
    if keyed and _NUMBERS_BY_NAME.fullmatch(text):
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
