"""A tree or a network as boxes and arrows, laid out from left to right."""

from collections import Counter
from dataclasses import dataclass
from graphlib import TopologicalSorter
from math import inf

from pilah.errors import InputError
from pilah.models.fitted import Fitted
from pilah.models.trees.tree import Tree
from pilah.models.views import Graph, RuleList
from pilah.report import contents, phrases
from pilah.report.contents import view_of
from pilah.report.outline import Branch, Outline

_VALUES_IN_A_BOX = 4


@dataclass(frozen=True)
class Box:
    title: str
    caption: str
    layer: int
    row: float
    label: int | None = None
    """The class that a leaf gives."""
    shares: tuple[float, ...] = ()
    detail: str = ""
    """The title in full, where it was cut short."""


@dataclass(frozen=True)
class Arrow:
    tail: int
    head: int


@dataclass(frozen=True)
class Diagram:
    boxes: list[Box]
    arrows: list[Arrow]
    notes: list[str]
    classes: list[str]
    """The legend, if boxes are coloured by class."""


def can_draw(fitted: Fitted) -> bool:
    return any(view_of(fitted, shape) for shape in (Tree, Graph, RuleList))


def diagram_of(
    fitted: Fitted, leaves: float = inf, max_depth: int | None = None, every_leaf: bool = False
) -> Diagram:
    if tree := view_of(fitted, Tree):
        return tree_diagram(Outline(fitted, tree, every_leaf), leaves, max_depth)
    if graph := view_of(fitted, Graph):
        return network_diagram(graph, fitted.spec.target.name)
    if rule_list := view_of(fitted, RuleList):
        return _rules_diagram(fitted, rule_list, leaves)
    raise InputError(
        f"A {fitted.recipe.kind} model has no tree, rules or network to draw. "
        "Show it as text, or see its charts in `pilah report`."
    )


def tree_diagram(outline: Outline, leaves: float = inf, max_depth: int | None = None) -> Diagram:
    """The tree or, if it has more leaves than this, its branches with the most rows."""
    opened = outline.top(leaves, max_depth)
    depths = {branch: depth for branch, depth, _ in outline.walk(opened)}
    tips = [branch for branch in depths if branch not in opened]
    rows: dict[Branch, float] = {tip: row for row, tip in enumerate(tips)}
    for branch in reversed(depths):
        if branch in opened:
            rows[branch] = (rows[branch.children[0]] + rows[branch.children[-1]]) / 2
    boxes = [_box(outline, b, depth, rows[b], b in opened) for b, depth in depths.items()]
    places = {branch: place for place, branch in enumerate(depths)}
    arrows = [Arrow(places[b], places[c]) for b in depths if b in opened for c in b.children]
    starred = any(box.detail.endswith(phrases.STAR) for box in boxes)
    return Diagram(boxes, arrows, outline.notes(starred), outline.classes)


def network_diagram(graph: Graph, target: str) -> Diagram:
    parents = contents.parents_in(graph)
    layers: dict[str, int] = {}
    for node in TopologicalSorter(parents).static_order():
        layers[node] = max((layers[parent] + 1 for parent in parents[node]), default=0)
    rows: dict[str, float] = {}
    widths, taken = Counter(layers.values()), Counter[int]()
    for layer in sorted(widths):
        nodes = [node for node in graph.nodes if layers[node] == layer]
        # Next to the nearest parent, so that few arrows cross.
        nodes.sort(key=lambda n: max(((layers[p], rows[p]) for p in parents[n]), default=(0, 0)))
        for node in nodes:
            rows[node] = taken[layer] + (max(widths.values()) - widths[layer]) / 2
            taken[layer] += 1
    boxes = [
        Box(phrases.plain(node), "the target" if node == target else "", layers[node], rows[node])
        for node in graph.nodes
    ]
    places = {node: place for place, node in enumerate(graph.nodes)}
    # An arrow from the target to every column would run through all the others.
    implied = all(target in parents[node] for node in graph.nodes if node != target)
    drawn = [(a, b) for a, b in graph.edges if not (implied and a == target and layers[b] > 1)]
    note = "A column depends on those whose arrows reach it"
    note += ", and on the target." if implied else "."
    return Diagram(boxes, [Arrow(places[a], places[b]) for a, b in drawn], [note], [])


def _box(outline: Outline, branch: Branch, depth: int, row: float, opened: bool) -> Box:
    caption = f"{outline.classes[branch.label]}: {outline.evidence(branch)}"
    if branch.children and not opened:
        caption += f" … {outline.below(branch)}"
    label = None if branch.children else branch.label
    shares = tuple((branch.counts / branch.size).tolist())
    title, detail = outline.test(branch, _VALUES_IN_A_BOX), outline.test(branch)
    return Box(title, caption, depth, row, label, shares, detail)


def _rules_diagram(fitted: Fitted, rule_list: RuleList, most: float) -> Diagram:
    boxes: list[Box] = []
    arrows: list[Arrow] = []
    classes = phrases.class_names(fitted.spec)
    rules = list(contents.list_rules(fitted, rule_list, _VALUES_IN_A_BOX))
    cut = int(max(len(rules) - most, 0))
    for row, rule in enumerate(rules[: len(rules) - cut]):
        premise = " AND ".join(rule.conditions) or "every other row"
        evidence = phrases.counted(rule.rows, "row")
        if rule.confidence is not None:
            evidence = f"{phrases.percent(rule.confidence)} of {evidence}"
        arrows.append(Arrow(len(boxes), len(boxes) + 1))
        boxes.append(Box(f"rule {row + 1}", premise, 0, row))
        boxes.append(Box(rule.label, evidence, 1, row, classes.index(rule.label)))
    order = "The first rule that holds decides."
    if cut:
        order += f" The list goes on for {cut:,} more."
    return Diagram(boxes, arrows, [order, *contents.star_notes(rules)], classes)
