import html

import pytest
from markdown_it import MarkdownIt

from pilah.models.views import Exhibit
from pilah.report.exhibits import as_markdown, as_text, cell_text
from pilah.report.phrases import plain
from tests.report.cases import HOSTILE


def test_text_lines_up_words_on_the_left_and_figures_on_the_right():
    exhibit = Exhibit(
        "Sales", ("city", "rows", "share"), (("東京", 1200, "5%"), ("Bo", None, "95%"))
    )
    assert as_text([exhibit]).splitlines() == [
        "Sales",
        "city   rows  share",
        "────  ─────  ─────",
        "東京  1,200     5%",
        "Bo        –    95%",
    ]


def test_a_small_number_is_not_shown_as_zero():
    assert [cell_text(x) for x in (0.0, 3e-9, 0.25, 12345.0)] == [
        "0.0000",
        "3e-09",
        "0.2500",
        "12,345",
    ]


@pytest.mark.parametrize("text", [*HOSTILE, "_a_ ~~b~~ &amp; ![x](y)", "a\\|b", "`a\\"])
def test_text_stays_text_in_markdown(text):
    markdown = as_markdown([Exhibit("t", ("a", "b"), ((text, "end"),))])
    page = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown)
    cells = [line.partition(">")[2][:-5] for line in page.splitlines() if line.startswith("<td")]
    assert [html.unescape(cell) for cell in cells] == [plain(text), "end"]
    assert "<" not in cells[0]
