import re
import shutil
from base64 import b64decode
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

from pilah.evaluation import evaluate
from pilah.notices import collecting
from pilah.report.artifacts import evaluation_markdown, model_markdown
from pilah.report.notebook import model_html
from pilah.report.page import Report, report_html
from pilah.report.regions import decision_regions
from tests.report.cases import HOSTILE, deep_model, hostile_table, model, scorable
from tests.support import mixed_table, rows_of


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text, self.depth, self.deepest = set(), [], "", 0, 0
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]
        self.depth += tag == "details"
        self.deepest = max(self.deepest, self.depth)

    def handle_endtag(self, tag):
        self.depth -= tag == "details"

    def handle_data(self, data):
        self.text += data

    def chart_text(self):
        images = [link.partition("base64,")[2] for link in self.links if "base64," in link]
        return "".join(t for i in images for t in ElementTree.fromstring(b64decode(i)).itertext())


def page_of(name, **more):
    data, fitted = scorable(name)
    with collecting():
        evaluation = evaluate(fitted, rows_of(data))
    return report_html(Report("churn@1", "train", "done", fitted, evaluation, **more))


@pytest.mark.parametrize("name", ["hostile tree", "hostile scorecard"])
def test_names_and_values_stay_text_and_nothing_is_fetched(name):
    page = Page(page_of(name, warnings=[HOSTILE[0]]))
    assert "script" not in page.tags
    assert HOSTILE[0] in page.text
    assert all(link.startswith(("#", "data:")) for link in page.links)
    assert HOSTILE[2] in page.chart_text()


def test_the_summary_states_the_results_in_plain_words():
    data = {"x": [0] * 10 + [1] * 10, "y": ["no"] * 12 + ["yes"] * 8}
    fitted = model(data, "hunt")
    page = Page(report_html(Report("m", "", "done", fitted, evaluate(fitted, rows_of(data)))))
    assert "Tested on 20 rows, it was right on 90%" in page.text
    assert "commonest answer would be right on 60%" in page.text
    assert (
        "100% of the rows that were really “yes”, and when it said “yes” it was right 80%"
        in page.text
    )


def test_a_scorecard_has_densities_with_dates_as_dates():
    page = Page(report_html(Report("m", "", "done", scorable("typed scorecard")[1])))
    assert "density" in page.text
    assert re.search(r"19(69|70)-\d\d-\d\d", page.chart_text())


def test_the_regions_are_the_decisions_of_the_model():
    a, b, noise = np.random.default_rng(0).uniform(0, 10, (3, 600))
    fitted = model({"noise": noise, "a": a, "b": b, "y": (a > 4) & (b > 7)}, "cart")
    regions = decision_regions(fitted)
    names = [column.name for column in regions.columns]
    grid = dict(zip(names, np.meshgrid(*regions.steps), strict=True))
    assert (regions.decided == (grid["a"] > 4) & (grid["b"] > 7)).mean() > 0.98


def test_a_deep_tree_folds_within_what_a_browser_can_nest():
    page = Page(model_html(deep_model()))
    assert 10 < page.deepest < 100
    assert page.depth == 0


@pytest.mark.parametrize("kind", ["c45", "rules", "naive_bayes", "bayes_net", "lda"])
def test_every_kind_shows_itself_in_a_notebook(kind):
    page = Page(model_html(model(hostile_table(), kind)))
    assert f"{kind} model of y" in page.text
    assert HOSTILE[0] in page.text
    assert "script" not in page.tags


def test_artifacts_carry_the_tree_and_the_charts():
    data = mixed_table()
    fitted = model(data, "cart")
    shown = model_markdown(fitted)
    assert "```mermaid\nflowchart LR" in shown
    assert "![Decision regions](data:image/" in shown
    assert evaluation_markdown(evaluate(fitted, rows_of(data))).count("](data:image/") == 3


@pytest.mark.browser
def test_in_a_browser_the_charts_load_and_the_tree_unfolds(tmp_path):
    from playwright.sync_api import sync_playwright

    (tmp_path / "report.html").write_text(page_of("binary tree"), "utf-8")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        page, requests = browser.new_page(viewport={"width": 420, "height": 800}), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "report.html").as_uri())
        assert page.evaluate("[...document.images].map(i => i.naturalWidth > 0)") == [True] * 5
        assert page.evaluate("document.documentElement.scrollWidth") <= 420
        before = page.locator(".tree .test:visible").count()
        page.locator(".tree details:not([open]) > summary:visible").first.click()
        assert page.locator(".tree .test:visible").count() == before + 2
        assert [url for url in requests if not url.startswith("data:")] == [page.url]
        browser.close()
