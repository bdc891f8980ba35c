"""The report of a run: one HTML page that needs no network and runs no script."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from pilah.columns.survey import Verdict
from pilah.evaluation import Evaluation
from pilah.evaluation.selection import Leaderboard
from pilah.models.fitted import Fitted
from pilah.models.views import Exhibit
from pilah.report import charts, contents, metrics, profile
from pilah.report.markup import render, showing
from pilah.report.phrases import counted, percent, plain, quoted

_MOST_LEAVES, _WIDEST_MATRIX, _TABLE_ROWS, _CLASSES_SHOWN = 5000, 30, 500, 30
_LEADING_COLUMNS = 3
_OVERFITTING_GAP = 0.05


@dataclass(frozen=True)
class Report:
    title: str
    subtitle: str
    status: str
    fitted: Fitted | None = None
    evaluation: Evaluation | None = None
    leaderboard: Leaderboard | None = None
    verdicts: Mapping[str, Verdict] = field(default_factory=dict)
    outcome: Sequence[str] = ()
    """What the run did, in sentences."""
    warnings: Sequence[str] = ()
    provenance: Sequence[Exhibit] = ()


def report_html(report: Report) -> str:
    context = {"report": report, "summary": list(_summary(report)), "model": None, "results": None}
    context["leaderboard"] = metrics.exhibits(report.leaderboard) if report.leaderboard else ()
    if evaluation := report.evaluation:
        context["results"] = {
            "tiles": list(_tiles(evaluation)),
            "metrics": metrics.summary(evaluation),
            "per_class": contents.abridged(metrics.per_class(evaluation), _TABLE_ROWS),
            "mistakes": len(evaluation.classes) > _WIDEST_MATRIX and metrics.confusion(evaluation),
            "charts": list(charts.evaluation_charts(evaluation)),
        }
    if fitted := report.fitted:
        context |= {
            "model": showing(fitted, _MOST_LEAVES),
            "drivers": [*charts.importance_chart(fitted), *charts.regions_chart(fitted)],
            "densities": list(charts.density_charts(fitted)),
            "balance": _balance(fitted),
            "columns": contents.abridged(profile.columns(fitted, report.verdicts), _TABLE_ROWS),
        }
    return render("report.html", **context)


def _summary(report: Report) -> Iterator[str]:
    """For a reader who knows the business and not the field."""
    if fitted := report.fitted:
        target, read = plain(fitted.spec.target.name), counted(len(fitted.features), "column")
        leading = [
            plain(name) for name, _ in contents.ranked_importances(fitted)[:_LEADING_COLUMNS]
        ]
        leans = f", and leans most on {_series(leading)}" if leading else ""
        yield f"This model predicts “{target}” from {read}{leans}."
    if report.evaluation:
        yield from _results(report.evaluation)
    if report.outcome:
        yield plain(" ".join(report.outcome))


def _results(result: Evaluation) -> Iterator[str]:
    low, high = result.accuracy_interval
    yield (
        f"Tested on {counted(result.rows, 'row')}, it was right on {percent(result.accuracy)}; "
        f"on more rows like them, expect {percent(low)} to {percent(high)}. Always giving the "
        f"commonest answer would be right on {percent(result.baseline_accuracy)}."
    )
    if result.positive is not None and result.recall is not None:
        label = quoted(result.positive)
        found = f"It found {percent(result.recall)} of the rows that were really “{label}”"
        if result.precision is None:
            yield f"{found}, since it never gave that answer."
        else:
            right = percent(result.precision)
            yield f"{found}, and when it said “{label}” it was right {right} of the time."
    elif recalls := [(c.recall, c.label) for c in result.per_class if c.recall not in (None, 1)]:
        recall, label = min(recalls)
        yield f"It is weakest on “{quoted(label)}”, and found {percent(recall or 0)} of those rows."
    if result.actual_cost is not None and result.cost_per_row is not None:
        yield f"Its decisions cost {result.actual_cost:,.2f}, or {result.cost_per_row:,.4g} a row."
    trained = result.training_error_rate
    if trained is not None and result.error_rate_interval[0] - trained > _OVERFITTING_GAP:
        yield (
            f"It was wrong on only {percent(trained)} of the rows that it learned from, so it has "
            "partly memorised them. A simpler model may do better."
        )


def _series(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _tiles(result: Evaluation) -> Iterator[tuple[str, str, str]]:
    scope = "mean over classes" if result.positive is None else f"for {quoted(result.positive)}"
    yield "accuracy", percent(result.accuracy), f"baseline {percent(result.baseline_accuracy)}"
    for name, share in (("recall", result.recall), ("precision", result.precision)):
        if share is not None:
            yield name, percent(share), scope
    if result.roc_auc is not None:
        yield "ROC AUC", f"{result.roc_auc:.3f}", "0.5 is chance, 1 is perfect"


def _balance(fitted: Fitted) -> list[tuple[int, str, int, float]]:
    """The commonest classes: each one's code, name, training rows and share of them."""
    counts = fitted.spec.target.counts[: len(fitted.spec.classes)]
    codes = sorted(range(len(counts)), key=lambda code: -counts[code])[:_CLASSES_SHOWN]
    total = sum(counts) or 1
    return [(at, quoted(fitted.spec.classes[at]), counts[at], counts[at] / total) for at in codes]
