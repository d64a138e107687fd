"""A project's columns may have the names that the engine's SQL uses for itself."""

import json
import re
from datetime import date

import pytest
import yaml

from lakehouse.develop.catalog import statements_of
from lakehouse.develop.engine_check import analyzer_with_candidates
from lakehouse.operate import key_queries
from lakehouse.pipeline import midnight
from lakehouse.project import LINEAGE, Project
from lakehouse.project.contracts import RESERVED, SPAN
from lakehouse.project.files import ROW_IDENTITY
from tests.support.lake import Lake

DAY = date(2026, 10, 10)
JOINED = "SELECT my_own.* FROM %s AS my_own LEFT JOIN %s AS my_other ON my_own.my_amount = my_other.my_amount"
STATE = JOINED % ("winners", "{{ silver.my_list }}")
MODEL = 'config { type: "table" }\n' + JOINED % ('${ref("my_state")}', '${ref("my_list")}')
NOT_NAMES = re.compile(r"--.*|'(?:\\.|[^'\\])*'|`[^`]*`|@\w+")


def bare_names(*statements):
    sql = NOT_NAMES.sub(" ", "\n".join(statement.sql for statement in statements))
    # With json_in, `payload` is the engine's. Offvia has a column of that name.
    return sorted(set(re.findall(r"\b(?!my_|_lh_)_?[a-z]\w*\b", sql)) - {*RESERVED, *LINEAGE, *SPAN, "payload"})


def write(root, names):
    """A project with every kind of table and SELECT, each with these columns."""

    def typed(names, **others):
        return {name: {"type": kind} for name, kind in (dict.fromkeys(names, "INT64") | others).items()}

    key = ["my_key", *(name for name in ("changed", "pending", "records", "winners") if name in names)]
    line = typed([*names, "my_key", "my_name"], my_day="DATE", my_amount="INT64")
    sent = {"arrival": "my_time", "columns": line | typed([], my_time="TIMESTAMP", my_json="STRING")}
    state = {"kind": "entity", "date": "my_day", "columns": line}
    files = {"pattern": "{my_amount}_{my_day}.csv", "complete": {"senders": "senders.sql", "deadline": "02:30"}}
    contracts = {
        "my_events": {"kind": "source", "feeds": "my_lines", "json_in": "my_json", "select": "source.sql", **sent},
        "my_files": {"kind": "source", "feeds": "my_rows", "files": files | {"snapshot": True}, **sent},
        "my_list": {"kind": "reference", "key": key, "columns": line, "dates_using": "dates.sql"},
        "my_lines": state | {"table": "my_state", "key": key, "select": "state.sql", "follows": {"my_list": key}},
        "my_rows": state | {"table": "my_latest", "key": list(ROW_IDENTITY), "order_by": [f"`{n}`" for n in key]},
        "my_totals": {"kind": "gold", "key": key, "date": "my_day", "columns": line},
    }
    contracts["my_rows"]["columns"] = line | {name: {"type": LINEAGE[name][0]} for name in ROW_IDENTITY}
    contracts["my_lines"] |= {
        "columns": line | {"my_name": {"type": "INT64", "erasable_by": "my_key"}},
        "deleted_when": "my_key < 0",
        "history": {"table": "my_past", "valid_from": "my_day", "track": [n for n in line if n not in key]},
    }
    contracts["my_theirs"] = {"kind": "source", "feeds": "my_lines", "table": "my_set.my_table", **sent}
    why = {
        "table": "my_totals",
        "lines": "my_totals",
        "entity": "my_lines",
        "total": "my_amount",
        "amount": "my_amount",
    }
    settings = yaml.safe_load((root / "include/lakehouse.yaml").read_text()) | {
        "why": why,
        "checks": {},
        "owner": "all",
    }
    texts = {
        "lakehouse.yaml": yaml.safe_dump(settings),
        "glossary.yaml": "roles: {all: Everyone.}",
        "../dataform/definitions/my_totals.sqlx": MODEL,
        "sql/source.sql": "SELECT * FROM deliveries",
        "sql/state.sql": STATE,
        "sql/dates.sql": "SELECT my_day AS business_date FROM changed",
        "sql/senders.sql": "SELECT my_day, 1 AS my_amount, FALSE AS closed FROM days",
        "seeds/my_list.csv": f"{','.join(line)}\n{'1,' * len(names)}1,1,{DAY},1\n",
        **{f"contracts/{n}.yaml": json.dumps(c | {"description": "-", "owner": "all"}) for n, c in contracts.items()},
    }
    for path in [path for path in (*root.glob("include/**/*"), *root.glob("dataform/*/*")) if path.is_file()]:
        path.unlink()
    for name, text in texts.items():
        (root / "include" / name).write_text(text)
    return root


@pytest.fixture(scope="module")
def usual(new_project):
    """Each statement of a project whose columns all begin with my_."""
    return {name: make() for name, make in statements_of(Project(write(new_project("birchline"), []))).items()}


def test_the_names_that_are_tried_include_those_that_a_projects_select_reads(usual):
    assert {"deliveries", "cleaned", "records", "winners", "changed", "days"} < set(bare_names(*usual.values()))


@pytest.mark.long
def test_every_statement_passes_the_type_check_with_columns_of_its_own_names(usual, new_project):
    root = new_project("birchline")
    # A project for each, since the checker is slow with wide tables.
    for name in [name for name, statement in usual.items() if re.search(r"`[\w.]*my_", statement.sql)]:
        project = Project(write(root, bare_names(usual[name])))
        analyzer = analyzer_with_candidates(project)
        statement = statements_of(project)[name]()
        # A table's totals go to a chart, so nobody sees the names of their columns.
        is_shown = statement.sql.startswith(("SELECT", "WITH")) and not name.startswith("operate.table_totals")
        if is_shown or name.startswith("gates."):
            assert "_lh_" not in " ".join(analyzer.columns_of(statement.sql, statement.parameter_types)), name
        else:
            analyzer.check(statement.sql, statement.parameter_types)


def test_a_row_reaches_gold_with_its_values(usual, new_project, shared_home):
    names = bare_names(*(usual[step] for step in ("accept_my_events", "reread_my_events", "merge", "judge", "publish")))
    root = write(new_project("birchline"), names)
    (root / "include/contracts/my_theirs.yaml").unlink()
    lake = Lake(root, shared_home).set_up()
    source, key = lake.project.sources["my_events"], lake.project.entities["my_lines"].key
    line = {name: at for at, name in enumerate(names)} | {"my_key": 1, "my_name": 2, "my_day": DAY, "my_amount": 7}
    sent = line | {"my_time": midnight(DAY), "my_json": "{}"}
    lake.insert(("my_events", sent), ("my_events", sent | {"my_day": None}))
    lake.silver(DAY)
    lake.gold()
    assert lake.sql("SELECT * FROM {gold}.my_totals") == [line]
    traced = lake.warehouse.run(
        key_queries.deliveries(lake.project, source, [line[name] for name in key], midnight(DAY))
    )
    assert sorted(row["faults"] for row in traced) == ["", "MISSING_MY_DAY "]
