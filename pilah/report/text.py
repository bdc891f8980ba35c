"""A model as plain text: its tree, its rules or its tables."""

from collections.abc import Iterable

from pilah.errors import InputError
from pilah.models.fitted import Fitted
from pilah.models.trees.tree import Tree
from pilah.models.views import Graph, RuleList
from pilah.report import contents, phrases
from pilah.report.contents import ShownRule, view_of
from pilah.report.exhibits import as_text
from pilah.report.outline import Outline

_DEEPEST_INDENT = 24
_TABLE_ROWS = 500
_MERGED_NOTE = "Leaves that say much the same are shown as one; --every-leaf shows each."
_NUMBER_NOTE = "[N] numbers a node for `pilah splits --node N`."


def describe(fitted: Fitted, max_depth: int | None = None, every_leaf: bool = False) -> str:
    """All that a model shows of itself. A tree is cut off below `max_depth`."""
    parts = ["\n".join([contents.headline(fitted), *contents.notes(fitted)])]
    if tree := view_of(fitted, Tree):
        parts.append(tree_text(Outline(fitted, tree, every_leaf), max_depth))
    if rule_list := view_of(fitted, RuleList):
        parts.append(
            _ordered(fitted, contents.list_rules(fitted, rule_list, phrases.LISTED_VALUES))
        )
    if graph := view_of(fitted, Graph):
        parts.append(_graph_text(graph))
    tables = [*contents.parameters(fitted), *contents.importances(fitted)]
    parts.append(as_text(contents.abridged(table, _TABLE_ROWS) for table in tables))
    return "\n\n".join(filter(None, parts))


def rules_text(fitted: Fitted, every_leaf: bool = False) -> str:
    """IF-THEN rules with one condition per column, and every value of every set."""
    parts = [_rules(fitted, every_leaf), as_text(fitted.preparation.exhibits(fitted.spec))]
    return "\n\n".join(filter(None, parts))


def _rules(fitted: Fitted, every_leaf: bool) -> str:
    if rule_list := view_of(fitted, RuleList):
        return _ordered(fitted, contents.list_rules(fitted, rule_list))
    if tree := view_of(fitted, Tree):
        outline = Outline(fitted, tree, every_leaf)
        rules = list(contents.outline_rules(outline))
        lines = [_rule_text(fitted, rule) for rule in rules]
        return _with_notes(lines, _tree_notes(outline, contents.starred(rules)))
    raise InputError(
        f"A {fitted.recipe.kind} model has no rules. Show it as text, or train a tree or "
        "--model rules."
    )


def tree_text(outline: Outline, max_depth: int | None = None) -> str:
    lines, starred = [], False
    stems: list[str] = []
    for branch, depth, last in outline.walk(outline.top(max_depth=max_depth)):
        stems[depth:] = ["" if depth == 0 else "   " if last else "│  "]
        # Past some depth an indent is unreadable, and the text would grow as its square.
        indent = "".join(stems[: min(depth, _DEEPEST_INDENT)])
        indent += f"({depth}) " if depth > _DEEPEST_INDENT else ""
        fork = "" if depth == 0 else "└─ " if last else "├─ "
        test = outline.test(branch)
        starred |= test.endswith(phrases.STAR)
        answer = f"{outline.classes[branch.label]} ({outline.evidence(branch)})"
        if not branch.children:
            lines.append(f"{indent}{fork}{test} → {answer}")
        else:
            hidden = f" … {outline.below(branch)}" if depth == max_depth else ""
            lines.append(f"{indent}{fork}{test}: {answer} [{branch.node}]{hidden}")
    numbered = [_NUMBER_NOTE] if outline.root.children else []
    return _with_notes(lines, [*_tree_notes(outline, starred), *numbered])


def _tree_notes(outline: Outline, starred: bool) -> list[str]:
    notes = outline.notes(starred)
    return [*notes, _MERGED_NOTE] if outline.hides_differences else notes


def _ordered(fitted: Fitted, shown: Iterable[ShownRule]) -> str:
    rules = list(shown)
    lines = [_rule_text(fitted, rule, "ELSE " if at else "") for at, rule in enumerate(rules)]
    width = len(str(len(lines)))
    numbered = [f"{number:>{width}}. {line}" for number, line in enumerate(lines, 1)]
    return _with_notes(numbered, contents.star_notes(rules))


def _rule_text(fitted: Fitted, rule: ShownRule, opening: str = "") -> str:
    test = f"IF {' AND '.join(rule.conditions)} THEN "
    premise = opening + test if rule.conditions else opening or "ALWAYS "
    answer = f"{phrases.plain(fitted.spec.target.name)} = {rule.label}"
    facts = [f"support {phrases.counted(rule.rows, 'row')}, {phrases.percent(rule.support)}"]
    if rule.confidence is not None:
        facts.append(f"confidence {phrases.percent(rule.confidence)}")
    return f"{premise}{answer}  ({'; '.join(filter(None, [*facts, rule.spread]))})"


def _with_notes(lines: list[str], notes: list[str]) -> str:
    return "\n".join([*lines, "", *notes] if notes else lines)


def _graph_text(graph: Graph) -> str:
    lines = (
        phrases.plain(f"{node} ← {', '.join(parents)}")
        for node, parents in contents.parents_in(graph).items()
        if parents
    )
    return "\n".join(["Each column depends on", *lines])
