"""Each shortcut leaves a script's result as it was, and DuckDB with fewer statements to run."""

import json
import subprocess

import pytest

from lakehouse.local import tools
from lakehouse.local.services import EMULATOR_LAUNCHER

SCRIPT = """
CREATE SCHEMA d;
CREATE TABLE d.t AS SELECT 1 AS id;
INSERT INTO d.t SELECT id + 1 FROM d.t;
ALTER TABLE d.t ADD COLUMN day DATE;
MERGE d.t USING (SELECT 2 AS id) AS s ON t.id = s.id WHEN NOT MATCHED BY SOURCE THEN DELETE;
MERGE d.t USING (SELECT 3 AS id) AS s ON t.id = s.id WHEN NOT MATCHED THEN INSERT (id, day) VALUES (s.id, '2026-10-10');
UPDATE d.t SET day = DATE '2026-10-09' WHERE day IS NULL;
SELECT id, CAST(day + 1 AS STRING) FROM d.t ORDER BY id;
"""
MEASURE = """
import json, os, socket, sys, threading, urllib.request
sys.path.insert(0, os.getcwd())
import launcher, uvicorn
data, without, script = sys.argv[1:]
launcher.open_warehouse(launcher.Path(data), "local", [without])
listener = socket.create_server(("127.0.0.1", 0))
server = uvicorn.Server(uvicorn.Config(launcher.app, log_level="error"))
threading.Thread(target=server.run, args=[[listener]], daemon=True).start()
launcher.database.execute("CALL enable_logging('QueryLog')")
url = f"http://127.0.0.1:{listener.getsockname()[1]}/bigquery/v2/projects/local/queries"
body = json.dumps({"query": script, "useLegacySql": False, "timeoutMs": 300000}).encode()
request = urllib.request.Request(url, body, {"Content-Type": "application/json"})
rows = json.load(urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request))["rows"]
log = [text for (text,) in launcher.database.fetch("SELECT message FROM duckdb_logs")]
print(json.dumps([[[cell["v"] for cell in row["f"]] for row in rows], log]))
"""
SPARED = {
    "remember_the_catalog": "duckdb_columns()",
    "save_child_jobs_together": "INTO emulator.jobs",
    "merge_without_listing_the_target": "TABLE __merge_orphans",
}


def measure(data, without):
    command = [tools.emulator_python(), "-E", "-c", MEASURE, data, without, SCRIPT]
    done = subprocess.run(command, cwd=EMULATOR_LAUNCHER.parent, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    rows, log = json.loads(done.stdout)
    assert rows == [["2", "2026-10-10"], ["3", "2026-10-11"]]
    return {name: sum(text in statement for statement in log) for name, text in SPARED.items()}


@pytest.fixture(scope="module")
def with_all(tmp_path_factory):
    return measure(tmp_path_factory.mktemp("warehouse"), without="")


@pytest.mark.slow
@pytest.mark.parametrize("name", SPARED)
def test_a_shortcut_spares_statements(tmp_path, with_all, name):
    assert with_all[name] < measure(tmp_path, without=name)[name]
