"""The errors that Pilah raises on purpose. Each message says what is wrong and what to do."""

from collections.abc import Iterable
from difflib import get_close_matches

_LISTED = 12


class PilahError(Exception):
    """A job could not be finished."""

    exit_status = 1


class InputError(PilahError, ValueError):
    """The table, model or settings given cannot be used as they are."""

    exit_status = 2


class TransientError(PilahError):
    """A fault that may pass, such as a locked file, so the step is worth retrying."""


def listing(items: Iterable[object]) -> str:
    """Quote the first few items for a message, and count the rest."""
    quoted = [repr(item) for item in items]
    rest = len(quoted) - _LISTED
    return ", ".join(quoted[:_LISTED]) + (f" and {rest:,} more" if rest > 0 else "")


def unknown(what: str, name: str, known: Iterable[str], where: str = "") -> InputError:
    """The error for a name that does not exist, with the nearest names that do."""
    names = list(known)
    nearest = get_close_matches(name, names, n=3)
    if nearest:
        hint = f"Did you mean {' or '.join(map(repr, nearest))}?"
    else:
        hint = f"Choose from {listing(names)}." if names else "There are none."
    return InputError(f"There is no {what} {name!r}{f' in {where}' if where else ''}. {hint}")
