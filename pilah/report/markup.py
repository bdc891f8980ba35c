"""HTML from the templates, in which every name and value is escaped unless it is marked."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from pilah.models.fitted import Fitted
from pilah.models.trees.tree import Tree
from pilah.models.views import Exhibit, Graph, RuleList
from pilah.report import contents, exhibits, palette, phrases
from pilah.report.contents import view_of
from pilah.report.diagram import network_diagram, tree_diagram
from pilah.report.outline import Branch, Outline
from pilah.report.svg import as_svg

_DRAWN_LEAVES, _MOST_RULES, _TABLE_ROWS = 14, 200, 500
_OPEN_LEAVES = 24
_DEEPEST = 60  # Browsers stop nesting elements a few hundred deep.


@dataclass(frozen=True)
class Line:
    """A node of the collapsible tree."""

    branch: Branch
    folds: bool
    open: bool
    closes: int
    """How many nodes above it end with it."""


@dataclass(frozen=True)
class Showing:
    """What the templates show of a model."""

    headline: str
    notes: list[str]
    drawing: Markup | None
    outline: Outline | None
    lines: list[Line]
    """Empty if the drawing has the whole tree."""
    rules: Exhibit | None
    footnotes: list[str]
    tables: list[Exhibit]


def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(context)


def showing(fitted: Fitted, most_leaves: int) -> Showing:
    drawing, outline, lines, rules, footnotes = None, None, [], None, []
    if tree := view_of(fitted, Tree):
        merged, outline = Outline(fitted, tree), Outline(fitted, tree, every_leaf=True)
        diagram = tree_diagram(merged, _DRAWN_LEAVES, max_depth=3)
        drawing, footnotes = as_svg(diagram), outline.notes(starred=True)
        shown = contents.outline_rules(merged, phrases.LISTED_VALUES)
        rules = _rules_table("Rules, by rows", sorted(shown, key=lambda rule: -rule.rows))
        if len(diagram.boxes) < sum(1 for _ in outline.walk()):
            lines = list(_lines(outline, most_leaves))
    elif rule_list := view_of(fitted, RuleList):
        listed = list(contents.list_rules(fitted, rule_list, phrases.LISTED_VALUES))
        rules = _rules_table("Rules: the first that holds decides", listed)
        footnotes = contents.star_notes(listed)
    elif graph := view_of(fitted, Graph):
        drawing = as_svg(network_diagram(graph, fitted.spec.target.name))
    tables = [contents.abridged(table, _TABLE_ROWS) for table in contents.parameters(fitted)]
    picture = Markup(drawing) if drawing else None
    headline, notes = contents.headline(fitted), contents.notes(fitted)
    return Showing(headline, notes, picture, outline, lines, rules, footnotes, tables)


def _lines(outline: Outline, most_leaves: int) -> Iterator[Line]:
    folding, opened = outline.top(most_leaves, _DEEPEST), outline.top(_OPEN_LEAVES)
    walked = list(outline.walk(folding))
    following = [*(depth for _, depth, _ in islice(walked, 1, None)), 0]
    for (branch, depth, _), next_depth in zip(walked, following, strict=True):
        yield Line(branch, branch in folding, branch in opened, max(depth - next_depth, 0))


def _rules_table(title: str, rules: list[contents.ShownRule]) -> Exhibit:
    rows = tuple(
        (
            str(number),
            " AND ".join(rule.conditions) or "any row",
            rule.label,
            phrases.amount(rule.rows),
            phrases.percent(rule.support),
            None if rule.confidence is None else phrases.percent(rule.confidence),
        )
        for number, rule in enumerate(rules, 1)
    )
    header = ("", "if", "then", "rows", "support", "confidence")
    return contents.abridged(Exhibit(title, header, rows), _MOST_RULES)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("pilah.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "cell": exhibits.cell_text,
        "numeric_columns": exhibits.numeric_columns,
        "plain": phrases.plain,
        "percent": phrases.percent,
        "colour": palette.colour,
    }
    return environment
