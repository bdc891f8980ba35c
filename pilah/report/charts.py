"""Charts as images that a page or a Markdown document carries within itself."""

import io
import warnings
from base64 import b64encode
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil, sqrt, tau
from threading import Lock
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter

from pilah.arrays import Array
from pilah.columns import Column
from pilah.evaluation import Evaluation
from pilah.evaluation.ranking import Curve
from pilah.models.fitted import Fitted
from pilah.models.views import Bell, Scorecard
from pilah.report import contents, phrases, profile
from pilah.report.palette import INK, MUTED, RULE, colour
from pilah.report.regions import Regions, decision_regions

_MOST_CURVES, _MOST_DENSITIES, _MOST_BARS = 6, 6, 15
_LONGEST_LABEL, _LONGEST_LEGEND, _LETTERS_ACROSS = 30, 20, 60
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # A dollar sign in a user's name is a dollar sign.
    "text.usetex": False,
    "svg.fonttype": "none",  # The reader's fonts cover more scripts than matplotlib's.
    "svg.hashsalt": "pilah",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": RULE,
    "axes.labelcolor": INK,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "legend.handlelength": 0.8,
    "legend.columnspacing": 1,
    "lines.linewidth": 1.8,
}
_DRAWING = Lock()  # The style is global to matplotlib.


@dataclass(frozen=True)
class Chart:
    title: str
    image: str
    """A `data:` address."""
    caption: str = ""


def evaluation_charts(evaluation: Evaluation) -> Iterator[Chart]:
    if evaluation.curves:
        named = _hardest_classes(evaluation)
        legend = named if len(evaluation.curves) > 1 else {}
        rest = " The hardest classes are in colour." if len(named) < len(evaluation.curves) else ""
        caption = "How well it ranks rows. The diagonal is chance; the top left corner is perfect."
        yield Chart("ROC curve", _image(partial(_roc, evaluation), legend), caption + rest)
        caption = "As more of a class is found, how much of what is flagged is right."
        image = _image(partial(_precision, evaluation), legend)
        yield Chart("Precision and recall", image, caption + rest)
    if evaluation.calibration:
        caption = "On the diagonal, stated probabilities come true. Larger dots hold more rows."
        yield Chart("Calibration", _image(partial(_calibration, evaluation), {}), caption)


def importance_chart(fitted: Fitted) -> Iterator[Chart]:
    if ranked := contents.ranked_importances(fitted):
        shown, rest = ranked[:_MOST_BARS], len(ranked) - _MOST_BARS
        caption = "Each column's share of the model's power. It does not show cause."
        if rest > 0:
            caption += f" {phrases.counted(rest, 'lesser column')} not shown."
        image = _image(partial(_bars, shown), {}, (5.2, 0.5 + 0.22 * max(len(shown), 4)))
        yield Chart("Importance", image, caption)


def regions_chart(fitted: Fitted) -> Iterator[Chart]:
    if regions := decision_regions(fitted):
        caption = "The answer for each pair of values, paler where it is less sure."
        if len(fitted.features) > 2:
            caption += " Other columns are held at their median or commonest value."
        legend = {code: fitted.spec.classes[code] for code in np.unique(regions.decided).tolist()}
        image = _image(partial(_regions, regions), legend, (5.2, 3.0))
        yield Chart("Decision regions", image, caption)


def density_charts(fitted: Fitted) -> Iterator[Chart]:
    card, shares = contents.view_of(fitted, Scorecard), fitted.classifier.importances()
    bells = [term for term in (card.terms if card else ()) if isinstance(term, Bell)]
    legend = dict(enumerate(fitted.spec.classes))
    for bell in sorted(bells, key=lambda term: -shares.get(term.column, 0))[:_MOST_DENSITIES]:
        draw = partial(_densities, bell, fitted.classifier.spec[bell.column])
        yield Chart(_label(bell.column), _image(draw, legend, (3.5, 2.1)))


def _image(
    draw: Callable[[Axes], None], legend: dict[int, str], size: tuple[float, float] = (3.5, 3.0)
) -> str:
    names = [_label(phrases.quoted(name)) for name in legend.values()][:_LONGEST_LEGEND]
    across = max(1, int(size[0] / (0.3 + 0.062 * max(map(len, names), default=0))))
    height = size[1] + 0.17 * ceil(len(names) / across)
    with _DRAWING, rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure, drawn = Figure((size[0], height), layout="constrained"), io.BytesIO()
        draw(figure.subplots())
        if names:
            keys = [Patch(color=colour(code)) for code in legend][: len(names)]
            figure.legend(keys, names, loc="outside lower center", ncols=across)
        figure.savefig(drawn, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + b64encode(drawn.getvalue()).decode()


def _label(text: str) -> str:
    return phrases.shortened(phrases.plain(text), _LONGEST_LABEL)


def _unit_square(axes: Axes, across: str, up: str, diagonal: bool) -> None:
    if diagonal:
        axes.plot([0, 1], [0, 1], color=RULE, linestyle="--", linewidth=1, zorder=0)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel=across, ylabel=up)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))


def _hardest_classes(evaluation: Evaluation) -> dict[int, str]:
    """Of those with curves, as many as can be told apart in one chart."""
    drawn = {curve.label for curve in evaluation.curves}
    ranked = sorted(
        (each.average_precision or 0, code, each.label)
        for code, each in enumerate(evaluation.per_class)
        if each.label in drawn
    )
    return dict(sorted((code, label) for _, code, label in ranked[:_MOST_CURVES]))


def _styled_curves(evaluation: Evaluation) -> Iterator[tuple[Curve, dict[str, Any]]]:
    inks = {label: colour(code) for code, label in _hardest_classes(evaluation).items()}
    for curve in evaluation.curves:
        faint = {"color": RULE, "linewidth": 0.8, "zorder": 1}
        yield curve, {"color": inks[curve.label]} if curve.label in inks else faint


def _recall_label(evaluation: Evaluation) -> str:
    only, *others = evaluation.curves
    return "recall" if others else f"recall of {_label(phrases.quoted(only.label))}"


def _roc(evaluation: Evaluation, axes: Axes) -> None:
    _unit_square(axes, "false positive rate", _recall_label(evaluation), diagonal=True)
    for curve, style in _styled_curves(evaluation):
        axes.plot([0, *curve.false_positive_rate], [0, *curve.recall], **style)


def _precision(evaluation: Evaluation, axes: Axes) -> None:
    _unit_square(axes, _recall_label(evaluation), "precision", diagonal=False)
    for curve, style in _styled_curves(evaluation):
        # Steps, since a straight line between two thresholds promises more than can be had.
        axes.step(
            [0, *curve.recall], [*curve.precision[:1], *curve.precision], where="pre", **style
        )


def _calibration(evaluation: Evaluation, axes: Axes) -> None:
    positive = evaluation.positive
    subject = "the likeliest class" if positive is None else _label(phrases.quoted(positive))
    _unit_square(axes, f"stated probability of {subject}", "how often it came true", diagonal=True)
    ink = INK if positive is None else colour(evaluation.classes.index(positive))
    rows, stated, observed = np.array(
        [(each.rows, each.predicted, each.observed) for each in evaluation.calibration]
    ).T
    axes.plot(stated, observed, color=ink, linewidth=1)
    axes.scatter(stated, observed, s=8 + 90 * rows / rows.max(), color=ink, clip_on=False)


def _bars(shares: Sequence[tuple[str, float]], axes: Axes) -> None:
    bars = axes.barh(range(len(shares)), [share for _, share in shares], 0.68, color=MUTED)
    axes.bar_label(bars, [phrases.percent(share) for _, share in shares], padding=3, color=INK)
    axes.set_yticks(range(len(shares)), [_label(name) for name, _ in shares], color=INK)
    axes.set(
        xticks=[], xlim=(0, 1.15 * (shares[0][1] or 1)), ylim=(max(len(shares), 4) - 0.5, -0.5)
    )
    axes.spines["bottom"].set_visible(False)
    axes.tick_params(length=0)


def _densities(bell: Bell, column: Column, axes: Axes) -> None:
    spread = np.linspace(-3.5, 3.5, 61)
    for code, (mean, deviation) in enumerate(zip(bell.means, bell.deviations, strict=True)):
        heights = np.exp(-(spread**2) / 2) / (deviation * sqrt(tau))
        axes.plot(mean + deviation * spread, heights, color=colour(code))
        axes.fill_between(mean + deviation * spread, heights, color=colour(code), alpha=0.08)
    # One class with a constant value would otherwise flatten all the others.
    narrowest = max(bell.deviations.min(), bell.deviations.max() / 12)
    axes.set(yticks=[], ylim=(0, 1.05 / (narrowest * sqrt(tau))))
    axes.spines["left"].set_visible(False)
    _number_ticks(axes.xaxis, column)


def _regions(regions: Regions, axes: Axes) -> None:
    inks = np.array([to_rgb(colour(code)) for code in range(regions.decided.max() + 1)])
    strength = (0.12 + 0.73 * regions.sureness**2)[..., None]
    sides = list(zip((axes.xaxis, axes.yaxis), regions.columns, regions.steps, strict=True))
    (left, right), (bottom, top) = (_region_axis(*side) for side in sides)
    picture = 1 - strength * (1 - inks[regions.decided])
    extent = (left, right, bottom, top)
    axes.imshow(picture, origin="lower", aspect="auto", interpolation="nearest", extent=extent)
    ticks = [label.get_text() for label in axes.get_xticklabels()]
    if regions.columns[0].coded and max(map(len, ticks)) * len(ticks) > _LETTERS_ACROSS:
        axes.tick_params("x", labelrotation=30, labelrotation_mode="xtick")


def _region_axis(axis: Axis, column: Column, steps: Array) -> tuple[float, float]:
    axis.set_label_text(_label(column.name))
    if not column.coded:
        _number_ticks(axis, column)
        return steps[0], steps[-1]
    axis.set_ticks(range(len(steps)), [_label(phrases.quoted(column.texts[at])) for at in steps])
    return -0.5, len(steps) - 0.5


def _number_ticks(axis: Axis, column: Column) -> None:
    wordy = column.dtype.is_temporal() or column.origin
    axis.set_major_locator(MaxNLocator(2 if wordy else 5, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda number, _: profile.number_text(column, number)))
