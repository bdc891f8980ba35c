"""Versioned JSON documents, read with the suspicion due to a file from anywhere."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from pilah import limits
from pilah.errors import InputError

_ESCAPE = re.compile(rb"\\.", re.DOTALL)
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))


@dataclass(frozen=True)
class Format:
    """A kind of document. Raise `version` when an older release would misread what is written."""

    name: str
    version: int
    remedy: str
    """What to do about a damaged one."""

    def dump(self, fields: Mapping[str, Any], indent: int | None = None) -> bytes:
        document = {"format": f"pilah-{self.name}", "format_version": self.version, **fields}
        separators = (",", ": " if indent else ":")
        text = json.dumps(document, allow_nan=False, indent=indent, separators=separators)
        return f"{text}\n".encode()

    @contextmanager
    def read(self, path: Path) -> Iterator[dict[str, Any]]:
        """The document's fields. Whatever the block finds wrong with them is blamed on the file."""
        try:
            if not path.is_file():
                raise InputError(f"There is no {self.name} file {path}. Check the path.")
            if path.stat().st_size > limits.MODEL_BYTES:
                raise InputError(f"{path} is over {limits.MODEL_BYTES:,} bytes, the limit.")
            contents = path.read_bytes()
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from error
        with self.parse(contents, path) as fields:
            yield fields

    @contextmanager
    def parse(self, contents: bytes, path: Path) -> Iterator[dict[str, Any]]:
        with self._blaming(path):
            if _nesting(contents) > limits.NESTING:
                raise ValueError(f"it is nested more than {limits.NESTING} deep")
            fields = json.loads(contents.decode("utf-8-sig"), parse_constant=_refuse_constant)
            if not isinstance(fields, dict) or fields.pop("format", None) != f"pilah-{self.name}":
                raise ValueError(f"it does not say that it is a Pilah {self.name}")
            version = fields.pop("format_version", None)
            if type(version) is not int or version < 1:
                raise ValueError("it has no format version")
        if version > self.version:
            raise InputError(
                f"{path} is in {self.name} format {version}, which is newer than this release "
                f"can read ({self.version}). Upgrade Pilah."
            )
        with self._blaming(path):
            yield fields

    @contextmanager
    def _blaming(self, path: Path) -> Iterator[None]:
        # Validators index and divide by what they are given, so any of these can mean bad data.
        try:
            yield
        except (ValueError, TypeError, LookupError, ArithmeticError) as error:
            raise InputError(
                f"{path} is damaged or is not a {self.name} file: {_reason(error)}. {self.remedy}"
            ) from error


def _nesting(contents: bytes) -> int:
    """How deep the brackets go, found before a parser can recurse into them."""
    marks = np.frombuffer(_ESCAPE.sub(b"", contents).translate(None, _NOT_STRUCTURE), np.uint8)
    quoted = np.logical_xor.accumulate(marks == ord('"'))
    steps = np.isin(marks, list(b"[{")).astype(np.int8) - np.isin(marks, list(b"]}"))
    return int(steps[~quoted].cumsum(dtype=np.int32).max(initial=0))


def _refuse_constant(name: str) -> None:
    raise ValueError(f"it holds {name}")


def _reason(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return str(error).rstrip(".")
    problem = error.errors()[0]
    where = ".".join(map(str, problem["loc"]))
    return f"{where and f'{where}: '}{problem['msg'].removeprefix('Value error, ')}".rstrip(".")
