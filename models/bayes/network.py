"""A Bayesian belief network: each column's probabilities given its parents in a graph."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from pilah.arrays import Floats, Record, StoredFloats
from pilah.columns import Batch, Spec
from pilah.errors import InputError
from pilah.models.bayes.counts import MOST_CELLS, Cuts, code_count, codes_of, count_tables
from pilah.models.bayes.exhibits import conditional_exhibit, outcome_names
from pilah.models.bayes.inference import Factor, Network, elimination_order
from pilah.models.bayes.likelihoods import (
    Frequencies,
    check_counts,
    entropy,
    outcome_count,
    require,
    shares,
)
from pilah.models.bayes.prior import BayesClassifier, BayesLearner, as_shares, estimate_prior
from pilah.models.bayes.structure import Parents, check_acyclic, learn_tree, read_structure
from pilah.models.discretise import Method, static_cuts
from pilah.models.views import Exhibit, Graph
from pilah.rows import Rows

_BINS_WITHOUT_A_CUT = 4
_MOST_PARENTS = 24


class Node(Record):
    """The target or a column, with the counts behind its table of probabilities."""

    name: str
    parents: tuple[str, ...] = Field(max_length=_MOST_PARENTS)
    cuts: StoredFloats | None = None
    alone: StoredFloats
    """Shape (classes, values), from every row that has the cell."""
    counts: StoredFloats
    """Shape (classes, values of each column in `family`), from the rows that have them all."""

    def family(self, target: str) -> tuple[str, ...]:
        return _family(self.name, self.parents, target)


class BayesNetModel(BayesClassifier):
    """A graph and its tables. A cell that is missing or unseen is summed over, exactly."""

    form: ClassVar[str] = "bayes_net"

    smoothing: float = Field(ge=0)
    nodes: tuple[Node, ...]
    """The target first."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        target, classes = self.spec.target.name, len(self.prior)
        if not self.nodes or self.nodes[0].name != target:
            raise ValueError("the first node must be the target")
        self._in_order(node.name for node in self.nodes[1:])
        sizes = {
            node.name: outcome_count(self.spec[node.name], node.cuts) for node in self.nodes[1:]
        }
        for node in self.nodes:
            parents = set(node.parents)
            sound = parents <= {target, *sizes} and len(parents) == len(node.parents)
            require(sound, node.name, "has bad parents")
            check_counts(node.name, node.alone, (classes, sizes.get(node.name, 1)))
            shape = (classes, *(sizes[name] for name in node.family(target)))
            check_counts(node.name, node.counts, shape)
        _check_tractable({node.name: node.parents for node in self.nodes}, sizes, self.spec)
        return self

    @cached_property
    def used(self) -> tuple[str, ...]:
        return self._in_order(node.name for node in self.nodes[1:])

    @cached_property
    def _network(self) -> Network:
        target = self.spec.target.name
        tables = (Factor(node.family(target), self._table(node)[:, None]) for node in self.nodes)
        sizes = {node.name: node.alone.shape[1] for node in self.nodes[1:]}
        return Network(tuple(tables), sizes, len(self.prior))

    def _table(self, node: Node) -> Floats:
        """P(node | parents), shaped like its counts, with one class if the class plays no part.

        Smoothing adds as many rows as Laplace's rule does, but spreads them as the node's values
        are spread without the parents that are columns, so that a rare parent tells little.
        """
        target = self.spec.target.name
        if node.name == target:
            return self._target_table(node)
        alone, counts = node.alone, node.counts
        if target not in node.parents:
            alone, counts = alone.sum(axis=0, keepdims=True), counts.sum(axis=0, keepdims=True)
        frequencies = Frequencies(column=node.name, counts=alone, smoothing=self.smoothing)
        usual = shares(frequencies.probabilities(), 1 / alone.shape[1])
        if counts.ndim == 2:
            return usual
        usual = np.expand_dims(usual, tuple(range(1, counts.ndim - 1)))
        return shares(counts + self.smoothing * alone.any(axis=0).sum() * usual, usual)

    def _target_table(self, node: Node) -> Floats:
        """P(class | parents), moved by Bayes' rule from the counted prior to the model's."""
        counts, totals = np.moveaxis(node.counts, 0, -1), node.alone[:, 0]
        seen, usual = totals > 0, estimate_prior(totals, None, self.smoothing)
        table = usual
        if node.parents:
            table = shares(counts + self.smoothing * seen.sum() * usual, usual)
        moved = table * self.prior / np.where(seen, usual, 1.0)
        return np.moveaxis(shares(moved, self.prior), -1, 0)

    def log_joint(self, batch: Batch) -> Floats:
        codes, missing = {}, {}
        for node in self.nodes[1:]:
            codes[node.name] = codes_of(batch.columns[node.name], node.cuts)
            lacks = np.append(~node.alone.any(axis=0), [True, True]).take(codes[node.name])
            if lacks.any():
                missing[node.name] = lacks
        return self._network.log_joint(codes, missing, batch.height)

    def importances(self) -> dict[str, float]:
        """Shares of what each column tells of the class, beyond what its parents do."""
        target, strengths = self.spec.target.name, {}
        for node in self.nodes[1:]:
            counts = node.counts if target in node.parents else node.alone
            strengths[node.name] = max(_doubt(counts.sum(axis=-1)) - _doubt(counts), 0.0)
        return as_shares(strengths)

    def views(self) -> tuple[object, ...]:
        edges = tuple((parent, node.name) for node in self.nodes for parent in node.parents)
        return (Graph(tuple(node.name for node in self.nodes), edges), *self._exhibits())

    def _exhibits(self) -> Iterator[Exhibit]:
        target = self.spec.target.name
        names: dict[str, Sequence[str]] = {target: self.spec.classes}
        names |= {
            node.name: outcome_names(self.spec[node.name], node.cuts) for node in self.nodes[1:]
        }
        for node, factor in zip(self.nodes, self._network.tables, strict=True):
            axes, table, counts = [target, *factor.scope], factor.values[:, 0], node.counts
            if target not in (node.name, *node.parents):
                axes, table, counts = axes[1:], table[0], counts.sum(axis=0)
            order = [axes.index(name) for name in (*node.parents, node.name)]
            table, counts = table.transpose(order), counts.transpose(order)
            yield conditional_exhibit(node.name, node.parents, names, table, counts)


class BayesNet(BayesLearner):
    """A belief network over nominal columns and the ranges of continuous ones."""

    structure: dict[str, tuple[str, ...]] | None = Field(
        None, description="Each column's parents. Unset: a tree-augmented network is learned."
    )
    discretise: Method = Field("entropy", description="How continuous columns are cut into bins.")
    bins: int = Field(10, ge=2, le=1_000, description="How many bins, unless entropy decides.")

    def fit(self, rows: Rows) -> BayesNetModel:
        spec, target = rows.spec, rows.spec.target.name
        prior, rows = self.assumed_prior(rows), self.class_weighted(rows)
        given = None if self.structure is None else read_structure(self.structure, spec)
        if given:
            rows = rows.select(list(given)[1:])
        cuts = self._cuts(rows)
        graph = given or learn_tree(rows, cuts)
        columns = list(graph)[1:]
        _check_tractable(graph, {n: code_count(spec[n], cuts.get(n)) - 2 for n in columns}, spec)

        families = {name: _family(name, parents, target) for name, parents in graph.items()}
        wanted = list(dict.fromkeys(filter(None, [*families.values(), *((n,) for n in columns)])))
        tables: dict[tuple[str, ...], Floats] = {(): rows.class_totals}
        for family, table in zip(wanted, count_tables(rows, wanted, cuts), strict=True):
            tables[family] = table[:, *(slice(-2) for _ in family)]
        nodes = tuple(
            Node(
                name=name,
                parents=parents,
                cuts=cuts.get(name),
                alone=rows.class_totals[:, None] if name == target else tables[name,],
                counts=tables[families[name]],
            )
            for name, parents in graph.items()
        )
        return BayesNetModel(spec=spec, prior=prior, smoothing=self.smoothing, nodes=nodes)

    def _cuts(self, rows: Rows) -> Cuts:
        cuts = static_cuts(rows, self.discretise, self.bins)
        # A column that tells nothing alone may still tell much beside another.
        if uncut := [name for name in cuts if not len(cuts[name])]:
            cuts |= static_cuts(rows.select(uncut), "frequency", _BINS_WITHOUT_A_CUT)
        return cuts


def _family(name: str, parents: Sequence[str], target: str) -> tuple[str, ...]:
    """The columns in a node's table. The class always has the first axis, so it is not listed."""
    return tuple(each for each in (*parents, name) if each != target)


def _check_tractable(graph: Parents, sizes: dict[str, int], spec: Spec) -> None:
    check_acyclic(graph)
    families = [_family(name, parents, spec.target.name) for name, parents in graph.items()]
    # Counting each column as two values or more also bounds the number of axes.
    widest = elimination_order(families, {name: max(size, 2) for name, size in sizes.items()})[1]
    if widest * len(spec.classes) > MOST_CELLS:
        raise InputError(
            "The structure is too densely linked: summing over a row's missing cells could take "
            f"more than {MOST_CELLS:,} numbers. Give its columns fewer parents."
        )


def _doubt(counts: Floats) -> float:
    """The entropy of the class, which has the first axis, given the other axes."""
    cases = counts.reshape(len(counts), -1).T
    return float(shares(cases.sum(axis=1)) @ entropy(shares(cases)))
