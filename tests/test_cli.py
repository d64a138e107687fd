"""The command line, as a user calls it."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.lake import Lake, edit
from tests.rows import booking, flight

ROOT = Path(__file__).parents[1]


def test_help_imports_neither_airflow_nor_googles_clients():
    code = "import sys, lakehouse.cli; print([m for m in sys.modules if m.startswith(('airflow', 'google.cloud.'))])"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run --from 2026-10-11 --to 2026-10-10", "Swap the two dates"),
        ("run --from 2026-02-30 --to 2026-10-10", '--from "2026-02-30" is not a date that exists'),
        ("backfill --from 2026-10-10", "Give both --from and --to"),
        ("--env prd setup", 'Did you mean "prod"?'),
        ("demo --env dev", "only in the local environment"),
        ("render merg", 'Did you mean "merge"?'),
        ("init .", "is not empty"),
        ("init x --example offvio", 'Did you mean "offvia"?'),
    ],
)
def test_bad_usage_is_one_message_and_starts_nothing(lakehouse, new_project, tmp_path, arguments, message):
    done = lakehouse(new_project(), *arguments.split(), code=2, LAKEHOUSE_HOME=str(tmp_path / "home"))
    assert message in done.stderr
    assert (done.stdout, done.stderr.count("\n"), (tmp_path / "home").exists()) == ("", 1, False)


def test_a_missing_node_is_named_before_anything_changes(lakehouse, tmp_path):
    done = lakehouse(tmp_path, "demo", code=2, PATH=str(tmp_path), LAKEHOUSE_HOME=str(tmp_path / "home"))
    assert "Dataform needs Node.js 20 or later" in done.stderr
    assert not (tmp_path / "home" / "warehouse").exists()


def test_render_prints_the_sql_and_its_parameters(lakehouse):
    printed = lakehouse(ROOT, "render", "offvia_silver.accept_raw_flights", "--from", "2026-10-20").stdout
    assert "INSERT INTO `local.offvia_silver.records_flights`" in printed
    assert '-- @read_from TIMESTAMP = "2026-10-17T00:00:00+00:00"' in printed


def test_query_keeps_types_and_text_in_each_format(lakehouse):
    sql = r"""-- a comment first
        SELECT NUMERIC '-1330.50' AS n, NUMERIC '100' AS whole, DATE '2026-10-10' AS d, ['a'] AS list, NULL AS none,
          '=1+1 [red]é\x1b[2J' AS text"""
    text = "=1+1 [red]é\x1b[2J"
    assert json.loads(lakehouse(ROOT, "query", "--format", "json", "-", stdin=sql).stdout) == [
        {"n": "-1330.5", "whole": "100", "d": "2026-10-10", "list": ["a"], "none": None, "text": text}
    ]
    assert (
        lakehouse(ROOT, "query", "--format=csv", sql).stdout.splitlines()[1]
        == f'-1330.5,100,2026-10-10,"[""a""]",,\'{text}'
    )
    assert r"=1+1 [red]é\x1b[2J" in lakehouse(ROOT, "query", sql).stdout
    assert r"\xe9" in lakehouse(ROOT, "query", sql, PYTHONIOENCODING="ascii").stdout
    assert lakehouse(ROOT, "query", "--format=json", "DECLARE x INT64").stdout == "[]\n"
    assert lakehouse(ROOT, "query", "SELEC 1", code=2).stderr.startswith("BigQuery refused the statement: ")


@pytest.mark.slow
def test_run_publishes_what_passes_exits_3_for_what_is_held_and_explains_a_failure(lakehouse, new_project, shared_home):
    root, run = new_project(), ["run", "--from", "2026-10-10", "--to", "2026-10-10"]
    lakehouse(root, "setup")
    lake = Lake(root, shared_home)
    lake.insert(flight("F", "2026-11-01", seats=1), booking("A"), booking("B"), booking("{{ 1/0 }}", flight_id="G"))
    held = lakehouse(root, *run, code=3).stderr
    assert "no_overbooking holds 1 date" in held
    assert '"flight_id":"F"' in held
    assert lake.status() == {"2026-10-10": ("CURRENT", None), "2026-11-01": ("HELD", "no_overbooking")}

    edit(root / "include/contracts/bookings.yaml", "currency IN (", "curency IN (")
    lake.insert(booking("C"))
    failed = lakehouse(root, *run, code=1).stderr
    assert "The rules have changed since silver was built" in failed
    cause, log = failed.split("accept_raw_flight_bookings failed: ")[1].split("\nLog: ")
    assert "curency" in cause
    assert "curency" in Path(log.strip()).read_text()
    assert "retry" not in failed
