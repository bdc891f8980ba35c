"""Opening tables and reading them back whole."""

import polars as pl

from pilah.notices import collecting
from pilah.resources import Resources
from pilah.tables import Reading, open_table

TINY = Resources(memory_limit=20_000)


def opened(data, resources=None, **options):
    """`options` are those of `Reading` and of `open_table`, mixed."""
    reading = Reading(
        **{name: options.pop(name) for name in Reading.model_fields if name in options}
    )
    return open_table(data, reading, resources=resources or Resources(), **options)


def whole(source, rows=1_000_000):
    frames = [part.read(source.schema.names()) for part in source.parts(rows)]
    frame = pl.concat(frames) if frames else source.schema.to_frame()
    return pl.DataFrame([c.cast(pl.String) if c.dtype == pl.Categorical else c for c in frame])


def read(data, **options):
    return whole(opened(data, **options))


def read_warned(data, **options):
    """The rows, and the warnings as one text."""
    with collecting() as warnings:
        return read(data, **options), " ".join(warnings)
