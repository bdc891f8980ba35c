"""Writing files so that a reader, or a crash, finds the old contents or the new, whole."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pilah.errors import PilahError


def write_atomically(path: Path, contents: bytes | str) -> None:
    """Write beside `path`, then rename over it. Its folder is made if need be."""
    draft = path.with_name(f".{secrets.token_hex(8)}.draft")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as file:
                file.write(contents.encode() if isinstance(contents, str) else contents)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Report a full disk, a missing permission and the like in plain words."""
    try:
        yield
    except OSError as error:
        raise PilahError(
            f"Cannot write {path}: {error.strerror}. Correct that, or choose another place."
        ) from error
