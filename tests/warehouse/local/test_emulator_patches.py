"""Each correction of the emulator has a probe that passes with it and fails without it."""

import ast
import contextlib
import json
import socket
import subprocess
import time
from datetime import date
from decimal import Decimal

import psutil
import pytest
from google.api_core.exceptions import BadRequest, GoogleAPICallError, NotFound
from google.cloud import bigquery

from lakehouse.local import tools
from lakehouse.local.services import EMULATOR_LAUNCHER

# Small limits, so that a probe reaches them. DuckDB may look for extensions in an empty folder only.
SERVE = """
import json, socket, sys
folder, data, descriptor, without = sys.argv[1:]
sys.path.insert(0, folder)
import duckdb
connect = duckdb.connect
places = ["extension_directory", "custom_extension_repository", "autoinstall_extension_repository"]
offline = dict.fromkeys(places, data)
duckdb.connect = lambda config={}: connect(config=config | offline)
import launcher, patches, uvicorn
patches.JOBS_KEPT, patches.RESULTS_KEPT, patches.RESULT_SECONDS, patches.SWEEP_SECONDS = 5, 3, 0, 0.2
patches.PATCHES[:] = [patch for patch in patches.PATCHES if patch.__name__ not in json.loads(without)]
launcher.open_warehouse(launcher.Path(data), "local")
print("open", flush=True)
uvicorn.Server(uvicorn.Config(launcher.app, log_level="error")).run([socket.socket(fileno=int(descriptor))])
"""
LIST_FILE = """
import duckdb
duckdb.sql("ATTACH 'local.ducklake' AS file (TYPE duckdb)")
print(duckdb.sql("SELECT table_schema || '.' || table_name FROM information_schema.tables").fetchall())
"""
BRIEF = {"datasetReference": {"projectId": "local", "datasetId": "brief"}, "defaultTableExpirationMs": "1000"}
ENDLESS = "SELECT SUM(a * b) FROM UNNEST(GENERATE_ARRAY(1, 999999)) AS a, UNNEST(GENERATE_ARRAY(1, 999999)) AS b"
PROBES = {}


class Emulator:
    def __init__(self, data, connect_to, without=()):
        self.data, self.without, self.connect_to, self.process = data, list(without), connect_to, None

    def restart(self):
        self.kill()
        with socket.create_server(("127.0.0.1", 0)) as listener:
            arguments = [EMULATOR_LAUNCHER.parent, self.data, str(listener.fileno()), json.dumps(self.without)]
            self.process = subprocess.Popen(
                [tools.emulator_python(), "-E", "-c", SERVE, *arguments],
                pass_fds=[listener.fileno()],
                stdout=subprocess.PIPE,
            )
            self.client = self.connect_to(f"http://127.0.0.1:{listener.getsockname()[1]}")
        assert self.process.stdout.readline() == b"open\n", "the emulator did not start"

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.communicate()
            self.process = None

    def submit(self, sql, **options):
        if not self.process:
            self.restart()
        return self.client.query(sql, retry=None, job_retry=None, **options)

    def rows(self, sql):
        return [tuple(row) for row in self.submit(sql).result(retry=None, timeout=60)]

    def table(self, name):
        self.rows(f"CREATE SCHEMA IF NOT EXISTS d; CREATE TABLE d.{name} AS SELECT 1 AS id, 'old' AS text")
        return f"d.{name}"


def probe(function):
    PROBES[function.__name__] = function
    return function


@probe
def no_extensions(emulator):
    assert emulator.rows("SELECT 1") == [(1,)]


@probe
def merge_in_transaction(emulator):
    table = emulator.table("merged")
    merge = f"MERGE {table} T USING (SELECT 1 AS id) S ON T.id = S.id WHEN MATCHED THEN UPDATE SET text = "
    emulator.rows(f"BEGIN TRANSACTION; {merge} 'kept'; COMMIT TRANSACTION")
    emulator.rows(f"BEGIN TRANSACTION; {merge} 'undone'; ROLLBACK TRANSACTION")
    assert emulator.rows(f"SELECT text FROM {table}") == [("kept",)]


@probe
def merge_with_full_row_access(emulator):
    table = emulator.table("guarded")
    for name, condition in {"nothing": "FALSE", "everything": "TRUE"}.items():
        emulator.rows(
            f"CREATE ROW ACCESS POLICY {name} ON {table} GRANT TO ('allAuthenticatedUsers') FILTER USING ({condition})"
        )
        assert len(emulator.rows(f"SELECT id FROM {table}")) == (condition == "TRUE")
    emulator.rows(f"MERGE {table} T USING (SELECT 1 AS id) S ON T.id = S.id WHEN MATCHED THEN UPDATE SET text = 'new'")
    assert emulator.rows(f"SELECT text FROM {table}") == [("new",)]


@probe
def safe_functions_in_merge(emulator):
    table = emulator.table("parsed")
    emulator.rows(
        f"MERGE {table} T USING (SELECT 1 AS id, '{{' AS raw) S ON T.id = S.id "
        "WHEN MATCHED AND SAFE.PARSE_JSON(S.raw) IS NULL THEN UPDATE SET text = 'malformed'"
    )
    assert emulator.rows(f"SELECT text FROM {table}") == [("malformed",)]


@probe
def json_value_keeps_digits(emulator):
    text = repr('{"a": [99999999999999.99], "b": "1.50"}')
    assert emulator.rows(f"SELECT JSON_VALUE({text}, '$.a[0]'), JSON_VALUE({text}, '$.b')") == [
        ("99999999999999.99", "1.50")
    ]


@probe
def json_query_keeps_its_type(emulator):
    row = "SELECT TO_JSON_STRING(t) AS j FROM (SELECT 'x' AS a) AS t"
    inner = f"SELECT COALESCE(JSON_VALUE(j, '$.b'), JSON_QUERY(j, '$')) AS j FROM ({row})"
    assert emulator.rows(f"SELECT COALESCE(JSON_VALUE(j, '$.a'), JSON_QUERY(j, '$.a')) FROM ({inner})") == [("x",)]


@probe
def partition_times(emulator):
    emulator.rows("CREATE SCHEMA p; CREATE TABLE p.t (day DATE, n INT64) PARTITION BY day")
    emulator.rows("INSERT INTO p.t VALUES ('2026-10-01', 1), ('2026-10-02', 1)")
    times = "SELECT last_modified_time FROM p.INFORMATION_SCHEMA.PARTITIONS ORDER BY partition_id"
    before = emulator.rows(times)
    emulator.restart()
    emulator.rows("UPDATE p.t SET n = 2 WHERE day = '2026-10-02'")
    assert [now > then for now, then in zip(emulator.rows(times), before, strict=True)] == [False, True]


@probe
def exact_numerics(emulator):
    sql = "SELECT ROUND(usd * k / 30, 2) FROM (SELECT NUMERIC '422.45' AS usd), UNNEST(GENERATE_ARRAY(27, 27)) AS k"
    assert emulator.rows(sql) == [(Decimal("380.21"),)]


@probe
def date_arithmetic(emulator):
    sql = "SELECT day + 1 FROM UNNEST(GENERATE_DATE_ARRAY('2026-01-31', DATE_ADD('2026-01-30', INTERVAL 1 DAY))) AS day"
    assert emulator.rows(sql) == [(date(2026, 2, 1),)]
    assert emulator.rows("SELECT LAST_DAY(DATE '2026-06-01', ISOYEAR)") == [(date(2027, 1, 3),)]


@probe
def safe_calls(emulator):
    sql = "SELECT CAST(SAFE.DATE_ADD(day, INTERVAL 1 MONTH) AS STRING)"
    days = "UNNEST([DATE '2026-01-31', DATE '9999-12-31']) AS day"
    assert emulator.rows(f"{sql} FROM {days}") == [("2026-02-28",), (None,)]


@probe
def safe_arithmetic(emulator):
    assert emulator.rows("SELECT SAFE_ADD((SELECT MAX(n) FROM UNNEST([1, 2]) AS n), 1)") == [(3,)]


@probe
def safe_before_ignore_nulls(emulator):
    sql = "SELECT LAST_VALUE(SAFE.SQRT(n) IGNORE NULLS) OVER (ORDER BY n DESC) FROM UNNEST([4, -1]) AS n"
    assert emulator.rows(sql) == [(2.0,), (2.0,)]


@probe
def rename_columns(emulator):
    table = f"`local.{emulator.table('renamed')}`"
    renames = "RENAME COLUMN IF EXISTS id TO number, RENAME COLUMN IF EXISTS gone TO x, RENAME COLUMN text TO words"
    assert emulator.rows(f"ALTER TABLE {table} {renames}; SELECT number, words FROM {table}") == [(1, "old")]


@probe
def safe_conversions(emulator):
    sql = "SELECT CAST(SAFE.DATE_FROM_UNIX_DATE(n) AS STRING), UNIX_SECONDS(SAFE.TIMESTAMP_MILLIS(2 * n))"
    assert emulator.rows(f"{sql} FROM UNNEST([2000]) AS n") == [("1975-06-24", 4)]


@probe
def translate_arguments_once(emulator):
    sql = "SELECT PARSE_DATE('%Y%m%d', ['20260101', '20260202'][SAFE_OFFSET(0)])"
    assert emulator.rows(sql) == [(date(2026, 1, 1),)]


@probe
def assign_arrays(emulator):
    script = "CREATE TEMP TABLE lists AS SELECT [1] AS list; UPDATE lists SET list = [2, 3] WHERE TRUE; "
    assert emulator.rows(script + "SELECT list FROM lists") == [([2, 3],)]


@probe
def empty_array_parameters(emulator):
    config = bigquery.QueryJobConfig(query_parameters=[bigquery.ArrayQueryParameter("none", "STRING", [])])
    sql = "SELECT @none IS NULL, 'a' IN UNNEST(@none), 'a' NOT IN UNNEST(@none), (SELECT COUNT(*) FROM UNNEST(@none))"
    assert [tuple(row) for row in emulator.submit(sql, job_config=config).result()] == [(True, False, True, 0)]


@probe
def exact_row_counts(emulator):
    table = emulator.table("emptied")
    emulator.rows(f"DELETE FROM {table} WHERE TRUE")
    assert emulator.client.get_table(table.strip("`")).num_rows == 0


@probe
def add_nested_fields(emulator):
    emulator.rows("CREATE SCHEMA IF NOT EXISTS d; CREATE TABLE d.nested AS SELECT [STRUCT(1 AS a)] AS items")
    table = emulator.client.get_table("d.nested")
    fields = [bigquery.SchemaField(name, "INT64") for name in "ab"]
    table.schema = [bigquery.SchemaField("items", "RECORD", "REPEATED", fields=fields)]
    emulator.client.update_table(table, ["schema"])
    assert emulator.rows("SELECT items FROM d.nested") == [([{"a": 1, "b": None}],)]


@probe
def trim_all_whitespace(emulator):
    text = r"'\t\u00a0 a b\r\n'"
    assert emulator.rows(f"SELECT TRIM(TRIM({text})), LTRIM({text}), RTRIM({text}), TRIM(' a', 'a')") == [
        ("a b", "a b\r\n", "\t\u00a0 a b", " ")
    ]


@probe
def json_value_of_malformed_text(emulator):
    sql = """SELECT JSON_VALUE(text, '$.a') FROM UNNEST(['oops', '{"a": "b"}']) AS text ORDER BY 1"""
    assert emulator.rows(sql) == [(None,), ("b",)]


@probe
def strict_parse_json(emulator):
    sloppy, sound = ['{"a": NaN}', '{"a": -Infinity}', '{"a": 1,}', "[1, ]"], ['{"a": "NaN, ]"}', '{"inf": 1}']
    texts = ", ".join(f"'{text}'" for text in sloppy + sound)
    parsed = emulator.rows(f"SELECT text FROM UNNEST([{texts}]) AS text WHERE SAFE.PARSE_JSON(text) IS NOT NULL")
    assert sorted(text for (text,) in parsed) == sound


@probe
def fail_interrupted_jobs(emulator):
    job = emulator.submit(ENDLESS)
    assert job.state != "DONE"
    emulator.restart()
    job = emulator.client.get_job(job.job_id)
    assert job.state == "DONE"
    assert "Run it again" in job.error_result["message"]


@probe
def fail_unrecorded_jobs(emulator):
    job = emulator.submit(ENDLESS)
    process = psutil.Process(emulator.process.pid)
    usual = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (0, usual[1]))  # No write succeeds, as on a full disk.
    try:
        for _ in range(10):  # The emulator misses a cancellation that comes before the query has begun.
            job.cancel()
            if job.done(retry=None):
                break
        assert "File too large" in str(emulator.client.get_job(job.job_id).error_result)
    finally:
        process.rlimit(psutil.RLIMIT_FSIZE, usual)


@probe
def forget_old_jobs(emulator):
    jobs = []
    for number in range(7):
        jobs.append(emulator.submit(f"SELECT {number}"))
        jobs[-1].result()
        time.sleep(0.002)  # Creation times are in milliseconds.
    emulator.restart()
    assert {job.job_id for job in emulator.client.list_jobs()} == {job.job_id for job in jobs[-5:]}


@probe
def expire_results(emulator):
    results = []
    for number in range(5):
        job = emulator.submit(f"SELECT {number} AS expiring")
        job.result()
        results.append(emulator.client.get_job(job.job_id).destination)
    assert [tuple(row) for row in emulator.client.list_rows(results[-1])] == [(4,)]
    with pytest.raises(NotFound):
        emulator.client.get_table(results[0])


@probe
def drop_expired_tables(emulator):
    emulator.table("lasting")
    emulator.client.create_dataset(bigquery.Dataset.from_api_repr(BRIEF))
    emulator.rows("CREATE OR REPLACE TABLE brief.t AS SELECT 1 AS n; CREATE OR REPLACE VIEW brief.v AS SELECT 1 AS n")
    # Only the file shows whether a hidden table is still there.
    for _ in range(2):
        emulator.rows("SELECT 'it runs'")
        time.sleep(1.5)
        emulator.kill()
        stored = subprocess.check_output([tools.emulator_python(), "-E", "-c", LIST_FILE], cwd=emulator.data, text=True)
        if "brief." not in stored:
            break
    assert "brief." not in stored
    assert "d.lasting" in stored


@probe
def job_labels_and_bytes(emulator):
    job = emulator.submit("SELECT 1", job_config=bigquery.QueryJobConfig(labels={"team": "blue"}))
    job.result()
    jobs = "SELECT labels, IFNULL(total_bytes_billed, 0) FROM `region-us`.INFORMATION_SCHEMA.JOBS"
    assert emulator.rows(f"{jobs} WHERE job_id = '{job.job_id}'") == [([{"key": "team", "value": "blue"}], 0)]


@probe
def job_locations(emulator):
    job = emulator.submit("SELECT 1", location="europe-west2")
    assert emulator.client.get_job(job.job_id, location="europe-west2").location == "europe-west2"
    with pytest.raises(NotFound):
        emulator.client.get_job(job.job_id)


@pytest.fixture(scope="module")
def patched(tmp_path_factory, connect_to):
    emulator = Emulator(tmp_path_factory.mktemp("patched"), connect_to)
    yield emulator
    emulator.kill()


@pytest.mark.parametrize("name", PROBES)
def test_the_patched_emulator_behaves_as_bigquery(patched, name):
    PROBES[name](patched)


@pytest.mark.long
@pytest.mark.parametrize("name", PROBES)
def test_the_patch_is_still_needed(tmp_path, connect_to, name):
    emulator = Emulator(tmp_path, connect_to, without=[name])
    try:
        if name != "no_extensions":
            no_extensions(emulator)  # Or any probe would fail, for the wrong reason.
        with pytest.raises((AssertionError, GoogleAPICallError, pytest.fail.Exception)):
            PROBES[name](emulator)
    finally:
        emulator.kill()


def test_a_transaction_that_a_script_leaves_open_is_rolled_back(patched):
    table = patched.table("abandoned")
    endings = ["RAISE USING MESSAGE = 'stop'", "ASSERT FALSE", "SELECT ERROR('stop')", "SELECT nothing", "RETURN"]
    for done, ending in enumerate(endings):
        with contextlib.suppress(BadRequest):
            patched.rows(f"BEGIN TRANSACTION; UPDATE {table} SET id = 0 WHERE TRUE; {ending}")
        patched.rows(f"UPDATE {table} SET id = id + 1 WHERE TRUE")
        assert patched.rows(f"SELECT id FROM {table}") == [(done + 2,)]


def test_every_patch_has_a_probe():
    modules = (ast.parse(file.read_text()) for file in EMULATOR_LAUNCHER.parent.glob("*.py"))
    functions = (node for module in modules for node in module.body if isinstance(node, ast.FunctionDef))
    assert {node.name for node in functions if "patch" in map(ast.unparse, node.decorator_list)} == set(PROBES)


def test_patches_refuse_another_version_of_the_emulator():
    script = "import patches; patches.WRITTEN_FOR['duckdb'] = '0.1'; patches.apply()"
    done = subprocess.run(
        [tools.emulator_python(), "-E", "-c", script], cwd=EMULATOR_LAUNCHER.parent, capture_output=True, text=True
    )
    assert done.returncode == 1
    assert "Review each one" in done.stderr
