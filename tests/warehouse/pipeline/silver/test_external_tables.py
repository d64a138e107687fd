"""A bicycle hire whose rides are in another project, and whose docks are a view."""

import json

import pytest
from google.api_core.exceptions import Forbidden

from lakehouse.errors import InputError
from lakehouse.operate.sections import Page
from lakehouse.operate.status import status
from lakehouse.operate.trace import trace
from lakehouse.provision.setup import set_up
from tests.support.blank import MODEL, Blank, warnings_of_check, write_blank

RIDES = "`elsewhere.{raw}.Rides`"
EXTERNAL_TABLES = f"""
CREATE SCHEMA IF NOT EXISTS `elsewhere.{{raw}}`;
CREATE SCHEMA IF NOT EXISTS {{raw}};
CREATE OR REPLACE TABLE {RIDES} (
  rideId INT64, dock STRING, riddenOn DATE, fare NUMERIC, source_file STRING, _meta STRUCT<host STRING, ms INT64>
);
CREATE OR REPLACE TABLE {{raw}}.all_docks AS SELECT 'a' AS code, 'north' AS zone;
CREATE OR REPLACE VIEW {{raw}}.docks AS SELECT * FROM {{raw}}.all_docks
"""
FILES = {
    "ride_log.yaml": """
        kind: source
        table: elsewhere.{raw}.Rides
        arrival: TIMESTAMP_MILLIS(_meta.ms)
        feeds: rides
        duplicate_on: [rideId, dock, riddenOn, fare]
        columns:
          rideId: {type: INT64}
          dock: {type: STRING}
          riddenOn: {type: DATE}
          fare: {type: NUMERIC}
          upload: {type: STRING, named: source_file}
          _meta: {type: STRUCT<ms INT64>}
    """,
    "rides.yaml": """
        kind: entity
        table: stg_rides
        key: [rideId]
        date: riddenOn
        columns: {rideId: {type: INT64}, dock: {type: STRING}, riddenOn: {type: DATE}, fare: {type: NUMERIC}}
        rules: {FREE_RIDE: fare > 0}
    """,
    "docks.yaml": """
        kind: reference
        table: "{raw}.docks"
        key: [dock]
        columns: {dock: {type: STRING, named: code}, zone: {type: STRING}}
    """,
    "fares.yaml": """
        kind: gold
        key: [riddenOn, zone]
        date: riddenOn
        columns: {riddenOn: {type: DATE}, zone: {type: STRING}, totalFare: {type: NUMERIC}}
    """,
    "fares.sqlx": MODEL
    + """
        SELECT riddenOn, IFNULL(zone, 'none') AS zone, SUM(fare) AS totalFare
        FROM ${ref("stg_rides")} AS rides LEFT JOIN ${ref("docks")} AS docks USING (dock)
        GROUP BY 1, 2
    """,
}


class Hire(Blank):
    def ride(self, key, day, fare=10, *, arrived=None, dock="a"):
        meta = f"STRUCT('h' AS host, UNIX_MILLIS(TIMESTAMP '2026-10-{arrived or day:02} 09:00:00') AS ms)"
        self.sql(
            f"INSERT INTO {RIDES} (rideId, dock, riddenOn, fare, source_file, _meta) "
            f"VALUES ({key}, '{dock}', DATE '2026-10-{day:02}', {fare}, 'theirs.csv', {meta})"
        )

    def fares(self):
        return self.tuples("SELECT EXTRACT(DAY FROM riddenOn), zone, totalFare FROM {gold}.fares")

    def status_says(self):
        sections, reasons = status(self.warehouse, Page())
        return [row["note"] for each in sections if each.name == "their_tables" for row in each.rows], reasons


@pytest.fixture(scope="module")
def _hire(shared_home, tmp_path_factory):
    hire = Hire(write_blank(tmp_path_factory.mktemp("hire"), FILES), shared_home)
    hire.sql(EXTERNAL_TABLES)
    return hire.set_up()


@pytest.fixture
def hire(_hire):
    _hire.sql(EXTERNAL_TABLES)
    return _hire.reset()


@pytest.mark.slow
def test_a_model_refs_silver_with_no_declaration(_hire):
    assert warnings_of_check(_hire.root) == []


def test_each_row_is_accounted_for_and_a_fix_goes_to_the_pipelines_own_table(hire):
    hire.ride(1, 1)
    hire.ride(1, 1, arrived=2)
    hire.ride(2, 2, -5)
    described = hire.client.get_table(f"elsewhere.{hire.root.name}_raw.Rides").to_api_repr()
    before = hire.tuples(f"SELECT * FROM {RIDES}")
    hire.run(1, 2)
    assert (hire.accounting(), hire.fares()) == ((3, 1, 1, 1), [(1, "north", 10)])
    deliveries = trace(hire.warehouse, ["1"], Page())[0].rows
    assert [row["outcome"] for row in deliveries] == ["winner", "duplicate"]

    [row] = hire.exported()
    assert (row["upload"], json.loads(row["_meta"])) == ("theirs.csv", {"ms": "1790931600000"})
    assert hire.replay([row | {"fare": "5"}]) == [("fixed", "edited fare")]
    hire.read_all(refresh=True)
    hire.gold()

    assert (hire.accounting(), hire.fares()) == ((4, 2, 1, 1), [(1, "north", 10), (2, "north", 5)])
    assert hire.tuples(f"SELECT * FROM {RIDES}") == before
    assert hire.client.get_table(f"elsewhere.{hire.root.name}_raw.Rides").to_api_repr() == described


def test_a_fix_does_not_hide_that_external_table_lost_its_rows(hire):
    hire.ride(1, 1)
    hire.ride(2, 1, -5)
    hire.silver(1)
    hire.replay([hire.exported()[0] | {"fare": "5"}])
    hire.sql(f"DELETE FROM {RIDES} WHERE TRUE")
    hire.run(1)
    assert hire.tuples("SELECT rideId FROM {silver}.stg_rides") == [(1,), (2,)]
    assert hire.tuples("SELECT missing_rows FROM {ops}.accounting") == [(2,)]


def test_a_change_to_a_reference_rebuilds_the_dates_that_are_joined_to_it(hire):
    hire.ride(1, 1)
    hire.ride(2, 2, dock="b")
    hire.ride(3, 3, dock="c")
    hire.run(1, 3)
    hire.sql("INSERT INTO {raw}.all_docks VALUES ('b', 'south')")
    hire.silver(4)
    assert [day for day, (state, _) in sorted(hire.status().items()) if state != "CURRENT"] == ["2026-10-02"]
    hire.gold()
    assert hire.fares() == [(1, "north", 10), (2, "south", 10), (3, "none", 10)]


def test_a_column_that_the_owner_adds_is_only_mentioned(hire):
    hire.ride(1, 1)
    hire.silver(1)
    hire.sql(f"ALTER TABLE {RIDES} ADD COLUMN helmet BOOL")
    hire.ride(1, 1, arrived=2)
    set_up(hire.warehouse)
    hire.run(1, 2)
    notes, reasons = hire.status_says()
    assert (hire.accounting(), reasons) == ((2, 1, 1, 0), [])
    assert "has columns that ride_log does not read: _meta.host, helmet." in notes[0]
    assert "is not partitioned by the arrival" in notes[1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (f"DROP TABLE {RIDES}", r"ride_log.yaml: elsewhere.\w+.Rides does not exist"),
        (f"ALTER TABLE {RIDES} RENAME COLUMN fare TO fares", 'has no column "fare". Did you mean "fares"'),
        ("CREATE OR REPLACE VIEW {raw}.docks AS SELECT 1 AS code, '' AS zone", '"code" as INT64, but .* says STRING'),
    ],
)
def test_what_does_not_fit_is_named(hire, change, message):
    hire.sql(change)
    with pytest.raises(InputError, match=message) as refused:
        set_up(hire.warehouse)
    assert hire.status_says()[1] == [f"Publication has stopped: {str(refused.value).splitlines()[0]}"]


@pytest.mark.parametrize(
    ("partitioning", "message"),
    [
        ("", "has no _PARTITIONTIME"),
        ("PARTITION BY TIMESTAMP_TRUNC(_PARTITIONTIME, MONTH)", "longer than a day"),
    ],
)
def test_partitions_that_cannot_tell_the_arrival_are_refused(hire, tmp_path, partitioning, message):
    hire.sql(f"DROP TABLE {RIDES}; CREATE TABLE {RIDES} (rideId INT64) {partitioning}")
    changed = hire.variant(tmp_path, "include/contracts/ride_log.yaml", "TIMESTAMP_MILLIS(_meta.ms)", "_PARTITIONTIME")
    with pytest.raises(InputError, match=message):
        set_up(changed.warehouse)


def test_a_partition_filter_that_no_run_would_give_is_refused(hire):
    table = hire.client.get_table(f"elsewhere.{hire.root.name}_raw.Rides")
    table.require_partition_filter = True
    hire.client.update_table(table, ["require_partition_filter"])
    with pytest.raises(InputError, match="Rides requires a partition filter"):
        set_up(hire.warehouse)


def test_a_missing_permission_is_named(hire, monkeypatch):
    def refuse(*_, **__):
        raise Forbidden("Access Denied")  # The emulator has no permissions.

    monkeypatch.setattr(hire.client, "get_table", refuse)
    with pytest.raises(InputError, match=r"Rides may not be read.* roles/bigquery.dataViewer on it to \S+@"):
        set_up(hire.warehouse)


def test_an_environment_names_another_table(hire, tmp_path):
    hire.ride(1, 1)
    hire.sql(f"CREATE OR REPLACE VIEW {{raw}}.few AS SELECT * REPLACE (fare * 2 AS fare) FROM {RIDES}")
    tables = f"    project: local\n    tables: {{ride_log: {hire.root.name}_raw.few}}\n"
    hire.variant(tmp_path, "include/lakehouse.yaml", "    project: local\n", tables).set_up().run(1)
    assert hire.fares() == [(1, "north", 20)]
