"""Models and evaluations as Markdown with their charts, for the Prefect UI."""

from collections.abc import Iterable

from pilah.evaluation import Evaluation
from pilah.models.fitted import Fitted
from pilah.report import charts, contents, metrics
from pilah.report.charts import Chart
from pilah.report.diagram import can_draw, diagram_of
from pilah.report.exhibits import as_markdown, escape_markdown
from pilah.report.mermaid import as_mermaid

_DRAWN_LEAVES, _DRAWN_DEPTH, _MOST_TABLES, _TABLE_ROWS = 16, 4, 12, 40


def model_markdown(fitted: Fitted) -> str:
    parts = [f"## {escape_markdown(contents.headline(fitted))}"]
    parts += [f"Note: {escape_markdown(note)}" for note in contents.notes(fitted)]
    if can_draw(fitted):
        parts.append(
            f"```mermaid\n{as_mermaid(diagram_of(fitted, _DRAWN_LEAVES, _DRAWN_DEPTH))}\n```"
        )
    parts.append(_figures([*charts.importance_chart(fitted), *charts.regions_chart(fitted)]))
    tables = contents.parameters(fitted)[:_MOST_TABLES]
    parts.append(as_markdown(contents.abridged(table, _TABLE_ROWS) for table in tables))
    return "\n\n".join(filter(None, parts))


def evaluation_markdown(evaluation: Evaluation) -> str:
    tables = (contents.abridged(table, _TABLE_ROWS) for table in metrics.exhibits(evaluation))
    return f"{as_markdown(tables)}\n\n{_figures(charts.evaluation_charts(evaluation))}"


def _figures(drawn: Iterable[Chart]) -> str:
    return "\n\n".join(
        f"### {chart.title}\n\n![{chart.title}]({chart.image})\n\n{chart.caption}"
        for chart in drawn
    )
