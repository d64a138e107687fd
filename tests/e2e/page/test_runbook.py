"""docs/runbook.md from top to bottom: the demo, the commands, and the page in a browser on a real Airflow."""

import csv
import json
import shutil
import time
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import partial

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from lakehouse.local import services, supervisor
from lakehouse.local.ui import find_ui
from tests.support.lake import Lake, edit
from tests.support.rows import booking

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
MARKUP = "<img src=x onerror=alert(1)><b>BK</b>"
HELD = "2026-10-26"


@pytest.fixture(scope="module")
def site(new_project, tmp_path_factory, lakehouse):
    """A home of its own, so that its Airflow can be stopped. Nothing is scheduled, since the project starts later."""
    root, home = new_project(), services.Home(tmp_path_factory.mktemp("runbook"))
    edit(root / "include/lakehouse.yaml", "2026-10-10", str(datetime.now(UTC).date() + timedelta(days=9)))
    try:
        lake = Lake(root, home).set_up()
        lake.insert(booking(MARKUP, "26 09:00", fare=-1))
        lake.command = partial(lakehouse, root, LAKEHOUSE_HOME=str(home.path))
        assert lake.command("demo", "--incident").stdout == f"1 date held: {HELD}\n"
        yield lake
    finally:
        supervisor.stop_all(home)


def test_the_commands(site, tmp_path):
    def ask(*arguments, code=0):
        return json.loads(site.command(*arguments, "--format", "json", code=code).stdout)

    def section(rows, name, *columns):
        return [tuple(row[column] for column in columns) for row in rows if row["section"] == name]

    status = ask("status", code=3)
    overbooked = [{"flight_id": "OF-302-1026", "sold": 400, "capacity": 180}]
    assert section(status, "findings", "business_date", "examples")[0] == (HELD, overbooked)
    assert section(status, "quarantine", "rule", "records") == [("NEGATIVE_OR_ZERO_FARE", 41), ("MALFORMED_PAYLOAD", 3)]
    assert max(section(status, "accounting", "duplicates", "arrival_date"))[1] == "2026-10-24"
    assert [jobs > 0 for (jobs,) in section(status, "costs", "jobs")] == [True] * 6

    causes = section(ask("why", "2026-10-24"), "causes", "publication", "cause")
    assert {cause for number, cause in causes if number == 2} == {
        "cancellation",
        "exchange rate",
        "fare change",
        "moved out",
    }
    traced = site.command("trace", "BK-1024-202-3").stdout
    assert ("winner" in traced, "duplicate" in traced, "CUST-" in traced) == (True, True, False)

    file = tmp_path / "fixes.csv"
    site.command("quarantine", "export", file, "--rule", "NEGATIVE_OR_ZERO_FARE")
    assert "exists" in site.command("quarantine", "export", file, code=2).stderr
    rows = list(csv.reader(file.read_text("utf-8-sig").splitlines()))
    with file.open("w", newline="") as opened:
        csv.writer(opened).writerows(
            [cell if MARKUP in row else cell.removeprefix("-") for cell in row] for row in rows
        )
    revenue = "SELECT SUM(total_gross_revenue) FROM {gold}.fact_daily_flight_revenue WHERE flight_date = '2026-10-27'"
    [(before,)] = site.tuples(revenue)
    assert [row["outcome"] for row in ask("quarantine", "replay", file, code=3)].count("fixed") == 40
    assert site.tuples(revenue) == [(before + Decimal(sum(range(481, 521))),)]
    assert ask("quarantine", "dismiss", "--rule", "MALFORMED_PAYLOAD", "--reason", "sent again") == [{"dismissed": 3}]
    assert "cannot be waived" in site.command("waive", "silver_keys", HELD, "--reason", "no", code=2).stderr


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")
def test_the_page(site):
    site.command("up")
    ui = find_ui(site.home)
    api = httpx.Client(base_url=ui.url, trust_env=False, timeout=120)
    admin, viewer = ({"Authorization": f"Bearer {ui.token(user)}"} for user in ("admin", "viewer"))
    [(seen,)] = site.tuples("SELECT DISTINCT fingerprint FROM {ops}.verdicts WHERE policy = 'hold' AND offenders > 0")
    form = {"check": "no_overbooking", "day": HELD, "seen": seen, "reason": "a test"}

    for path in (
        "",
        f"date?day={HELD}",
        "trace?key=BK-GROUP-1",
        "quarantine",
        "checks",
        "tables",
        "sources",
        "catalogue",
        "rows",
    ):
        assert api.get(f"/lakehouse/{path}").status_code == 401
    for headers, code in [({}, 401), (viewer, 403), (admin | {"Sec-Fetch-Site": "cross-site"}, 403)]:
        assert api.post("/lakehouse/waive", data=form, headers=headers).status_code == code
        assert api.post("/lakehouse/backfill", data={"first": HELD, "last": HELD}, headers=headers).status_code == code
    assert site.sql("SELECT * FROM {ops}.waivers") == []
    for path, code, words in [
        ("date?day=2026-02-30", 400, "not a date that exists"),
        ("trace?key=nobody", 404, "No delivery"),
        ("?page=0", 400, "not valid"),
        ("?month=2020-01", 200, "No rows arrived in this month"),
        ("", 200, "behind the clock"),
        ("sources", 200, "Hours since the last row"),
        ("checks", 200, f"{HELD} failed, 1 row"),
        ("checks", 200, "2026-10-30 failed"),
        ("tables", 200, "is held on 1 date: no_overbooking"),
        ("tables?table=route_revenue_trend", 200, "is partial"),
        ("tables?table=nothing", 400, "no gold table"),
        (
            "catalogue?table=gold.fact_daily_flight_revenue&column=total_gross_revenue",
            200,
            "bronze.raw_flight_bookings.",
        ),
        ("catalogue?words=who+booked", 200, "customer_id"),
        (f"rows?day={HELD}&is.customer_id=C-7", 400, "No dated table of silver has such a key"),
    ]:
        answer = api.get(f"/lakehouse/{path}", headers=viewer)
        assert (answer.status_code, words in answer.text) == (code, True), path
    api.patch("/api/v2/dags/offvia_gold", json={"is_paused": False}, headers=admin).raise_for_status()

    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        requested = []

        def visit(user, scheme):
            page = browser.new_context(color_scheme=scheme).new_page()
            page.set_default_timeout(120_000)
            page.on("request", lambda r: requested.append(r.url) if r.frame.parent_frame else None)
            page.goto(ui.url)
            page.locator("input[name=username]").fill(user)
            page.locator("input[name=password]").fill(ui.password(user))
            page.locator("button[type=submit]").click()
            page.get_by_label("Lakehouse").click()
            return page, page.frame_locator("iframe")

        page, shown = visit("viewer", "dark")
        expect(shown.locator("#findings")).to_contain_text("A waiver needs permission")
        expect(shown.get_by_role("button", name="Waive")).to_have_count(0)
        expect(shown.locator("body")).to_have_css("background-color", "rgb(11, 18, 32)")
        expect(shown.locator(".calendar .held")).to_have_text("26")
        shown.get_by_role("link", name="Its rows").click()
        expect(shown.locator("#bookings")).to_contain_text("BK-GROUP-")
        page.reload()
        expect(shown.locator(".banner strong")).to_have_text("flight_id=OF-302-1026")
        shown.get_by_role("link", name="Overview").click()
        shown.get_by_role("link", name="NEGATIVE_OR_ZERO_FARE").click()
        expect(shown.locator("#reasons")).to_contain_text("The fare is absent, zero or negative")
        expect(shown.locator("#records")).to_contain_text(MARKUP)
        assert "C-7" not in shown.locator("html").inner_html()
        shown.get_by_label("Key to trace").fill(MARKUP)
        shown.get_by_role("button", name="Trace").click()
        expect(shown.locator("#deliveries")).to_contain_text("quarantined")
        expect(shown.locator(".banner strong")).to_have_text(MARKUP)
        expect(shown.locator("img, b")).to_have_count(0)

        page, shown = visit("admin", "light")
        expect(shown.locator("body")).to_have_css("background-color", "rgb(246, 247, 249)")
        shown.get_by_label("Reason").fill(MARKUP)
        shown.get_by_role("button", name="Waive and publish").click()
        expect(shown.locator(".waiver")).to_have_text(f"Waived by admin: {MARKUP}")
        assert api.post("/lakehouse/waive", data=form, headers=admin).status_code in (303, 400)
        [run] = api.get("/api/v2/dags/offvia_gold/dagRuns", headers=admin).json()["dag_runs"]
        deadline = time.monotonic() + 600
        while site.status()[HELD][0] != "CURRENT" and time.monotonic() < deadline:
            time.sleep(3)
        shown.get_by_role("link", name="Lakehouse").click()
        expect(shown.locator(".banner")).to_contain_text("Nothing is held")
        shown.locator(".calendar .waived").click()
        expect(shown.locator("#waivers")).to_contain_text(MARKUP)
        page.set_viewport_size({"width": 420, "height": 800})
        amount = shown.locator("#publications td[data-name=change]").first.bounding_box()
        assert amount["x"] + amount["width"] <= 420
        shown.locator("#publications").get_by_role("link", name="waiver__").click()
        page.wait_for_url(f"**/dags/offvia_gold/runs/{run['dag_run_id']}")
        browser.close()

    def log_of(task):
        path = f"/api/v2/dags/offvia_gold/dagRuns/{run['dag_run_id']}/taskInstances/{task}/logs/1"
        return "\n".join(line["event"] for line in api.get(path, headers=admin).json()["content"])

    assert "WAIVED by admin at " in log_of("gates.no_overbooking")
    assert f"1 date published: {HELD}." in log_of("publish")
    assert "BEGIN TRANSACTION" not in log_of("publish")

    assert requested
    assert all(url.startswith(f"{ui.url}/lakehouse/") for url in requested)
    sold = "SELECT total_passengers_booked FROM {gold}.fct_flight_performance WHERE flight_id = 'OF-302-1026'"
    assert site.tuples(sold) == [(400,)]

    site.reset()
    assert "Nothing has run yet" in api.get("/lakehouse/", headers=viewer).text
    site.sql("DROP TABLE {ops}.dates")
    denied = api.get("/lakehouse/", headers=viewer)
    assert (denied.status_code, "tables cannot be read" in denied.text) == (503, True)
