"""What a job may use: memory, workers and room to spill."""

from dataclasses import dataclass, field

from pilah.resources.memory import default_memory_limit
from pilah.resources.scratch import Scratch
from pilah.resources.workers import Threads, Workers

__all__ = ["Resources", "Scratch", "Threads", "Workers"]

_BYTES_PER_CELL_IN_FLIGHT = 64
_MOST_CELLS_PER_PART = 10_000_000
_MOST_ROWS_PER_PART = 1 << 18
_LEAST_ROWS_PER_PART = 256


@dataclass(frozen=True)
class Resources:
    """Results never depend on these; only time and memory do."""

    memory_limit: int = field(default_factory=default_memory_limit)
    workers: Workers = field(default_factory=Threads)
    scratch: Scratch = field(default_factory=Scratch)

    def rows_per_part(self, columns: int) -> int:
        """How many rows of this width each worker should hold at a time."""
        affordable = self.memory_limit // (_BYTES_PER_CELL_IN_FLIGHT * (self.workers.count + 1))
        rows = min(affordable, _MOST_CELLS_PER_PART) // max(columns, 1)
        return max(_LEAST_ROWS_PER_PART, min(rows, _MOST_ROWS_PER_PART))
