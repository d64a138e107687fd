"""A new user's first minutes: an empty home, `lakehouse up`, and then only a browser."""

import re
import shutil
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from lakehouse.local.ui import find_ui
from tests.support.blank import SALES, write_blank
from tests.support.lake import edit
from tests.support.waiting import PATIENCE, until

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = [pytest.mark.long, pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")]
TODAY = datetime.now(UTC).date()


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page(viewport={"width": 1500, "height": 900})
        page.route(lambda url: not url.startswith("http://127.0.0.1:"), lambda route: route.abort())
        page.set_default_timeout(200 * PATIENCE)
        expect.set_options(timeout=200 * PATIENCE)
        yield page


def test_unpausing_in_any_order_ends_green_and_the_page_follows_a_gap_and_a_broken_model(
    tmp_path, new_home, lakehouse, page
):
    root, home = write_blank(tmp_path, SALES), new_home()
    settings = root / "include/lakehouse.yaml"
    settings.write_text(re.sub(r"start_date: .*", f"start_date: {TODAY - timedelta(days=1)}", settings.read_text()))
    name = root.name

    def command(*arguments):
        return lakehouse(root, *arguments, LAKEHOUSE_HOME=str(home.path))

    def states(job):
        return [run["state"] for run in api.get(f"{name}_{job}/dagRuns").json()["dag_runs"]]

    def settled(job):
        return until(lambda: (found := set(states(job))) <= {"success", "failed"} and found, f"{job} to end", every=2)

    def open_page():
        page.goto(f"{ui.url}/plugin/lakehouse")

    command("up")
    ui, shown = find_ui(home), page.frame_locator("iframe")
    login = {"Authorization": f"Bearer {ui.token()}", "Connection": "close"}
    api = httpx.Client(base_url=f"{ui.url}/api/v2/dags/", headers=login, trust_env=False, timeout=120)
    page.goto(ui.url)
    page.locator("input[name=username]").fill("admin")
    page.locator("input[name=password]").fill(ui.password())
    page.locator("button[type=submit]").click()
    page.get_by_label("Lakehouse").click()
    expect(shown.locator("main")).to_contain_text("Nothing has run yet")

    for job in ("gold", "silver", "bronze"):
        page.goto(f"{ui.url}/dags/{name}_{job}")
        page.get_by_test_id("header-card").get_by_test_id("toggle-pause").click()
        if job in ("gold", "silver"):  # Its sensor has found no dataset.
            tasks = f"{name}_{job}/dagRuns/~/taskInstances?state=up_for_reschedule"
            until(lambda tasks=tasks: api.get(tasks).json()["total_entries"], f"{job} to wait", every=2)
    page.wait_for_timeout(2000)
    page.goto("about:blank")
    assert [settled(job) for job in ("bronze", "silver", "gold")] == [{"success"}] * 3

    # Bronze alone finishes an earlier day, which leaves a gap.
    early = TODAY - timedelta(days=5)
    row = f"'S', '{early}', 7, '{early}'"
    command("query", f"INSERT {name}_bronze.raw_sales (sale_id, sold_on, amount, loaded_at) VALUES ({row})")
    api.post(f"{name}_bronze/dagRuns", json={"logical_date": None, "conf": {"first_date": str(early)}})
    assert settled("bronze") == {"success"}
    edit(root / "dataform/definitions/daily.sqlx", "SUM(amount)", "SUM(amount / 0)")
    open_page()
    shown.get_by_role("button", name=f"Backfill {early}").dblclick()
    expect(shown.locator("#runs")).to_contain_text(f"{name}_backfill")
    assert (settled("backfill"), len(states("backfill"))) == ({"failed"}, 1)

    page.reload()
    expect(shown.locator(".banner").first).to_contain_text("division by zero in the model daily")
    shown.get_by_role("link", name=f"The log of {name}_backfill.build_and_audit").click()
    page.wait_for_url(f"**/dags/{name}_backfill/runs/gap__*/tasks/build_and_audit")
    page.goto(page.url.replace("build_and_audit", "merge"))
    expect(page.get_by_text("stg_sales: 1 row written and 0 removed.")).to_be_visible()
    page.screenshot(path=tmp_path / "log.png")

    open_page()
    for tab in ("Tables", "Checks", "Sources", "Quarantine", "Catalogue"):
        shown.get_by_role("navigation").get_by_role("link", name=tab, exact=True).click()
        expect(shown.locator("header [aria-current]")).to_have_text(tab)
    expect(shown.locator("#lineage a.gold")).to_contain_text("daily")
    page.context.clear_cookies()
    shown.get_by_role("link", name="Overview").click()
    shown.get_by_role("link", name="Log in").click()
    expect(page.locator("input[name=username]")).to_be_visible()
