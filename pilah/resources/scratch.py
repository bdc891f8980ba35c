"""Room on disk for what does not fit in memory, which outlives neither its job nor a crash."""

import errno
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout

from pilah.errors import PilahError

_PREFIX = "pilah-spill-"
_OWNER = "owner.lock"


def _default_root() -> Path:
    return Path(os.environ.get("PILAH_SPILL_DIR") or tempfile.gettempdir())


class Folder:
    """A spill folder. It is removed when closed, or when nothing here refers to it any more.

    A copy sent to a worker names the same place but does not own it.
    """

    def __init__(self, root: Path) -> None:
        # Locked under another name first, so that no sweep can find it unlocked.
        unclaimed = Path(tempfile.mkdtemp(prefix=".pilah-", dir=root))
        lock = FileLock(unclaimed / _OWNER, thread_local=False)
        lock.acquire()
        self.path = unclaimed.rename(root / unclaimed.name.replace(".pilah-", _PREFIX))
        self.close = weakref.finalize(self, _remove, self.path, lock)

    def __getstate__(self) -> dict[str, Path]:
        return {"path": self.path}


@dataclass(frozen=True)
class Scratch:
    """Where spill folders are made. On a cluster, every worker must see the same root."""

    root: Path = field(default_factory=_default_root)

    def folder(self) -> Folder:
        """A new folder, after clearing away those whose owner has died."""
        self.root.mkdir(parents=True, exist_ok=True)
        for abandoned in self.root.glob(f"{_PREFIX}*"):
            with suppress(Timeout, OSError), FileLock(abandoned / _OWNER, timeout=0):
                shutil.rmtree(abandoned, ignore_errors=True)
        return Folder(self.root)

    @contextmanager
    def borrowed(self) -> Iterator[Path]:
        """A folder for the length of the block, with a plain error if its disk fills."""
        folder = self.folder()
        try:
            with self.writing():
                yield folder.path
        finally:
            folder.close()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Turn a full disk during the block into a plain error."""
        try:
            yield
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            raise PilahError(
                f"The disk that holds {self.root} is full. Free some space, or set "
                "PILAH_SPILL_DIR to a folder on a larger disk."
            ) from error


def _remove(path: Path, lock: FileLock) -> None:
    shutil.rmtree(path, ignore_errors=True)
    lock.release()
