"""The whole statement: the classifier, the decision rule and the columns that it adds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

import numpy as np

from pilah.arrays import Floats
from pilah.columns import Column
from pilah.errors import InputError
from pilah.models.decision import Decision
from pilah.models.fitted import Fitted
from pilah.models.trees.tree import Tree
from pilah.models.views import RuleList, Scorecard
from pilah.notices import warn
from pilah.report.contents import view_of
from pilah.report.sql import rules, scorecard
from pilah.report.sql.dialects import Dialect, array, double, name, number, numbers, refusal
from pilah.report.sql.features import Features
from pilah.report.sql.query import Query

_TABLE_PART = re.compile(r'"((?:[^"]|"")+)"(?=\.|$)|([^.]+)')
_LABEL_TYPES = {"date": "DATE", "datetime": "TIMESTAMP", "time": "TIME", "duration": "INTERVAL"}


@dataclass(frozen=True)
class _Answer:
    decided: str
    """The class, counted from 1."""
    posteriors: list[str]
    doubtful: str


def select_statement(fitted: Fitted, table: str, dialect: Dialect) -> str:
    """The table's columns, then `prediction`, the probabilities and, with `reject`, `review`."""
    known = fitted.spec.inputs()
    query = Query(dialect, known)
    answer = _answer(fitted, query)
    outputs = {"prediction": f"({_labels(fitted.spec.target, dialect)})[{answer.decided}]"}
    outputs |= {
        f"probability_{label}": posterior
        for label, posterior in zip(fitted.spec.classes, answer.posteriors, strict=True)
    }
    if fitted.decision.reject is not None:
        outputs["review"] = answer.doubtful
    taken = {*known, fitted.spec.target.name}
    if not dialect.renames and (clashing := sorted(taken & outputs.keys())):
        warn(f"The table has a column {clashing[0]!r}, so the new columns start with 'pilah_'.")
        outputs = {f"pilah_{output}": sql for output, sql in outputs.items()}
    named = {name(output): sql for output, sql in outputs.items()}
    return dialect.select(_table(table), query.stages, named, _clashes(list(outputs), taken))


def _answer(fitted: Fitted, query: Query) -> _Answer:
    features = Features(fitted, query)
    if tree := view_of(fitted, Tree):
        return _look_up(*rules.tree_case(tree, features), fitted.decision, query)
    if rule_list := view_of(fitted, RuleList):
        return _look_up(*rules.list_case(rule_list, features), fitted.decision, query)
    if card := view_of(fitted, Scorecard):
        raw = scorecard.posteriors(card, features, query)
        return _decide(_adjust(raw, fitted.decision, query), fitted.decision, query)
    raise refusal(f"{fitted.recipe.kind} has no tree, rules or table of points to write")


def _look_up(case: str, shares: Floats, decision: Decision, query: Query) -> _Answer:
    """With so few possible answers, the scorer works out each one beforehand."""
    rule = query.let("rule", case)
    posteriors = decision.adjust(np.ascontiguousarray(shares.T))
    classes = array(str(code + 1) for code in decision.decide(posteriors).tolist())
    doubts = array(str(doubt).lower() for doubt in decision.doubtful(posteriors))
    shown = [f"({numbers(row)})[{rule}]" for row in posteriors]
    return _Answer(f"({classes})[{rule}]", shown, f"({doubts})[{rule}]")


def _adjust(posteriors: list[str], decision: Decision, query: Query) -> list[str]:
    weights = posteriors
    if calibration := decision.calibration:
        floor, power = number(calibration.floor), number(calibration.power)
        pairs = zip(calibration.factors, weights, strict=True)
        weights = [f"{number(factor)} * power({p} + {floor}, {power})" for factor, p in pairs]
    if factors := decision.prior_factors:
        weights = [f"{w} * {number(factor)}" for w, factor in zip(weights, factors, strict=True)]
    return posteriors if weights is posteriors else scorecard.normalised(weights, query)


def _decide(posteriors: list[str], decision: Decision, query: Query) -> _Answer:
    merits = list(posteriors)
    if decision.costs is not None:
        merits = [f"-{_risk(costs, posteriors, query)}" for costs in np.transpose(decision.costs)]
    if decision.threshold is not None and decision.positive is not None:
        reached = f"{posteriors[decision.positive]} >= {number(decision.threshold)}"
        merit = f"CASE WHEN {reached} THEN {number(inf)} ELSE {number(-inf)} END"
        merits[decision.positive] = query.let("merit", merit)
    first_best = f"array_position({array(merits)}, greatest({', '.join(merits)}))"
    doubtful = f"greatest({', '.join(posteriors)}) < {number(decision.reject or 0)}"
    return _Answer(first_best, posteriors, doubtful)


def _risk(costs: Floats, posteriors: Sequence[str], query: Query) -> str:
    terms = [f"{number(cost)} * {p}" for cost, p in zip(costs, posteriors, strict=True)]
    return query.add_up("risk", terms)


def _labels(target: Column, dialect: Dialect) -> str:
    """The classes, in the family of type that they had in training."""
    match target.family:
        case "text":
            return array(map(dialect.text, target.texts))
        case "boolean":
            return array(str(bool(value)).lower() for value in target.values)
        case "integer":
            return array(str(int(value)) for value in target.values)
        case "float":
            return array(double(number(float(value))) for value in target.values)
    zoned = target.type == "DatetimeUTC"
    kind, zone = ("TIMESTAMPTZ", "+00") if zoned else (_LABEL_TYPES[target.family], "")
    return array(f"CAST({dialect.text(text + zone)} AS {kind})" for text in target.texts)


def _clashes(outputs: list[str], taken: set[str]) -> dict[str, str]:
    """A new name for any column of the table that is called like an output, whatever its case."""
    clashes, used = {}, {column.lower() for column in taken}
    for output in {output.lower(): output for output in outputs}.values():
        renamed = f"source_{output}"
        while renamed.lower() in used:
            renamed = f"source_{renamed}"
        clashes[name(output)] = name(renamed)
    return clashes


def _table(text: str) -> str:
    """`risk.loans` as two names. One that has a dot of its own is written in double quotes."""
    parts = [quoted.replace('""', '"') or bare for quoted, bare in _TABLE_PART.findall(text)]
    if not parts:
        raise InputError(f"{text!r} is not the name of a table. Give one with --table.")
    return ".".join(map(name, parts))
