"""The settings that every job shares."""

import os
import re
from pathlib import Path
from typing import Any, TypeVar, get_origin

from pydantic import ByteSize, Field, field_validator, model_validator

from pilah.arrays import Record

Part = TypeVar("Part", bound=Record)


class Job(Record):
    workspace: Path | None = Field(
        None, description="Where models and runs are kept: PILAH_WORKSPACE or ./pilah-workspace."
    )
    memory_limit: ByteSize | None = Field(
        None, gt=0, description="Memory to work within, such as 2GB. Half the machine's by default."
    )
    cluster: str | None = Field(
        None, description="The address of a Dask scheduler, or `local` to start one."
    )

    @model_validator(mode="before")
    @classmethod
    def _as_people_write(cls, given: Any) -> Any:
        """Accept a path for text, and one name for a list of them: `key="id"`."""
        if not isinstance(given, dict):
            return given
        values = {n: os.fspath(v) if isinstance(v, os.PathLike) else v for n, v in given.items()}
        for name, field in cls.model_fields.items():
            if get_origin(field.annotation) is tuple and isinstance(values.get(name), str):
                values[name] = (values[name],)
        return values

    @field_validator("memory_limit", mode="before")
    @classmethod
    def _has_a_unit(cls, size: object) -> object:
        """Nobody who types 2 or 4096 means bytes, and a job within that would crawl."""
        if isinstance(size, str) and re.fullmatch(r"[1-9]\d{0,5}(\.\d*)?", size.strip()):
            raise ValueError(f"give a unit, as in {size}MB or {size}GB")
        return size

    def part(self, settings: type[Part]) -> Part:
        """The fields that this job inherits from one group of settings."""
        given = self.model_fields_set & settings.model_fields.keys()
        return settings.model_validate({name: getattr(self, name) for name in given})
