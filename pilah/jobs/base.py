"""The settings that every job shares."""

from pathlib import Path
from typing import TypeVar

from pydantic import ByteSize, Field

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

    def part(self, settings: type[Part]) -> Part:
        """The fields that this job inherits from one group of settings."""
        given = self.model_fields_set & settings.model_fields.keys()
        return settings.model_validate({name: getattr(self, name) for name in given})
