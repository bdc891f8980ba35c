"""Arrays kept in a spill folder, which any worker that sees the folder can read or write."""

import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike

from pilah.arrays import Array

_EVERYTHING = slice(None)


@dataclass(frozen=True)
class Spill:
    """Every write is safe to repeat, so a task whose worker died can simply run again."""

    folder: Path

    def write(self, name: str, arrays: Mapping[str, Array]) -> None:
        """Store arrays of one length under a name."""
        batch, unfinished = pa.record_batch(dict(arrays)), self.folder / uuid.uuid4().hex
        with pa.OSFile(str(unfinished), "wb") as file, pa.ipc.new_file(file, batch.schema) as out:
            out.write(batch)
        unfinished.replace(self.folder / name)

    def read(
        self, name: str, keys: Iterable[str] | None = None, rows: slice = _EVERYTHING
    ) -> dict[str, Array]:
        """Copies of those of the arrays that were stored."""
        with pa.memory_map(str(self.folder / name)) as file:
            batch = pa.ipc.open_file(file).get_batch(0)
            stored = dict.fromkeys(batch.schema.names)
            wanted = stored if keys is None else [key for key in keys if key in stored]
            return {key: batch[key].to_numpy()[rows].copy() for key in wanted}

    def remove(self, pattern: str) -> None:
        for path in self.folder.glob(pattern):
            path.unlink(missing_ok=True)

    def place(self, name: str, start: int, array: Array) -> None:
        """Write a stretch of one long array, from element `start` on."""
        (self.folder / name).touch()
        with (self.folder / name).open("r+b") as file:
            file.seek(start * array.itemsize)
            file.write(np.ascontiguousarray(array).data)

    def mapped(self, name: str, dtype: DTypeLike) -> Array:
        """A long array that the system pages in and out as memory allows."""
        return np.asarray(np.memmap(self.folder / name, dtype, "r+"))
