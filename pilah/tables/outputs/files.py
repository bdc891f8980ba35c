"""Replacing a file so that readers, and crashes, find the old one or the new one, whole."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pilah.tables.filesystem import resolve

_DRAFT = ".draft"


@contextmanager
def locked(path: str) -> Iterator[None]:
    """Keep other writers away from the path. Object storage has no locks."""
    if "://" in path:
        yield
        return
    from filelock import FileLock

    lock = _hidden(Path(path), ".lock")
    lock.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(lock):
        yield


def install(file: Path, path: str) -> None:
    """Move a finished file to the path, whose lock the caller holds."""
    if "://" in path:
        from pyarrow import fs

        # An object appears only when its upload is complete.
        filesystem, inner = resolve(path)
        fs.copy_files(str(file.absolute()), inner, destination_filesystem=filesystem)
        return
    target = Path(path).resolve()
    with drafted(file, target) as draft:
        draft.replace(target)


@contextmanager
def drafted(file: Path, target: Path) -> Iterator[Path]:
    """The file, hidden beside the target and safely on its disk, until the block ends."""
    draft = draft_of(target)
    try:
        shutil.move(file, draft)
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def draft_of(target: Path) -> Path:
    """A fixed name, so that the next run finds a crashed one's."""
    return _hidden(target, _DRAFT)


def clear_drafts(folder: str) -> None:
    """Remove what crashed runs left in and beside a folder whose lock the caller holds."""
    if "://" in folder:
        return
    shutil.rmtree(draft_of(Path(folder).resolve()), ignore_errors=True)
    for draft in Path(folder).glob(f".part-*{_DRAFT}"):
        draft.unlink()


def _hidden(path: Path, suffix: str) -> Path:
    return path.with_name(f".{path.name}{suffix}")
