"""Replacing several files in one step, by exchanging their folder with one made beside it."""

import ctypes
import os
import shutil
import sys
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from pilah.tables.outputs.files import draft_of

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2  # macOS calls the same flag RENAME_SWAP.


def exchange_files(folder: str, old: Collection[str], new: Path, name: str) -> bool:
    """Replace the `old` names by the draft `new`, in a folder whose lock the caller holds.

    False, with nothing changed, where a folder cannot be exchanged: on Windows and most network
    disks, at a mount point, under a parent that is read-only, or around the working directory.
    """
    target = Path(folder).resolve()
    if sys.platform == "win32" or Path.cwd().is_relative_to(target):
        return False
    draft = draft_of(target)
    try:
        _link_others(target, draft, {*old, new.name})
        os.link(new, draft / name)
        _exchange(draft, target)
    except (OSError, AttributeError):  # The latter if the C library lacks the call.
        return False
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return True


def _link_others(folder: Path, draft: Path, old: Collection[str]) -> None:
    """Hard links carry over the user's own files, and the lock, which so stays held."""
    shutil.copytree(
        folder,
        draft,
        symlinks=True,
        ignore=lambda parent, _: old if Path(parent) == folder else (),
        copy_function=os.link,
    )
    status = folder.stat()
    with suppress(PermissionError):
        os.chown(draft, -1, status.st_gid)
        os.chown(draft, status.st_uid, -1)


def _exchange(one: Path, other: Path) -> None:
    libc, paths = ctypes.CDLL(None, use_errno=True), (bytes(one), bytes(other))
    if sys.platform == "darwin":
        failed = libc.renamex_np(*paths, _RENAME_EXCHANGE)
    else:
        failed = libc.renameat2(_AT_FDCWD, paths[0], _AT_FDCWD, paths[1], _RENAME_EXCHANGE)
    if failed:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
