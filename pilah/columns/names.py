"""Matching column names as people write them."""

from collections.abc import Collection
from itertools import count

from pilah.errors import InputError, listing, unknown


def loose(name: str) -> str:
    """The name without regard to letter case or spacing."""
    return " ".join(name.split()).casefold()


def find_column(name: str, names: Collection[str], where: str = "the table") -> str:
    """The column called `name`: exactly, or else up to letter case and spacing."""
    if name in names:
        return name
    matches = [other for other in names if loose(other) == loose(name)]
    if len(matches) > 1:
        raise InputError(f"{name!r} could mean {listing(matches)} in {where}. Use the exact name.")
    if not matches:
        raise unknown("column", name, names, where)
    return matches[0]


def unused(name: str, taken: set[str]) -> str:
    """The name, with a number after it if need be. It is then taken."""
    numbered = (f"{name} {number}" if number > 1 else name for number in count(1))
    taken.add(free := next(option for option in numbered if option not in taken))
    return free
