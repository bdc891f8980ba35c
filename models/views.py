"""The shapes in which classifiers show themselves.

Reports, reasons and SQL are written against these and `Tree`, never against a kind of model.
"""

from dataclasses import dataclass

from pilah.arrays import Floats, Ints
from pilah.columns import Batch
from pilah.models.conditions import Rule, first_to_hold


@dataclass(frozen=True)
class Exhibit:
    """A table of a model's parameters, in the user's own names. Floats are rounded when shown."""

    title: str
    header: tuple[str, ...]
    rows: tuple[tuple[str | int | float | None, ...], ...]


@dataclass(frozen=True)
class RuleList:
    """The first rule that holds decides. The last has no conditions."""

    rules: tuple[Rule, ...]

    def fired(self, batch: Batch) -> Ints:
        """The rule that decides each row."""
        return first_to_hold([rule.conditions for rule in self.rules], batch)


@dataclass(frozen=True)
class Graph:
    """Which columns depend on which: edges run from parent to child, the target among them."""

    nodes: tuple[str, ...]
    edges: tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Lookup:
    """Points for each code of a coded column, or for each range of a continuous one."""

    column: str
    points: Floats
    """Shape (classes, bins + 2). The last two, for missing and unseen cells, are zero."""
    cuts: Floats | None = None
    """For a continuous column: range i holds cuts[i - 1] < x <= cuts[i]."""


@dataclass(frozen=True)
class Bell:
    """Points of weight × log N(x; mean, deviation) per class. A missing cell scores nothing."""

    column: str
    means: Floats
    deviations: Floats
    weight: float = 1.0


@dataclass(frozen=True)
class Words:
    """Points for each occurrence of a known word in a text column."""

    column: str
    words: tuple[str, ...]
    points: Floats
    """Shape (classes, words)."""


Term = Lookup | Bell | Words


@dataclass(frozen=True)
class Scorecard:
    """Class scores as a base plus one term per column. Points are natural logarithms."""

    base: Floats
    terms: tuple[Term, ...]
