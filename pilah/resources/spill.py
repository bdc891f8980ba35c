"""Arrays kept in a spill folder, which any worker that sees the folder can read or write."""

import json
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from pilah.arrays import Array
from pilah.errors import PilahError

_EVERYTHING = slice(None)


@dataclass(frozen=True)
class Spill:
    """Every write is safe to repeat, so a task whose worker died can simply run again."""

    folder: Path

    def write(self, name: str, arrays: Mapping[str, Array]) -> None:
        """Store arrays of one length under a name: a line that lists them, then their bytes."""
        listed = [(key, array.dtype.str, len(array)) for key, array in arrays.items()]
        unfinished = self.folder / uuid.uuid4().hex
        with unfinished.open("wb") as file:
            file.write(json.dumps(listed).encode() + b"\n")
            for array in arrays.values():
                file.write(np.ascontiguousarray(array).data)
        unfinished.replace(self.folder / name)

    def read(
        self, name: str, keys: Iterable[str] | None = None, rows: slice = _EVERYTHING
    ) -> dict[str, Array]:
        """Some consecutive rows of those of the arrays that were stored."""
        wanted, arrays = None if keys is None else set(keys), {}
        with (self.folder / name).open("rb") as file:
            listed, start = json.loads(file.readline()), file.tell()
            for key, dtype, length in listed:
                chosen, size = range(length)[rows], np.dtype(dtype).itemsize
                if wanted is None or key in wanted:
                    arrays[key] = np.empty(len(chosen), dtype)
                    file.seek(start + chosen.start * size)
                    if file.readinto(arrays[key].data) < arrays[key].nbytes:
                        raise PilahError(f"The spill file {file.name} was cut short. Run again.")
                start += length * size
        return arrays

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
