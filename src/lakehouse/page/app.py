"""The page's routes. A plugin's app is open to everyone, so each route but the static files asks for a Visit."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cached_property, lru_cache, partial
from hashlib import sha256
from pathlib import Path
from time import monotonic
from typing import Annotated, Any

from airflow.api_fastapi.core_api.security import GetUserDep
from fastapi import Depends, FastAPI, Form, HTTPException, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse, Response
from fastapi.staticfiles import StaticFiles
from google.api_core.exceptions import Forbidden, GoogleAPIError, NotFound
from google.auth.exceptions import GoogleAuthError
from requests import RequestException
from starlette.exceptions import HTTPException as AnyHttpException

from lakehouse.errors import InputError, LakehouseError
from lakehouse.operate import quarantine, queries, status, waivers
from lakehouse.operate.choice import Choice
from lakehouse.operate.offenders import leads, rows_behind
from lakehouse.operate.reasons import meanings
from lakehouse.operate.sections import Page
from lakehouse.operate.trace import trace, traceable
from lakehouse.operate.why import why
from lakehouse.operate.wording import command
from lakehouse.page import PREFIX, airflow_path, host, runs, tables
from lakehouse.page.catalogue import catalogue
from lakehouse.page.checks import checks
from lakehouse.page.html import render_html
from lakehouse.page.overview import overview
from lakehouse.page.sources import sources
from lakehouse.pipeline import Window, parse_date
from lakehouse.project import Project
from lakehouse.provision.setup import upgrade
from lakehouse.warehouse import Warehouse

PROJECT_KEPT_SECONDS = 60
MOST_PUBLICATIONS = 500
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; form-action 'self'; "
    "frame-ancestors 'self'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
PageNumber = Annotated[int, Query(ge=1, le=10**9)]
log = logging.getLogger(__name__)


@dataclass
class Visit:
    """A request from someone who may see the page."""

    project: Project
    user: Any

    @cached_property
    def warehouse(self) -> Warehouse:
        return host.connect(self.project)

    def show(self, template: str, **context: Any) -> Response:
        project = self.project
        keys = [" ".join(entity.key) for entity in traceable(project).values()]
        shared: dict[str, Any] = {"project": project, "keys": list(dict.fromkeys(keys))}
        shared["command"] = partial(command, project.environment_name)
        shared |= {"may_trigger": partial(host.may_trigger, project, self.user), "runs": runs.last_runs(project)}
        shared["failed_logs"] = lambda: runs.logs_of(self.warehouse.run(queries.plain(project, "open_failures")))
        shared |= {"path_of": runs.path_of, "leads": partial(leads, project), "template": template}
        return _html(template, shared | context)

    def require_trigger(self, request: Request, name: str, what: str) -> None:
        # The login is a cookie, which a browser would also send with another site's form.
        if request.headers.get("sec-fetch-site", "same-origin") != "same-origin":
            raise HTTPException(403, f"{what} must be sent from this page.")
        if not host.may_trigger(self.project, self.user, name):
            raise HTTPException(403, f"{what} needs permission to trigger {self.project.names.dag_id(name)}.")


@lru_cache(maxsize=1)
def _project(plugin_file: str, _period: float) -> Project:
    return Project.of_file(plugin_file)


def _visit(request: Request, user: GetUserDep) -> Visit:
    project = _project(request.app.state.plugin_file, monotonic() // PROJECT_KEPT_SECONDS)
    if not host.may_read(project, user):
        raise HTTPException(403, "This page needs permission to read the bronze, silver and gold DAGs.")
    request.state.project = project
    return Visit(project, user)


Visitor = Annotated[Visit, Depends(_visit)]


def create_app(plugin_file: str) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.plugin_file = plugin_file
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    app.get("/")(_overview)
    app.get("/date")(_date)
    app.get("/trace")(_trace)
    app.get("/quarantine")(_quarantine)
    app.get("/rows")(_rows)
    app.get("/tables")(_tables)
    app.get("/checks")(_checks)
    app.get("/sources")(_sources)
    app.get("/catalogue")(_catalogue)
    app.post("/waive")(_waive)
    app.post("/backfill")(_backfill)
    of_the_warehouse = (GoogleAPIError, GoogleAuthError, RequestException)
    for kind in (AnyHttpException, RequestValidationError, LakehouseError, *of_the_warehouse, Exception):
        app.exception_handler(kind)(_failure)
    return app


def _overview(visit: Visitor, month: str = "", page: PageNumber = 1) -> Response:
    shown = overview(visit.warehouse, _month(month), page)
    shown["backfill"] = runs.going(visit.project.names.dag_id("backfill"))
    return visit.show("overview.html", page=page, query={"month": month}, **shown)


def _month(text: str) -> date | None:
    return parse_date(f"{text}-01", "The month") if text else None


def _date(visit: Visitor, day: str, cause: str = "", page: PageNumber = 1) -> Response:
    asked, warehouse = parse_date(day, "The date"), visit.warehouse
    state, *sections = why(warehouse, asked, Page(page), cause, summary=Page(size=MOST_PUBLICATIONS))
    findings = status.findings(warehouse, Page(size=waivers.EVERY_CHECK), asked)
    shown = {"state": state.rows[0], "sections": sections, "findings": findings, "stops": status.stops(warehouse)}
    return visit.show("date.html", page=page, query={"day": day, "cause": cause}, **shown)


def _rows(request: Request, visit: Visitor, day: str, page: PageNumber = 1) -> Response:
    """Each other parameter is `is.` and a column's name."""
    asked, query = parse_date(day, "The date"), dict(request.query_params)
    values = {name.removeprefix("is."): text for name, text in query.items() if name.startswith("is.")}
    sections = rows_behind(visit.warehouse, asked, values, Page(page, 50))
    shown = {"day": asked, "values": leads(visit.project, values), "sections": sections}
    return visit.show("rows.html", page=page, query=query, **shown)


def _checks(visit: Visitor, month: str = "") -> Response:
    return visit.show("checks.html", **checks(visit.warehouse, _month(month)))


def _tables(visit: Visitor, table: str = "", month: str = "", number: str = "", page: PageNumber = 1) -> Response:
    shown = tables.table(visit.warehouse, table, _month(month), number, page)
    return visit.show("tables.html", page=page, query={"table": table, "month": month, "number": number}, **shown)


def _sources(visit: Visitor, month: str = "") -> Response:
    return visit.show("sources.html", **sources(visit.warehouse, _month(month)))


def _catalogue(visit: Visitor, words: str = "", table: str = "", column: str = "") -> Response:
    try:
        statuses = tables.statuses(visit.warehouse)
    except (NotFound, Forbidden):  # The catalogue is of use before the first run too.
        statuses = {}
    shown = catalogue(visit.project, words, table, column)
    return visit.show("catalogue.html", words=words, chosen=table, column=column, statuses=statuses, **shown)


def _trace(visit: Visitor, key: str, page: PageNumber = 1) -> Response:
    """A key of several columns is typed with spaces between them, and a key of one may hold spaces."""
    lengths = {len(entity.key) for entity in traceable(visit.project).values()}
    readings = [parts for parts in ([key], key.split()) if len(parts) in lengths] or [[key]]
    show: Callable[..., Response] = partial(visit.show, "trace.html", key=key, page=page, query={"key": key})
    for parts in readings:
        try:
            return show(sections=trace(visit.warehouse, parts, Page(page, 50)))
        except InputError as error:
            problem = str(error)
    return show(sections=[], problem=problem, code=404)


def _quarantine(visit: Visitor, rule: str = "", source: str = "", page: PageNumber = 1) -> Response:
    records = quarantine.records(visit.warehouse, Choice("OPEN", source, rule), Page(page, 50))
    counts = quarantine.by_reason(visit.warehouse)
    explained = {row["rule"]: meanings(visit.project, row["rule"]) for row in counts.rows}
    shown = {"records": records, "counts": counts, "meanings": explained}
    return visit.show("quarantine.html", page=page, query={"rule": rule, "source": source}, **shown)


def _waive(
    request: Request,
    visit: Visitor,
    check: Annotated[str, Form()],
    day: Annotated[str, Form()],
    seen: Annotated[str, Form()],
    reason: Annotated[str, Form()] = "",
) -> Response:
    visit.require_trigger(request, "gold", "A waiver")
    asked, person = parse_date(day, "The date"), visit.user.get_name()
    upgrade(visit.warehouse)
    if not waivers.waive(visit.warehouse, check, asked, person, reason, seen)["still_failing"]:
        waiver = sha256(f"{check} {seen}".encode()).hexdigest()[:8]
        runs.start_once(visit.project.names.dag_id("gold"), f"waiver__{asked}_{waiver}", person)
    return RedirectResponse(f"{airflow_path()}{PREFIX}/date?day={asked}", 303)


def _backfill(
    request: Request, visit: Visitor, first: Annotated[str, Form()], last: Annotated[str, Form()]
) -> Response:
    visit.require_trigger(request, "backfill", "A backfill")
    days = parse_date(first, "The first date"), parse_date(last, "The last date")
    Window.of_days(*days)  # It refuses a reversed range.
    dates = dict(zip(("first_date", "last_date"), map(str, days), strict=True))
    dag_id, run_id = (
        visit.project.names.dag_id("backfill"),
        f"gap__{days[0]}_{days[1]}_at_{datetime.now(UTC):%Y-%m-%dT%H:%M}",
    )
    if not runs.going(dag_id):
        runs.start_once(dag_id, run_id, visit.user.get_name(), dates)
    return RedirectResponse(f"{airflow_path()}{PREFIX}/", 303)


def _failure(request: Request, error: Exception) -> Response:
    match error:
        case AnyHttpException(status_code=401):
            code, title, text = 401, "Log in first", "This page is for those who are logged in to Airflow."
        case AnyHttpException():
            code, text = error.status_code, error.detail
            title = "Not allowed" if code == 403 else "No such page"
        case RequestValidationError():
            code, title, text = 400, "That did not work", f'"{error.errors()[0]["loc"][-1]}" is missing or not valid.'
        case LakehouseError():
            code, title, text = 400, "That did not work", str(error)
        # BigQuery may not say whether a table is missing or closed to the reader, but Airflow knows what has run.
        case NotFound() | Forbidden() if runs.has_succeeded(project := request.state.project):
            code, title = 503, "The pipeline's tables cannot be read"
            text = (
                f"Let the connection {project.names.connection} run jobs and read them. "
                "If one has been dropped, the next bronze run creates it."
            )
        case NotFound() | Forbidden():
            code, title = 200, "Nothing has run yet"
            text = "Unpause the bronze, silver and gold DAGs. To try it with made-up rows, run `lakehouse demo`."
        case _:
            # BigQuery's own words can repeat a value, so they stay off the page.
            log.error("The Lakehouse page failed with %s", type(error).__name__)
            code, title = 503, "The warehouse could not be read"
            text = f"The cause was {type(error).__name__}. Reload this page. `lakehouse status` tells more."
    return _html("failure.html", {"code": code, "title": title, "text": text})


def _html(template: str, context: dict[str, Any]) -> Response:
    base = airflow_path()
    context = {"airflow": base, "home": base + PREFIX, "code": 200, **context}
    return HTMLResponse(render_html(template, context), context["code"], HEADERS)
