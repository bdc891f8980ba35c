"""How much memory a job takes when it is given no limit."""

from functools import cache
from pathlib import Path

import psutil

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


@cache
def default_memory_limit() -> int:
    """Half of what the machine has, or of what its container allows if that is less."""
    stated = (path.read_text().strip() for path in map(Path, _CONTAINER_LIMITS) if path.is_file())
    limits = [int(text) for text in stated if text.isdigit()]
    return min([int(psutil.virtual_memory().total), *limits]) // 2
