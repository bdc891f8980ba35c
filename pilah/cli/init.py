"""`pilah init`: a starter experiment and its schedules, for the user's own table."""

import sys
from collections.abc import Iterator, Mapping
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any
from zoneinfo import available_timezones

import yaml
from pydantic import Field

from pilah.arrays import Record
from pilah.cli.console import Outcome
from pilah.cli.options import options
from pilah.errors import InputError, listing, unknown
from pilah.jobs.train import TrainJob
from pilah.jobs.validation import validated
from pilah.resources import Resources
from pilah.tables import Reading, open_table
from pilah.workspace.files import write_atomically

_EXPERIMENT, _DEPLOYMENTS = "experiment.yaml", "prefect.yaml"
_OF_ONE_TABLE = {"query", "columns"}
"""Ways of reading the labelled table that would not fit another."""


class Project(Record):
    source: str | None = Field(None, description="Your labelled table. Or fill it in afterwards.")
    target: str | None = Field(None, description="The column that holds the label.")
    key: tuple[str, ...] = Field((), description="Columns that identify a row.")
    name: str | None = Field(None, description="The model's name. By default, the table's.")
    new: str | None = Field(None, description="The table to score. By default, the labelled one.")
    output: str | None = Field(None, description="Where scores go. By default, scores.duckdb.")
    timezone: str = Field("UTC", description="The schedules' time zone, such as Asia/Jakarta.")
    force: bool = Field(False, description="Write over the two files if they exist.")


class Starter(Reading, Project):
    def reading(self) -> dict[str, Any]:
        """The options that were given for reading the table."""
        return self.model_dump(mode="json", include=set(Reading.model_fields), exclude_unset=True)


@options(Starter, "source")
def init(starter: Starter) -> Outcome:
    """Write a starter experiment.yaml and prefect.yaml.

    Examples:
      pilah init warehouse.duckdb::customers --target churned --key id --timezone Asia/Jakarta
      pilah init churn.csv --target churned --key id --new today.csv --dates day-first
    """
    names = [_EXPERIMENT, _DEPLOYMENTS]
    if (taken := [name for name in names if Path(name).exists()]) and not starter.force:
        raise InputError(f"This folder has {listing(taken)} already. Add --force to start again.")
    if starter.timezone not in available_timezones() | {"UTC"}:
        raise unknown("time zone", starter.timezone, sorted(available_timezones()))
    job, reading = _training(starter), starter.reading()
    unfit = _OF_ONE_TABLE if starter.new else ()
    values = {
        "source": job.source,
        "target": job.target,
        "key": list(job.key),
        "name": job.model_name,
        "reading": reading,
        "new": starter.new or job.source,
        "new_reading": {name: value for name, value in reading.items() if name not in unfit},
        "output": starter.output or f"scores.duckdb::{job.model_name}",
        "experiment": _EXPERIMENT,
        "timezone": starter.timezone,
    }
    for name in names:
        write_atomically(Path(name), filled(name, values))
    lines = [
        f"Wrote {_EXPERIMENT} and {_DEPLOYMENTS}."
        + ("" if starter.source else " Put your table and its target in both."),
        "",
        f"  pilah run {_EXPERIMENT}   train and score now",
        "  pilah serve                 score every night and retrain every week",
    ]
    return Outcome("\n".join(lines), {"files": names})


def filled(template: str, values: Mapping[str, Any]) -> str:
    """A template with these values. A `$name` alone on its line stands for a mapping's entries."""

    def lines(line: str) -> Iterator[str]:
        indent, _, placeholder = line.partition("$")
        if placeholder and not indent.strip():
            for name, value in values[placeholder].items():
                yield f"{indent}{name}: {_quoted(value)}"
        else:
            form = Template(line)
            yield form.substitute({name: _quoted(values[name]) for name in form.get_identifiers()})

    text = files(__package__).joinpath("templates", template).read_text()
    return "".join(f"{made}\n" for line in text.splitlines() for made in lines(line))


def _quoted(value: object) -> str:
    """The value on one line, as YAML reads it back unchanged."""
    if isinstance(value, int):
        return str(value)
    return yaml.safe_dump(
        value, default_style='"', default_flow_style=True, allow_unicode=True, width=sys.maxsize
    ).strip()


def _training(starter: Starter) -> TrainJob:
    """The job to start from. If there is a table, its columns are checked and spelt as it does."""
    source, target, key = starter.source or "labelled.parquet", starter.target, starter.key
    if starter.source:
        table = open_table(source, Reading(**starter.reading()), resources=Resources())
        if not target:
            raise InputError(f"Name the label with --target: one of {listing(table.schema)}.")
        target, key = table.find(target), tuple(map(table.find, key))
    values = {"source": source, "target": target or "label", "key": key, "name": starter.name}
    return validated(TrainJob, values)
