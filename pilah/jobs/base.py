"""The settings that every job shares."""

from pathlib import Path

from pydantic import ByteSize, Field

from pilah.arrays import Record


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
