"""The candidate splits at a node, laid out so that the arithmetic can be checked by hand."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from pilah.models.trees.settings import Criterion
from pilah.models.views import Exhibit
from pilah.report.phrases import STAR, amount, condition_text

if TYPE_CHECKING:
    from pilah.models.trees.candidates import Candidate

Row = tuple[str | float, ...]


def exhibits(candidates: Sequence["Candidate"], criterion: Criterion) -> tuple[Exhibit, Exhibit]:
    ratio = criterion == "gain_ratio"
    impurity = "entropy" if ratio else criterion
    ranking = tuple(_ranked(candidate, ratio) for candidate in candidates)
    gains = ("gain", "gain ratio") if ratio else ("gain",)
    header = ("column", f"{impurity} after", *gains, "")
    node = candidates[0].stump
    before: Row = ("(the node)", *map(amount, node.counts[0]), candidates[0].impurities[0])
    branches = (before, *(row for candidate in candidates for row in _branches(candidate)))
    return (
        Exhibit("Each column's best split", header, ranking),
        Exhibit("Their branches", ("branch", *node.spec.classes, impurity), branches),
    )


def _ranked(candidate: "Candidate", ratio: bool) -> Row:
    gains = (candidate.gain, candidate.score) if ratio else (candidate.gain,)
    return candidate.column, candidate.impurity, *gains, "chosen" if candidate.chosen else ""


def _branches(candidate: "Candidate") -> Iterator[Row]:
    stump = candidate.stump
    for child in stump.children(0):
        if stump.sizes[child]:
            condition = condition_text(stump.condition(child), stump.spec).removesuffix(STAR)
            yield condition, *map(amount, stump.counts[child]), candidate.impurities[child]
