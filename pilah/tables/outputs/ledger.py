"""The record of batches that lives with an output, and the rules for adding one to it."""

from dataclasses import dataclass
from typing import Literal

from pydantic import AwareDatetime, ConfigDict

from pilah.arrays import Record
from pilah.errors import InputError, PilahError, listing

Mode = Literal["replace", "append", "upsert"]

STAMPS = ("model", "run_id", "scored_at")
"""The last columns of every output."""


class Watermark(Record):
    column: str
    value: int | float | str
    """Dates and timestamps are microseconds since 1970, UTC."""


class Entry(Record):
    """One committed batch."""

    model_config = ConfigDict(extra="ignore")

    batch: str
    """A digest of the source's content, the model and the settings."""
    run_id: str
    model: str
    scored_at: AwareDatetime
    mode: Mode
    rows: int
    key: tuple[str, ...] = ()
    files: dict[str, str] | None = None
    """The fingerprint of each source file that it scored, if files were being tracked."""
    watermark: Watermark | None = None


@dataclass(frozen=True)
class Contents:
    """What an output holds. By default, nothing."""

    rows: int = 0
    ledger: tuple[Entry, ...] = ()
    foreign: bool = False
    """It exists, and Pilah did not write it."""


@dataclass(frozen=True)
class Write:
    """A batch that asks to go into an output."""

    entry: Entry
    force: bool = False
    allow_empty: bool = False
    after: tuple[Entry, ...] | None = None
    """For an incremental batch, the ledger by which its rows were chosen."""

    def is_due(self, contents: Contents, output: str) -> bool:
        """False if it would change nothing; an error if it would do harm.

        Asked before scoring, and again under the output's lock.
        """
        entry = self.entry
        if contents.foreign and not self.force:
            raise InputError(
                f"{output} exists and Pilah did not write it. Choose another output, or overwrite "
                "it with --mode replace --force."
            )
        if self._is_repeat(contents):
            return False
        if entry.mode == "replace":
            if contents.rows and not entry.rows and not self.allow_empty:
                raise InputError(
                    f"There are no rows to score, and {output} has some. "
                    "Check the source, or empty the output with --allow-empty."
                )
            return True
        if self.after is not None and self.after != contents.ledger:
            raise PilahError(
                f"Another run wrote to {output} while this one was scoring, so nothing was "
                "written. Run it again."
            )
        if contents.ledger and set(contents.ledger[-1].key) != set(entry.key):
            raise InputError(
                f"{output} is keyed by {listing(contents.ledger[-1].key) or 'nothing'}, and this "
                f"batch by {listing(entry.key) or 'nothing'}. Use that --key, or another output."
            )
        return entry.rows > 0

    def _is_repeat(self, contents: Contents) -> bool:
        entry = self.entry
        if entry.mode == "append":
            return any(earlier.batch == entry.batch for earlier in contents.ledger)
        # Later batches may have overwritten an earlier one, so only the last can be repeated.
        if self.force or not contents.ledger or contents.ledger[-1].batch != entry.batch:
            return False
        return entry.mode == "upsert" or contents.rows == entry.rows
