"""`pilah init`: a starter experiment and its schedules, for the user's own table."""

import sys
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from string import Template
from zoneinfo import available_timezones

from pydantic import Field

from pilah.arrays import Record
from pilah.cli.console import Outcome
from pilah.cli.options import options
from pilah.errors import InputError, listing, unknown
from pilah.jobs.train import TrainJob
from pilah.jobs.validation import validated
from pilah.resources import Resources
from pilah.workspace.files import write_atomically

_EXPERIMENT, _DEPLOYMENTS = "experiment.yaml", "prefect.yaml"


class Starter(Record):
    source: str | None = Field(None, description="Your labelled table. Or fill it in afterwards.")
    target: str | None = Field(None, description="The column that holds the label.")
    key: tuple[str, ...] = Field((), description="Columns that identify a row.")
    name: str | None = Field(None, description="The model's name. By default, the table's.")
    new: str | None = Field(None, description="The table to score. By default, the labelled one.")
    output: str | None = Field(None, description="Where scores go. By default, scores.duckdb.")
    timezone: str = Field("UTC", description="The schedules' time zone, such as Asia/Jakarta.")
    force: bool = Field(False, description="Write over the two files if they exist.")


@options(Starter, "source")
def init(starter: Starter) -> Outcome:
    """Write a starter experiment.yaml and prefect.yaml.

    Examples:
        pilah init warehouse.duckdb::customers --target churned --key id --timezone Asia/Jakarta
    """
    names = [_EXPERIMENT, _DEPLOYMENTS]
    if (taken := [name for name in names if Path(name).exists()]) and not starter.force:
        raise InputError(f"This folder has {listing(taken)} already. Add --force to start again.")
    if starter.timezone not in available_timezones() | {"UTC"}:
        raise unknown("time zone", starter.timezone, sorted(available_timezones()))
    job = _training(starter)
    values = {
        "source": job.source,
        "target": job.target,
        "key": list(job.key),
        "name": job.model_name,
        "new": starter.new or job.source,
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


def filled(template: str, values: Mapping[str, object]) -> str:
    """A template with these values, quoted so that YAML reads them back as they are."""
    import yaml

    def quoted(value: object) -> str:
        return yaml.safe_dump(
            value, default_style='"', default_flow_style=True, allow_unicode=True, width=sys.maxsize
        ).strip()

    text = files(__package__).joinpath("templates", template).read_text()
    return Template(text).substitute({name: quoted(value) for name, value in values.items()})


def _training(starter: Starter) -> TrainJob:
    """The job to start from. If there is a table, its columns are checked and spelt as it does."""
    source, target, key = starter.source or "labelled.parquet", starter.target, starter.key
    if starter.source:
        from pilah.tables import open_table

        table = open_table(source, resources=Resources())
        if not target:
            raise InputError(f"Name the label with --target: one of {listing(table.schema)}.")
        target, key = table.find(target), tuple(map(table.find, key))
    values = {"source": source, "target": target or "label", "key": key, "name": starter.name}
    return validated(TrainJob, values)
