"""Evaluating a model in one pass: each batch gives counts, and the counts add up.

Losses are summed as integers, in fixed point, so that neither order nor batch size matters.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from math import sqrt
from typing import Any

import numpy as np
import polars as pl

from pilah.arrays import Floats, Ints, Mask
from pilah.columns import Batch, Value
from pilah.errors import InputError
from pilah.evaluation.metrics import (
    CalibrationBin,
    ClassMetrics,
    Evaluation,
    class_metrics,
    defined_mean,
    overall_metrics,
    ratio,
)
from pilah.evaluation.ranking import Curve, Run, ScoreTable
from pilah.models.decision import positive_class
from pilah.models.fitted import Fitted, Scored
from pilah.models.losses import UNIT, brier_losses, fixed_point, log_losses
from pilah.rows import Rows

EXACT_SCORES = 2_000_000
"""Ranking metrics are exact up to this many distinct scores, shared among the classes."""

_MOST_CURVES = 20
_CALIBRATION_BINS = 10
_CELLS_PER_BLOCK = 1 << 20
_OF_EACH_CLASS = ("precision", "recall", "f1", "roc_auc", "average_precision", "lift")


@dataclass
class Tally:
    """What some rows contribute."""

    confusion: Ints
    sums: Counter[Any]
    scores: dict[int, ScoreTable]
    """By the code of the class that is ranked."""

    @classmethod
    def empty(cls, classes: int, positive: int | None) -> "Tally":
        # Of two classes, the other's ranking is this one's backwards.
        ranked = [positive] if positive is not None and classes == 2 else range(classes)
        scores = {code: ScoreTable(EXACT_SCORES // len(ranked)) for code in ranked}
        return cls(np.zeros((classes, classes), np.int64), Counter(), scores)

    def add(self, other: "Tally") -> None:
        self.confusion += other.confusion
        self.sums.update(other.sums)
        for code, table in self.scores.items():
            table.absorb(other.scores[code])


def evaluate(fitted: Fitted, rows: Rows, positive: Value | None = None) -> Evaluation:
    """The model's metrics on these rows, each counted once."""
    classes = fitted.spec.classes
    code = positive_class(fitted.spec, positive, fitted.decision)
    total = Tally.empty(len(classes), code)
    for tally in rows.map(partial(_tally, fitted, code), fitted.features):
        total.add(tally)
    if not (height := int(total.confusion.sum())):
        raise InputError("There are no labelled rows to evaluate on.")

    per_class, curves = _by_class(classes, code, total.confusion, total.scores)
    judged = per_class if code is None else [per_class[code]]
    bins = _calibration(total.sums)
    log_loss, brier, squared_brier = (
        total.sums[name] / (UNIT * height) for name in ("log_loss", "brier", "squared_brier")
    )
    commonest = int(np.argmax(fitted.spec.target.counts[: len(classes)]))
    return Evaluation(
        **overall_metrics(total.confusion),
        **{name: defined_mean(getattr(each, name) for each in judged) for name in _OF_EACH_CLASS},
        **_decision_metrics(fitted, total),
        baseline_accuracy=per_class[commonest].rows / height,
        positive=None if code is None else classes[code],
        log_loss=log_loss,
        brier=brier,
        brier_standard_error=sqrt(max(squared_brier - brier**2, 0) / max(height - 1, 1)),
        calibration_error=sum(b.rows * abs(b.predicted - b.observed) for b in bins) / height,
        classes=classes,
        confusion=total.confusion.tolist(),
        per_class=tuple(per_class),
        curves=tuple(curves),
        calibration=tuple(bins),
    )


def scored_blocks(fitted: Fitted, batch: Batch) -> Iterator[tuple[Batch, Scored]]:
    """The batch a block at a time, so that many classes do not multiply its memory."""
    size = _CELLS_PER_BLOCK // max(len(fitted.spec.classes), 4)
    for start in range(0, batch.height, size):
        block = batch.take(slice(start, start + size))
        yield block, fitted.score(block)


def _tally(fitted: Fitted, positive: int | None, batch: Batch) -> Tally:
    classes, decision = len(fitted.spec.classes), fitted.decision
    tally = Tally.empty(classes, positive)
    for block, scored in scored_blocks(fitted, batch):
        labels, posteriors, decided = block.labels, scored.posteriors, scored.decided
        cells = pl.DataFrame({"cell": labels.astype(np.uint32) * classes + decided})
        cell, count = cells.group_by("cell").len().to_numpy().T
        tally.confusion.flat[cell] += count
        for code, table in tally.scores.items():
            table.add(Run.of(posteriors[code], labels == code))
        tally.sums["log_loss"] += _sum(log_losses(posteriors, labels))
        brier = brier_losses(posteriors, labels)
        tally.sums.update(brier=_sum(brier), squared_brier=_sum(brier**2))
        if positive is None:
            _bin(tally.sums, posteriors.max(axis=0), posteriors.argmax(axis=0) == labels)
        else:
            _bin(tally.sums, posteriors[positive], labels == positive)
        if decision.costs:
            tally.sums["risk"] += _sum(decision.risk(posteriors, decided) / _cost_scale(fitted))
        if decision.reject is not None:
            kept = ~decision.doubtful(posteriors)
            tally.sums["unreviewed"] += int(kept.sum())
            tally.sums["unreviewed_right"] += int((kept & (decided == labels)).sum())
    return tally


def _sum(values: Floats) -> int:
    return int(fixed_point(values).sum())


def _cost_scale(fitted: Fitted) -> float:
    return float(np.abs(fitted.decision.cost_matrix(len(fitted.spec.classes))).max()) or 1.0


def _bin(sums: Counter[Any], stated: Floats, true: Mask) -> None:
    places = np.minimum((stated * _CALIBRATION_BINS).astype(np.uint8), _CALIBRATION_BINS - 1)
    rows = pl.DataFrame({"cell": places * 2 + true, "stated": fixed_point(stated)})
    for cell, total, count in rows.group_by("cell").agg(pl.sum("stated"), pl.len()).iter_rows():
        place, came_true = divmod(cell, 2)
        added = {"rows": count, "stated": total, "true": count * came_true}
        sums.update({(place, name): amount for name, amount in added.items()})


def _calibration(sums: Counter[Any]) -> list[CalibrationBin]:
    return [
        CalibrationBin(
            rows=rows,
            predicted=sums[place, "stated"] / (UNIT * rows),
            observed=sums[place, "true"] / rows,
        )
        for place in range(_CALIBRATION_BINS)
        if (rows := sums[place, "rows"])
    ]


def _by_class(
    classes: Sequence[str], positive: int | None, confusion: Ints, tables: dict[int, ScoreTable]
) -> tuple[list[ClassMetrics], list[Curve]]:
    commonest = np.argsort(-confusion.sum(axis=1), kind="stable")[:_MOST_CURVES]
    per_class, curves = [], []
    for code, label in enumerate(classes):
        metrics = class_metrics(confusion, code)
        if code in tables:
            ranking = tables[code].ranking()
            metrics["roc_auc"], metrics["lift"] = ranking.roc_auc(), ranking.lift()
            metrics["average_precision"] = ranking.average_precision()
            if code in (commonest if positive is None else [positive]):
                curves.append(ranking.curve(label))
        per_class.append(ClassMetrics(label=label, **metrics))
    return per_class, [curve for curve in curves if curve]


def _decision_metrics(fitted: Fitted, total: Tally) -> dict[str, Any]:
    decision, sums, height = fitted.decision, total.sums, int(total.confusion.sum())
    metrics: dict[str, Any] = {}
    if decision.costs:
        metrics["expected_cost"] = sums["risk"] / UNIT * _cost_scale(fitted)
        metrics["actual_cost"] = float((total.confusion * np.array(decision.costs)).sum())
        metrics["cost_per_row"] = metrics["actual_cost"] / height
    if decision.reject is not None:
        metrics["review_rate"] = (height - sums["unreviewed"]) / height
        metrics["unreviewed_accuracy"] = ratio(sums["unreviewed_right"], sums["unreviewed"])
    return metrics
