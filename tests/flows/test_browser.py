"""The Prefect UI of `pilah serve`, as a user meets it in Chromium."""

import shutil

import pytest

from tests.flows.project import PATIENCE, eventually, serving, start_project

pytestmark = pytest.mark.browser

NO_BACKGROUND_NETWORKING = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture
def page():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium")
    assert chromium, "this test needs chromium on the PATH"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=NO_BACKGROUND_NETWORKING
        )
        page = browser.new_page()
        page.set_default_timeout(PATIENCE * 1000)
        yield page
        browser.close()


def test_log_in_start_a_run_from_the_form_and_see_its_artifact(tmp_path, page):
    start_project(tmp_path)
    with serving(tmp_path) as served:
        server, outside = served.home.served(), []
        page.route(
            lambda url: not url.startswith(server.ui_url),
            lambda route: (outside.append(route.request.url), route.abort()),
        )
        page.goto(server.ui_url)
        page.locator("input[type=password]").fill(server.password)
        page.keyboard.press("Enter")

        page.get_by_role("link", name="Deployments").first.click()
        page.get_by_role("link", name="experiment", exact=True).click()
        page.get_by_role("button", name="Run", exact=True).click()
        page.get_by_text("Custom run").click()
        page.get_by_text("The column that holds the label.").wait_for()
        page.get_by_role("spinbutton", name="Seed").fill("7")
        page.get_by_role("button", name="Submit").click()
        page.get_by_text("scheduled to start now").wait_for()

        ended = {"state": {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED"]}}}
        (run,) = eventually(lambda: served.find("flow_runs", flow_runs=ended))
        assert (run["state_name"], run["parameters"]["job"]["seed"]) == ("Completed", 7)

        page.goto(f"{server.ui_url}/v2/artifacts")
        page.get_by_text("churn-metrics").first.click()
        page.get_by_role("link", name=run["name"]).wait_for()
        page.locator("a[href*='/artifacts/artifact/']").first.click()
        page.get_by_role("cell", name="accuracy", exact=True).wait_for()
    assert outside == []
