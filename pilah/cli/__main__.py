"""The `pilah` program, which is also `python -m pilah.cli`."""

import gc

from pilah.cli import main

_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def program() -> int:
    """Run the command in a process that ends with it.

    The libraries make many lasting objects as they load. Searching those for garbage, again
    and again and once more at exit, would take a third of a small job's time.
    """
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    status = main()
    gc.freeze()
    return status


if __name__ == "__main__":
    raise SystemExit(program())
