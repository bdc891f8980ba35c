"""An evaluation or a leaderboard as tables, for the terminal, Markdown and the report."""

from pilah.evaluation import Evaluation
from pilah.evaluation.gate import LEVEL
from pilah.evaluation.selection import Leaderboard, Standing
from pilah.evaluation.statistics import p_text
from pilah.models.views import Exhibit
from pilah.report.phrases import counted

Lines = tuple[tuple[str | int, ...], ...]

_WIDEST_CONFUSION = 12
_MOST_CONFUSIONS_LISTED = 15
_UNDEFINED = "undefined"

_NAMES = {
    "f1": "F1",
    "roc_auc": "ROC AUC",
    "brier": "Brier score",
    "lift": "lift in the top tenth",
    "review_rate": "marked for review",
    "unreviewed_accuracy": "accuracy on the rest",
}
_SHARES = {"accuracy", "error_rate", "balanced_accuracy", "precision", "recall", "review_rate"}
_SHARES |= {"unreviewed_accuracy", "training_error_rate", "baseline_accuracy"}
_TOTALS = {"lift", "expected_cost", "actual_cost"}


def metric_name(metric: str) -> str:
    return _NAMES.get(metric, metric.replace("_", " "))


def metric_text(metric: str, value: float | None) -> str:
    if value is None:
        return _UNDEFINED
    return format(value, ".2%" if metric in _SHARES else ",.2f" if metric in _TOTALS else ".4f")


def exhibits(result: Evaluation | Leaderboard) -> tuple[Exhibit, ...]:
    if isinstance(result, Leaderboard):
        return _leaderboard(result)
    return summary(result), confusion(result), per_class(result)


def _leaderboard(result: Leaderboard) -> tuple[Exhibit, ...]:
    metrics = list(dict.fromkeys([result.metric, "accuracy", "roc_auc"]))
    rows = tuple(
        (each.recipe.label, *(_spread(each, metric) for metric in metrics), _verdict(each))
        for each in result.standings
    )
    title = f"Cross-validation: mean ± deviation over {result.folds} folds of the training rows"
    header = ("model", *map(metric_name, metrics), "against the best")
    if len(rows) == 1:
        return (Exhibit(title, header[:-1], (rows[0][:-1],)),)
    return (Exhibit(title, header, rows),)


def summary(result: Evaluation) -> Exhibit:
    scope = "mean over classes" if result.positive is None else f"for {result.positive}"
    notes = {
        "accuracy": _interval(result.accuracy_interval),
        "error_rate": _interval(result.error_rate_interval),
        "training_error_rate": "if far below the error rate, the model overfits",
        "baseline_accuracy": "always answering with the commonest class",
        "balanced_accuracy": "mean recall of the classes",
        "kappa": "0 is chance, 1 is perfect",
        **dict.fromkeys(("precision", "recall", "f1"), scope),
        **dict.fromkeys(("roc_auc", "average_precision", "lift"), scope),
        **dict.fromkeys(("log_loss", "brier"), "lower is better"),
        "calibration_error": "gap between stated and observed probability",
        "expected_cost": "total, by the model's own probabilities",
        "actual_cost": "total",
        "review_rate": "",
        "unreviewed_accuracy": "",
    }
    if result.positive is not None and result.precision is None and result.recall is not None:
        notes["recall"] += ", never predicted: try --costs or --threshold"
    values = {metric: getattr(result, metric) for metric in notes}
    rows = tuple(
        (metric_name(metric), metric_text(metric, value), notes[metric])
        for metric, value in values.items()
        if value is not None or Evaluation.model_fields[metric].is_required()
    )
    return Exhibit(f"Metrics on {counted(result.rows, 'row')}", ("metric", "value", "note"), rows)


def confusion(result: Evaluation) -> Exhibit:
    """The matrix or, where that would be too wide to read, its largest mistakes."""
    labelled = list(zip(result.classes, result.confusion, strict=True))
    if len(result.classes) <= _WIDEST_CONFUSION:
        rows: Lines = tuple((label, *counts) for label, counts in labelled)
        return Exhibit("Confusion matrix", ("actual ↓ predicted →", *result.classes), rows)
    mistakes = [
        (actual, decided, count)
        for actual, counts in labelled
        for decided, count in zip(result.classes, counts, strict=True)
        if count and decided != actual
    ]
    largest = sorted(mistakes, key=lambda mistake: -mistake[2])[:_MOST_CONFUSIONS_LISTED]
    return Exhibit("Commonest confusions", ("actual", "predicted", "rows"), tuple(largest))


def per_class(result: Evaluation) -> Exhibit:
    metrics = ["precision", "recall", "f1"]
    if len(result.classes) > 2:
        metrics.append("roc_auc")
    rows: Lines = tuple(
        (each.label, each.rows, *(metric_text(name, getattr(each, name)) for name in metrics))
        for each in result.per_class
    )
    return Exhibit("By class", ("class", "rows", *map(metric_name, metrics)), rows)


def _interval(bounds: tuple[float, float]) -> str:
    return f"95% interval {bounds[0]:.2%} to {bounds[1]:.2%}"


def _spread(standing: Standing, metric: str) -> str:
    mean, deviation = standing.means[metric], standing.deviations[metric]
    spread = "" if deviation is None else f" ± {metric_text(metric, deviation)}"
    return metric_text(metric, mean) + spread


def _verdict(standing: Standing) -> str:
    if standing.p_value is None:
        return "best"
    return f"{'worse' if standing.p_value < LEVEL else 'within noise'} ({p_text(standing.p_value)})"
