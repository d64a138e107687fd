"""Each shortcut leaves a script's result as it was, and DuckDB with less to do."""

import json
import re
import subprocess

import pytest

from bench.cases import AT_SCALE
from lakehouse.local import services, supervisor, tools
from lakehouse.local.services import EMULATOR_LAUNCHER
from tests.support import ROOT
from tests.support.lake import Lake

SCRIPT = """
DECLARE days ARRAY<DATE> DEFAULT [DATE '2026-10-09', DATE '2026-10-10'];
CREATE SCHEMA d;
CREATE TABLE d.t AS SELECT 1 AS id;
INSERT INTO d.t SELECT id + 1 FROM d.t;
ALTER TABLE d.t ADD COLUMN day DATE;
MERGE d.t USING (SELECT 2 AS id) AS s ON t.id = s.id WHEN NOT MATCHED BY SOURCE THEN DELETE;
MERGE d.t USING (SELECT 3 AS id) AS s ON t.id = s.id WHEN NOT MATCHED THEN INSERT (id, day) VALUES (s.id, '2026-10-10');
MERGE d.t USING (SELECT 2 AS id, DATE '2026-10-09' AS day) AS s ON t.id = s.id WHEN MATCHED THEN UPDATE SET day = s.day;
CREATE TABLE d.parts (ids ARRAY<INT64>, day DATE) PARTITION BY day;
INSERT INTO d.parts (ids, day) SELECT [id], day FROM d.t AS unsorted;
SELECT id, CAST(day + 1 AS STRING) FROM d.parts CROSS JOIN UNNEST(ids) AS id WHERE day IN UNNEST(days) ORDER BY id;
"""
MEASURE = """
import json, os, socket, sys, threading, urllib.request
sys.path.insert(0, os.getcwd())
import launcher, runpy, speed, uvicorn
data, without, script, extra = sys.argv[1:]
runpy.run_path(extra)
speed.SHORTCUTS[:] = [shortcut for shortcut in speed.SHORTCUTS if shortcut.__name__ != without]
launcher.open_warehouse(launcher.Path(data), "local")
listener = socket.create_server(("127.0.0.1", 0))
server = uvicorn.Server(uvicorn.Config(launcher.app, log_level="error"))
threading.Thread(target=server.run, args=[[listener]], daemon=True).start()
launcher.database.execute("CALL enable_logging('QueryLog')")
url = f"http://127.0.0.1:{listener.getsockname()[1]}/bigquery/v2/projects/local/queries"
body = json.dumps({"query": script, "useLegacySql": False, "timeoutMs": 300000}).encode()
request = urllib.request.Request(url, body, {"Content-Type": "application/json"})
rows = json.load(urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request))["rows"]
log = [text for (text,) in launcher.database.fetch("SELECT message FROM duckdb_logs")]
firsts = "FROM (VALUES (1, 2, 3), (1, 4, 5)) t(a, b, c) QUALIFY row_number() OVER (PARTITION BY a ORDER BY b) = 1"
log += [plan for _, plan in launcher.database.fetch(f"EXPLAIN {firsts}")]
print(json.dumps([[[cell["v"] for cell in row["f"]] for row in rows], log]))
"""
SPARED = {
    "remember_the_catalog": "duckdb_columns",
    "find_results_by_name": "FROM duckdb_tables",
    "save_child_jobs_together": "INTO emulator.jobs",
    "save_jobs_plainly": "INSERT OR REPLACE INTO emulator.jobs",
    "remember_recent_jobs": "SELECT resource FROM emulator.jobs",
    "merge_without_listing_the_target": "TABLE __merge_orphans",
    "merge_updates_in_table_order": "__merge_pairs AS __p",
    "know_that_a_job_has_no_temporary_table": "WHERE temporary",
    "keep_windows_as_windows": "Aggregates: arg_m",
    "insert_in_partition_order": "AS unsorted$",
    "unnest_without_a_join": "CROSS JOIN UNNEST",
    "prune_by_date_variables": "ARRAY_CONTAINS",
}


def measure(data, without):
    command = [tools.emulator_python(), "-E", "-c", MEASURE, data, without, SCRIPT, AT_SCALE]
    done = subprocess.run(command, cwd=EMULATOR_LAUNCHER.parent, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    rows, log = json.loads(done.stdout)
    assert rows == [["2", "2026-10-10"], ["3", "2026-10-11"]]
    return {name: sum(bool(re.search(text, entry)) for entry in log) for name, text in SPARED.items()}


@pytest.fixture(scope="module")
def with_all(tmp_path_factory):
    return measure(tmp_path_factory.mktemp("warehouse"), without="")


@pytest.mark.long
@pytest.mark.parametrize("name", SPARED)
def test_a_shortcut_spares_work(tmp_path, with_all, name):
    assert with_all[name] < measure(tmp_path, without=name)[name]


@pytest.fixture(scope="module")
def at_scale(tmp_path_factory):
    """A warehouse with the benchmark's shortcuts too."""
    home = services.Home(tmp_path_factory.mktemp("at_scale"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LAKEHOUSE_EMULATOR_EXTRA", str(AT_SCALE))
        lake = Lake(ROOT, home)
    lake.client.create_dataset(lake.project.names.dataset("candidates"))
    yield lake
    supervisor.stop_all(home)


@pytest.mark.parametrize(
    ("days", "test", "expected"),
    [
        ("[DATE '2026-10-12', DATE '2026-10-10']", "DATE(t) IN UNNEST(days)", [True, False, True, False, None]),
        ("[DATE '2026-10-12', DATE '2026-10-10']", "d NOT IN UNNEST(days)", [False, True, False, True, None]),
        ("[DATE '2026-10-11']", "DATE(t, 'Asia/Tokyo') IN UNNEST(days)", [False, True, False, False, None]),
        ("[DATE '2026-10-13']", "DATE(t, 'Asia/Tokyo') IN UNNEST(days)", [False, False, True, True, None]),
        ("[DATE '0001-01-01', DATE '9999-12-31']", "DATE(t) IN UNNEST(days)", [False, False, False, False, None]),
        ("[DATE '2026-10-12', DATE '2026-10-10']", "DATE(s) IN UNNEST(days)", [True, False, True, False, None]),
        ("[DATE '2026-10-10', NULL]", "d IN UNNEST(days)", [True, None, None, None, None]),
        ("[]", "d IN UNNEST(days)", [False] * 5),
        ("NULL", "d NOT IN UNNEST(days)", [True] * 5),
    ],
)
def test_a_variable_of_dates_selects_what_it_does_in_bigquery(at_scale, days, test, expected):
    rows = at_scale.sql(f"""
        DECLARE days ARRAY<DATE> DEFAULT [DATE '2026-10-11'];
        SET days = {days};
        SELECT {test} AS found
        FROM (
          SELECT t, DATE(t) AS d, FORMAT_TIMESTAMP('%Y-%m-%dT%H:%M:%S', t) AS s
          FROM UNNEST([
            TIMESTAMP '2026-10-10', TIMESTAMP '2026-10-11', TIMESTAMP '2026-10-12 23:59:59.999999',
            TIMESTAMP '2026-10-13', NULL
          ]) AS t
        )
        ORDER BY t NULLS LAST""")
    assert [row["found"] for row in rows] == expected


def test_a_script_sees_row_counts_change(at_scale):
    count = "(SELECT SUM(row_count) FROM {candidates}.__TABLES__ WHERE table_id = 'counted')"
    assert at_scale.tuples(f"""
        DECLARE earlier, later INT64;
        CREATE TABLE {{candidates}}.counted AS SELECT 1 AS id;
        SET earlier = {count};
        INSERT INTO {{candidates}}.counted VALUES (2);
        SET later = {count};
        SELECT earlier, later""") == [(1, 2)]


@pytest.mark.parametrize("comment", ["", "-- A comment.\n", "/* One. */ /* Two\nlines. */ "])
def test_a_table_is_known_as_it_is_after_each_change(at_scale, comment):
    assert at_scale.sql(f"{comment}CREATE TABLE {{candidates}}.changing AS SELECT 1 AS a") == []
    assert at_scale.sql("SELECT * FROM {candidates}.changing") == [{"a": 1}]
    at_scale.sql(f"{comment}CREATE OR REPLACE TABLE {{candidates}}.changing AS SELECT 'x' AS b")
    assert at_scale.sql("SELECT * FROM {candidates}.changing") == [{"b": "x"}]
    at_scale.sql(f"{comment}ALTER TABLE {{candidates}}.changing ADD COLUMN c DATE")
    assert at_scale.sql("SELECT * FROM {candidates}.changing") == [{"b": "x", "c": None}]
    at_scale.sql(f"{comment}DROP TABLE {{candidates}}.changing")
    with pytest.raises(Exception, match="does not exist"):
        at_scale.sql("SELECT * FROM {candidates}.changing")
