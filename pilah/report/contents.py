"""What there is to show of a model, as small tables that any medium can lay out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from pilah.models.fitted import Fitted
from pilah.models.trees.tree import Tree
from pilah.models.views import Exhibit, Graph, RuleList
from pilah.report import phrases
from pilah.report.origins import Origins
from pilah.report.outline import Outline, decided

View = TypeVar("View")


@dataclass(frozen=True)
class ShownRule:
    conditions: tuple[str, ...]
    label: str
    rows: float
    support: float
    """The share of the training rows that the rule decides."""
    confidence: float | None
    """The share of those that have its label."""
    spread: str = ""


def views_of(fitted: Fitted, shape: type[View]) -> list[View]:
    return [view for view in fitted.classifier.views() if isinstance(view, shape)]


def view_of(fitted: Fitted, shape: type[View]) -> View | None:
    return next(iter(views_of(fitted, shape)), None)


def headline(fitted: Fitted) -> str:
    """One line on what the model is."""
    facts = [phrases.counted(len(fitted.spec.classes), "class", "classes")]
    facts.append(
        f"{len(fitted.features):,} of {phrases.counted(len(fitted.spec.columns), 'column')}"
    )
    if tree := view_of(fitted, Tree):
        facts += [phrases.counted(tree.leaf_count, "leaf", "leaves"), f"depth {tree.depth:,}"]
    if rule_list := view_of(fitted, RuleList):
        facts.append(phrases.counted(len(rule_list.rules), "rule"))
    target = phrases.plain(fitted.spec.target.name)
    return f"{fitted.recipe.kind} model of {target}: {', '.join(facts)}"


def notes(fitted: Fitted) -> list[str]:
    """The choices made in fitting, and the derived columns that a reader must know."""
    read = (fitted.spec[name] for name in fitted.features)
    derived = [f"{column.name} is {column.expression}" for column in read if column.expression]
    return [phrases.plain(note) for note in (*fitted.notes, *derived, *_decision_notes(fitted))]


def _decision_notes(fitted: Fitted) -> Iterator[str]:
    """How the answer can differ from the commonest class in the counts that are shown."""
    decision = fitted.decision
    if decision.threshold is not None and decision.positive is not None:
        positive = phrases.quoted(fitted.spec.classes[decision.positive])
        yield f"It answers {positive} from a probability of {decision.threshold:.4g} up."
    elif decision.costs is not None:
        yield "It answers with the class that has the least expected cost."
    if decision.calibration:
        yield "Its probabilities are calibrated, so they differ from the shares shown."
    if decision.reject is not None:
        yield f"It marks a row for review if no class reaches a probability of {decision.reject:g}."


def outline_rules(outline: Outline, listed: int | None = None) -> Iterator[ShownRule]:
    for conditions, leaf in outline.paths():
        yield ShownRule(
            phrases.clauses(conditions, outline.spec, listed),
            outline.classes[leaf.label],
            leaf.size,
            leaf.size / outline.root.size,
            leaf.confidence,
            outline.spread(leaf),
        )


def list_rules(
    fitted: Fitted, rule_list: RuleList, listed: int | None = None
) -> Iterator[ShownRule]:
    origins, classes = Origins(fitted), phrases.class_names(fitted.spec)
    labels = decided(fitted, np.array([rule.shares for rule in rule_list.rules]))
    total = sum(float(rule.counts.sum()) for rule in rule_list.rules) or 1
    for rule, label in zip(rule_list.rules, labels, strict=True):
        rows = float(rule.counts.sum())
        conditions = phrases.clauses(
            tuple(map(origins.condition, rule.conditions)), origins.spec, listed
        )
        confidence = float(rule.counts[label]) / rows if rows else None
        yield ShownRule(conditions, classes[label], rows, rows / total, confidence)


def star_notes(rules: Iterable[ShownRule]) -> list[str]:
    return [phrases.STAR_NOTE] if starred(rules) else []


def starred(rules: Iterable[ShownRule]) -> bool:
    return any(text.endswith(phrases.STAR) for rule in rules for text in rule.conditions)


def parents_in(graph: Graph) -> dict[str, list[str]]:
    parents: dict[str, list[str]] = {node: [] for node in graph.nodes}
    for parent, child in graph.edges:
        parents[child].append(parent)
    return parents


def ranked_importances(fitted: Fitted) -> list[tuple[str, float]]:
    return sorted(fitted.classifier.importances().items(), key=lambda item: -item[1])


def importances(fitted: Fitted) -> list[Exhibit]:
    rows = tuple((name, f"{share:.1%}") for name, share in ranked_importances(fitted))
    return [Exhibit("Importance", ("column", "share"), rows)] if rows else []


def parameters(fitted: Fitted) -> list[Exhibit]:
    return [*views_of(fitted, Exhibit), *fitted.preparation.exhibits(fitted.spec)]


def abridged(exhibit: Exhibit, most: int) -> Exhibit:
    """The first rows of a long table, and a count of the rest."""
    rest = len(exhibit.rows) - most
    if rest <= 1:
        return exhibit
    ending = (f"… {rest:,} more", *[""] * (len(exhibit.header) - 1))
    return Exhibit(exhibit.title, exhibit.header, (*exhibit.rows[:most], ending))
