"""Files on the local disk or on S3-compatible storage, through one interface."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from pyarrow import fs

from pilah.errors import InputError, TransientError
from pilah.tables.location import WILDCARD

Stamp = tuple[object, ...]

_S3 = "s3://"
_S3_SETTINGS = (
    ("AWS_ACCESS_KEY_ID",),
    ("AWS_SECRET_ACCESS_KEY",),
    ("AWS_REGION", "AWS_DEFAULT_REGION"),
    ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"),
)


def absolute(path: str) -> str:
    return path if path.startswith(_S3) else Path(path).absolute().as_posix()


def resolve(path: str) -> tuple[fs.FileSystem, str]:
    """The file system that holds the path, and the path within it.

    Send workers the path, not the result: a pickled file system carries its credentials.
    """
    if not path.startswith(_S3):
        return fs.LocalFileSystem(), absolute(path)
    settings = [next(filter(None, map(os.environ.get, names)), "") for names in _S3_SETTINGS]
    if unset := [n[-1] for n, value in zip(_S3_SETTINGS, settings, strict=True) if not value]:
        raise InputError(f"To reach {path}, set {', '.join(unset)} in the environment.")
    return _s3(*settings, os.environ.get("AWS_SESSION_TOKEN")), path.removeprefix(_S3).rstrip("/")


@cache
def _s3(key: str, secret: str, region: str, endpoint: str, token: str | None) -> fs.FileSystem:
    # Everything is given, so the SDK has no reason to ask the cloud's metadata service.
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    return fs.S3FileSystem(
        access_key=key,
        secret_key=secret,
        session_token=token,
        region=region,
        endpoint_override=endpoint,
    )


@contextmanager
def reaching(path: str) -> Iterator[None]:
    """Report a failure to get at the path in plain words."""
    try:
        yield
    except OSError as error:
        kind = TransientError if "NETWORK_CONNECTION" in str(error) else InputError
        raise kind(f"Cannot read {path}: {error.strerror or error}") from error


def require_file(path: str) -> Path:
    """A local file that is read alone."""
    if Path(path).is_file():
        return Path(path)
    if "*" in path:
        raise InputError(f"Only Parquet can be read by a glob such as {path}. Name one file.")
    raise InputError(f"There is no file at {path}. Check the path.")


def stamp(path: str) -> Stamp:
    """A cheap token that changes when the file is replaced, written to or removed."""
    with reaching(path), suppress(FileNotFoundError):
        if path.startswith(_S3):
            filesystem, inner = resolve(path)
            with filesystem.open_input_file(inner) as file:
                return file.size(), file.metadata().get("ETag")
        status = Path(path).stat()
        return status.st_ino, status.st_size, status.st_mtime_ns
    return ()


@contextmanager
def unchanged(path: str, since: Stamp | None = None) -> Iterator[None]:
    """Fail if the file has changed by the end of the block, whatever else the block met."""
    since = stamp(path) if since is None else since
    try:
        yield
    finally:
        if stamp(path) != since:
            raise TransientError(f"{path} changed while it was being read. Run the job again.")


def expand(path: str) -> tuple[str, list[str]]:
    """A root, and the files that a file, folder or glob stands for, in order of name."""
    filesystem, inner = resolve(path)
    found = filesystem.get_file_info(inner).type
    if found == fs.FileType.File:
        return path, [path]
    steps = path.rstrip("/").split("/")
    fixed = len(steps)
    while fixed and found != fs.FileType.Directory and WILDCARD.search("/".join(steps[:fixed])):
        fixed -= 1
        found = filesystem.get_file_info(resolve(_folder(steps[:fixed]))[1]).type
    if found != fs.FileType.Directory:
        return path, []
    root, pattern = _folder(steps[:fixed]), steps[fixed:]
    return root, [root + name for name in sorted(set(_walk(root, pattern)))]


def _folder(steps: list[str]) -> str:
    return "".join(f"{step}/" for step in steps)


def _walk(folder: str, pattern: list[str]) -> Iterator[str]:
    """Paths below the folder that match. A folder that matches stands for all that it holds."""
    filesystem, inner = resolve(folder)
    step, *rest = pattern or ["**"]
    if step == "**" and rest:
        yield from _walk(folder, rest)
    for entry in filesystem.get_file_info(fs.FileSelector(inner)):
        name = entry.base_name
        if name == "_delta_log":
            raise InputError(
                f"{folder or '.'} is a Delta table, whose files include deleted rows. "
                "Export it as plain Parquet."
            )
        # Writers keep unfinished files and their own records under such names.
        if name.startswith((".", "_")) and "=" not in name and not step.startswith(name[0]):
            continue
        if not fnmatchcase(name, step):
            continue
        if entry.type == fs.FileType.Directory:
            below = _walk(f"{folder}{name}/", pattern if step == "**" else rest)
            yield from (f"{name}/{path}" for path in below)
        elif not rest:
            yield name
