"""Which of a source's columns a batch reads and copies, and what its output calls them."""

from collections.abc import Collection, Iterable, Sequence

from pilah.columns.names import loose
from pilah.errors import InputError, listing
from pilah.models.fitted import Fitted
from pilah.notices import warn
from pilah.tables import Source


def find_key(source: Source, names: Iterable[str]) -> list[str]:
    try:
        key = list(dict.fromkeys(map(source.find, names)))
    except InputError as error:
        raise InputError(f"{error} It is the key; --key names another.") from error
    if nested := [name for name in key if source.schema[name].is_nested()]:
        raise InputError(f"{listing(nested)} cannot be a key, since it holds lists or structs.")
    return key


def watched_features(fitted: Fitted, source: Source) -> tuple[str, ...]:
    """The features that scoring needs, and the other ones from training that the source has."""
    spec, needed = fitted.spec, set(fitted.features)
    for name in spec.inputs(fitted.features):
        source.find(name)
    present = set(map(loose, source.schema))
    spare = [c.name for c in spec.columns if c.name not in needed and c.kind != "text"]
    absent = {name for name in spare if not present.issuperset(map(loose, spec.inputs([name])))}
    if absent:
        warn(
            f"{source.name} lacks {listing(sorted(absent))}, which training had. This version "
            "does without, but a retrained one may not."
        )
    wanted = needed.union(spare) - absent
    return tuple(name for name in spec.names if name in wanted)


def output_names(names: Iterable[str], reserved: Collection[str]) -> dict[str, str]:
    """Output names for source columns: one called `model` becomes `source_model`."""
    aliases = {name: name for name in names}
    ours = {name.lower() for name in reserved}  # DuckDB ignores letter case.
    taken = ours | {name.lower() for name in aliases}
    for name in aliases:
        if name.lower() in ours:
            while aliases[name].lower() in taken:
                aliases[name] = f"source_{aliases[name]}"
            taken.add(aliases[name].lower())
    return aliases


def respelt(aliases: dict[str, str], key: Sequence[str], stored: Sequence[str]) -> dict[str, str]:
    """The key keeps the output's spelling when a source has `ID` for what was `id`."""
    spellings = {loose(name): name for name in stored if name not in aliases.values()}
    return aliases | {name: spellings.pop(loose(aliases[name]), aliases[name]) for name in key}
