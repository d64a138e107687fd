"""The Airflow UI in headless Chromium, as a person on call uses it."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.faults.waiting import PATIENCE, until
from tests.faults.witness import gold, reading_gold, results, revenue
from tests.rows import cancel
from tests.scheduler.site import ago, sale, traffic

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")]


@pytest.fixture
def page(site):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page = browser.new_page(base_url=site.ui.url, viewport={"width": 1700, "height": 900})
        page.route(lambda url: not url.startswith(site.ui.url), lambda route: route.abort())
        page.set_default_timeout(200 * PATIENCE)
        expect.set_options(timeout=200 * PATIENCE)
        page.goto("/")
        page.locator("input[name=username]").fill("admin")
        page.locator("input[name=password]").fill(site.ui.password())
        page.get_by_role("button", name="Sign in").click()
        expect(page.get_by_test_id("nav-dags-link")).to_be_visible()
        yield page
        browser.close()


def test_a_held_date_is_a_red_gate_with_its_rows_and_a_backfill_from_the_form_turns_it_green(
    site, backfill, page, tmp_path
):
    full, other, corrected = ago(42), ago(41), ago(40)
    site.lake.insert(*traffic(full, seats=1))
    site.lake.run(full)
    site.lake.insert(*traffic(other), sale("one too many", full, 55, arrived=other))
    site.lake.insert(*(sale(f"free-{number}", other, 0) for number in range(20)))
    seen_first = gold(site.lake)

    with reading_gold(site.lake) as seen:
        said = backfill("--from", other, "--to", other, code=3).stderr
    offender = f'"flight_id":"F{full}","sold":2,"capacity":1'
    assert "offvia_backfill.gates.no_overbooking failed: no_overbooking holds 1 date" in said
    assert offender in said
    assert "Warning from quarantine_rate" in said
    assert seen == [seen_first, gold(site.lake)]
    assert (revenue(site.lake)[full], revenue(site.lake)[other]) == (100, 100)

    page.goto(re.search(r"Log: (\S+)", said)[1])
    expect(page.get_by_test_id("header-card").get_by_test_id("state-badge")).to_have_text("Failed")
    expect(page.get_by_text(offender).first).to_be_visible()
    page.get_by_role("button", name="Show Graph").click()
    expect(page.get_by_test_id("rf__node-gates.no_overbooking")).to_contain_text("Failed", ignore_case=True)
    expect(page.get_by_test_id("rf__node-gates.silver_keys")).to_contain_text("Success", ignore_case=True)
    page.screenshot(path=tmp_path / "gates.png")

    site.lake.insert(cancel(f"sold-{full}", f"{corrected} 09:00"))
    runs_before = len(site.runs("backfill"))
    page.goto("/dags/offvia_backfill")
    page.get_by_test_id("trigger-dag-button").click()
    for field in ("first_date", "last_date"):
        page.locator(f"#element_{field}").fill(str(corrected))
    page.get_by_role("dialog").get_by_role("button", name="Trigger", exact=True).click()
    page.wait_for_url("**/runs/manual*")
    (run,) = until(lambda: site.runs("backfill")[runs_before:], "the form's run")
    assert site.ending(run["path"]) == "success"
    expect(page.get_by_test_id("header-card").get_by_test_id("state-badge")).to_have_text("Success")
    assert revenue(site.lake)[full] == 55
    assert results(site.lake) == site.rebuilt()
