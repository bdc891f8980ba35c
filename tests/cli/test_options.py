from typing import Any, Literal

import pytest
import typer
from pydantic import Field

from pilah.arrays import Record
from pilah.cli.options import options
from pilah.errors import InputError


class Sample(Record):
    source: str
    label: str | int | None = None
    key: tuple[str, ...] = ()
    mode: Literal["replace", "append"] = "replace"
    settings: dict[str, Any] = Field({})
    grid: dict[str, tuple[Any, ...]] = Field({})
    derive: dict[str, str] = Field({})
    promote: bool = True
    depth: int = Field(3, ge=0, description="How deep.")


def parse(*arguments):
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.command()(options(Sample, "source", flags={"settings": "--set"})(lambda job: job))
    return typer.main.get_command(app).main(list(arguments), "sample", standalone_mode=False)


def test_options_that_are_not_given_are_left_to_the_model():
    assert parse("a.csv").model_fields_set == {"source"}


def test_each_shape_of_field_has_its_spelling():
    job = parse("a.csv", "--key", "a,b", "--key", "c", "--no-promote", "--depth", "5")
    assert job == Sample(source="a.csv", key=("a,b", "c"), promote=False, depth=5)


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        ("6", 6),
        ("0.5", 0.5),
        ("true", True),
        ("none", "none"),
        ("a=b", "a=b"),
        ('{"yes":0.3}', {"yes": 0.3}),
        ("yes:0.3,no:.7", {"yes": 0.3, "no": 0.7}),
        ("{<=50K:1,>50K:3}", {"<=50K": 1, ">50K": 3}),
        ("12:30", "12:30"),
        ("{yes: 0.3, no: 0.7}", {"yes": 0.3, "no": 0.7}),
    ],
)
def test_settings_are_read_as_values(typed, value):
    assert parse("a.csv", "--set", f"x={typed}").settings == {"x": value}


def test_lists_take_commas_and_text_stays_text():
    job = parse("a.csv", "--grid", "depth=3,null", "--derive", "x=[a,b]", "--label", "007")
    assert (job.grid, job.derive, job.label) == ({"depth": (3, None)}, {"x": "[a,b]"}, "007")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--depth", "-1"], "Cannot use '-1' for --depth: Input should be greater"),
        (["--mode", "merge"], "for --mode: Input should be 'replace' or 'append'"),
        (["--set", "depth"], "--set takes NAME=VALUE"),
        (["--grid", "depth=3", "--grid", "depth=6"], "--grid is given 'depth' twice"),
    ],
)
def test_errors_name_the_option_as_it_was_typed(arguments, message):
    with pytest.raises(InputError, match=message):
        parse("a.csv", *arguments)


def test_help_comes_from_the_fields(capsys):
    parse("--help")
    shown = " ".join(capsys.readouterr().out.split())
    assert "--depth N How deep. [default: 3]" in shown
    assert "--mode replace|append" in shown
