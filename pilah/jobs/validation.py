"""Checking what a user gave against a job's model, with one plain message when it does not fit."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from pilah.errors import InputError, unknown

Validated = TypeVar("Validated", bound=BaseModel)
Place = tuple[int | str, ...]
"""The way to a value through nested fields."""

_LONGEST_SHOWN = 80


def dotted(place: Place) -> str:
    return ".".join(map(str, place)) or "these settings"


def validated(
    model: type[Validated], values: object, spell: Callable[[Place], str] = dotted
) -> Validated:
    """The model made from the values. `spell` names a field as the user wrote it."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        # A misspelt name also makes its field go missing, and is the better thing to report.
        problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        place, owner = _follow(model, problem["loc"])
        cause = problem.get("ctx", {}).get("error")
        if isinstance(cause, InputError):
            raise cause from None
        if problem["type"] == "extra_forbidden":
            within = spell(place) if place else ""
            raise unknown("setting", str(problem["loc"][-1]), owner.model_fields, within) from None
        if problem["type"] == "missing":
            raise InputError(f"A value for {spell(place)} is required.") from None
        shown = repr(problem["input"])
        given = "" if len(shown) > _LONGEST_SHOWN or not place else f"{shown} for "
        reason = problem["msg"].removeprefix("Value error, ").rstrip(".")
        raise InputError(f"Cannot use {given}{spell(place)}: {reason}.") from None


def _follow(model: type[BaseModel], steps: Place) -> tuple[Place, type[BaseModel]]:
    """The steps that name fields, and the innermost model that they lead into."""
    place: list[str] = []
    for step in map(str, steps):
        if step in model.model_fields:
            place.append(step)
            nested = next(_models(model.model_fields[step].annotation), None)
            if nested is None:
                break
            model = nested
    return tuple(place), model


def _models(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for within in get_args(annotation):
        yield from _models(within)
