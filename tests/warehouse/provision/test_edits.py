"""After an edit of the project, runs end where a rebuild would, or setup refuses."""

import re

import pytest
from google.api_core.exceptions import BadRequest

from lakehouse.errors import InputError
from lakehouse.operate.forget import forget
from lakehouse.plan import plan_of
from lakehouse.project import Project
from lakehouse.provision import setup
from tests.support.blank import Blank, columns, entity, gold, write_blank
from tests.support.lake import day

pytestmark = pytest.mark.slow
CONTRACT, FIELDS = "include/contracts/fees.yaml", "id INT64, d DATE, fee INT64"
DAILY = gold("daily", "SELECT d, SUM(fee) AS total FROM @stg_fees GROUP BY d")
THEIRS = """
    CREATE SCHEMA IF NOT EXISTS {raw};
    CREATE TABLE {raw}.%s PARTITION BY DATE(sent) AS
    SELECT
      id, 'eu' AS shop, DATE '2026-10-01' AS d, fee,
      TIMESTAMP '2026-10-01 09:00:00' AS sent, TIMESTAMP '2026-10-01 10:00:00' AS loaded
    FROM UNNEST([STRUCT(1 AS id, 10 AS fee), (2, %d)])
"""


def row(key, fee, sent=1, table="raw_fees"):
    return table, {"id": key, "d": "2026-10-01", "fee": fee, "sent": f"2026-10-{sent:02} 09:00"}


def fees(lake):
    return lake.tuples("SELECT id, fee FROM {silver}.stg_fees")


def settle(lake):
    """Runs the statements that setup's refusal prints."""
    with pytest.raises(InputError) as refusal:
        lake.set_up()
    lake.sql("\n".join(re.findall(r"(?m)^    .*;$", str(refusal.value))))
    return lake.set_up()


@pytest.fixture
def in_place(tmp_path, shared_home):
    def make(*settings, keys="", more=""):
        files = entity("fees", FIELDS, *settings, source=f"{{arrival: sent, table: {{raw}}.fees{keys}}}")
        lake = Blank(write_blank(tmp_path, {"fees.yaml": files["fees.yaml"] + more}), shared_home)
        lake.sql(THEIRS % ("fees", -4))
        lake.set_up().silver(1)
        return lake

    return make


def test_a_fix_outlives_a_column_that_their_table_had_all_along(in_place):
    lake = in_place("rules: {NEGATIVE: fee >= 0}", keys=", append_only: false")
    lake.replay([line | {"fee": "4"} for line in lake.exported()])
    lake = lake.edited(CONTRACT, "columns:\n", "columns:\n  shop: {type: STRING}\n").set_up()
    lake.silver(3)
    assert fees(lake) == [(1, 10), (2, 4)]
    assert lake.tuples("SELECT quarantine_status FROM {quarantine}.quarantine_invalid_fees") == [("RESOLVED",)]


@pytest.mark.parametrize(
    ("old", "new"),
    [("  d: {type: DATE}\n", ""), ("sent,", "sent, duplicate_on: [id],"), ("sent,", "sent, append_only: false,")],
)
def test_other_record_ids_are_refused_once_a_decision_names_one(in_place, old, new):
    lake = in_place("rules: {NEGATIVE: fee >= 0}")
    lake.replay([line | {"fee": "4"} for line in lake.exported()])
    with pytest.raises(InputError, match="1 rows were fixed or dismissed"):
        lake.edited(CONTRACT, old, new).set_up()


def test_a_run_that_no_setup_came_before_undoes_no_fix(in_place):
    lake = in_place("rules: {NEGATIVE: fee >= 0}")
    lake.replay([line | {"fee": "4"} for line in lake.exported()])
    before = lake.contents("silver", "quarantine")
    changed = lake.edited(CONTRACT, "sent,", "sent, duplicate_on: [id],")
    with pytest.raises(BadRequest, match="set up for other contracts"):
        changed.silver(2)
    with pytest.raises(InputError, match="set up for other contracts"):
        setup.notice_losses(changed.warehouse)
    lake.silver(2)
    assert lake.contents("silver", "quarantine") == before


def test_no_step_writes_while_setup_has_a_column_to_tag(tmp_path, shared_home):
    files = entity("fees", f"{FIELDS}, payer STRING", "date: d") | DAILY
    lake = Blank(write_blank(tmp_path, files), shared_home).set_up()
    lake.insert(row(1, 10))
    lake.accept(1)
    tagged = lake.variant(tmp_path, CONTRACT, "payer: {", "payer: {sensitivity: restricted, ")
    with pytest.raises(BadRequest, match="set up for other contracts"):
        tagged.step("merge")
    lake.silver(1)
    with pytest.raises(BadRequest, match="set up for other contracts"):
        tagged.gold()
    assert lake.tuples("SELECT total FROM {gold}.daily") == []
    tagged.set_up().gold()
    assert lake.tuples("SELECT total FROM {gold}.daily") == [(10,)]


def test_no_project_writes_after_a_setup_that_was_cut_off(in_place, monkeypatch):
    def cut_off(*_):
        raise KeyboardInterrupt

    old = in_place()
    new = old.edited(CONTRACT, "columns:\n", "columns:\n  shop: {type: STRING}\n")
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(setup.StoredColumns, "follow", cut_off)
        new.set_up()
    for lake in (old, new):
        with pytest.raises(BadRequest, match="set up for other contracts"):
            lake.read_all()
    new.set_up().silver(2)
    assert (new.accounting(), fees(new)) == ((2, 2, 0, 0), [(1, 10), (2, -4)])


def test_a_source_with_a_fix_keeps_its_name_until_someone_gives_that_up(tmp_path, shared_home):
    source = "kind: source\nfeeds: fees\narrival: sent\ntable: {raw}.fees\n" + columns(f"{FIELDS}, sent TIMESTAMP")
    fed = "kind: entity\ntable: stg_fees\nkey: [id]\nrules: {NEGATIVE: fee >= 0}\n" + columns(FIELDS)
    lake = Blank(write_blank(tmp_path, {"old.yaml": source, "fees.yaml": fed}), shared_home)
    lake.sql(THEIRS % ("fees", -4))
    lake.set_up().silver(1)
    lake.replay([line | {"fee": "4"} for line in lake.exported()])
    (lake.root / "include/contracts/old.yaml").rename(lake.root / "include/contracts/new.yaml")
    lake = Blank(lake.root, shared_home)
    with pytest.raises(InputError, match="if this is old under another name"):
        lake.set_up()
    forget(settle(lake).warehouse, "old", None, "tester", "renamed")
    lake.silver(2)
    assert (lake.accounting(), fees(lake)) == ((2, 1, 0, 1), [(1, 10)])


def test_an_upgrade_with_other_rules_waits_for_someone_to_vouch_for_the_sources(in_place):
    lake = in_place()
    lake.sql("UPDATE {ops}.state SET schema_version = 2, silver_rules = 'others', origins = NULL WHERE TRUE")
    with pytest.raises(InputError, match="if raw_fees kept the same name"):
        setup.upgrade(lake.warehouse)
    assert settle(lake).tuples("SELECT rules FROM {ops}.accounting") == [(None,)]
    lake.silver(20)
    assert (lake.accounting(), fees(lake)) == ((2, 2, 0, 0), [(1, 10), (2, -4)])


@pytest.mark.parametrize(("old", "new"), [("key: [code]", "key: [code, region]"), ("  note: {type: STRING}\n", "")])
def test_edits_in_the_warehouse_outlive_an_edit_of_a_seeded_references_contract(tmp_path, shared_home, old, new):
    rates = "kind: reference\nkey: [code]\n" + columns("code STRING, region STRING, rate INT64, note STRING")
    root = write_blank(tmp_path, entity("fees", FIELDS) | {"rates.yaml": rates})
    (root / "include/seeds").mkdir(exist_ok=True)
    (root / "include/seeds/rates.csv").write_text("code,region,rate,note\nA,eu,1,x\nB,eu,2,x\nC,eu,3,x\n")
    lake = Blank(root, shared_home).set_up()
    lake.sql("UPDATE {bronze}.rates SET rate = 9 WHERE code = 'A'; DELETE FROM {bronze}.rates WHERE code = 'B'")
    lake = lake.edited("include/contracts/rates.yaml", old, new)
    lake = lake.set_up() if new else settle(lake)
    assert lake.tuples("SELECT code, rate FROM {bronze}.rates") == [("A", 9), ("C", 3)]
    lake.edited("include/seeds/rates.csv", "C,eu,3", "C,eu,4").set_up()
    assert lake.tuples("SELECT code, rate FROM {bronze}.rates") == [("A", 9), ("C", 4)]


def test_a_key_that_takes_in_such_a_column_doubles_no_row(in_place):
    lake = in_place(more='  code: {type: STRING, sql: "CAST(id AS STRING)"}\n')
    lake = lake.edited(CONTRACT, "key: [id]", "key: [code]").set_up()
    lake.silver(2)
    lake = lake.edited(
        CONTRACT, 'CAST(id AS STRING)"}', 'shop || CAST(id AS STRING)"}\n  shop: {type: STRING}'
    ).set_up()
    lake.silver(3)
    assert fees(lake) == [(1, 10), (2, -4)]


def test_another_table_for_the_environment_is_read_whole(in_place):
    lake = in_place()
    lake.sql(THEIRS % ("corrected", 4))
    lake.sql("SELECT COUNT(*) FROM `local.{raw}.INFORMATION_SCHEMA.PARTITIONS`")  # It is older than the next read.
    lake.read_all()
    moved = f"    project: local\n    tables: {{raw_fees: {lake.root.name}_raw.corrected}}\n"
    (lake := lake.edited("include/lakehouse.yaml", "    project: local\n", moved).set_up()).silver(20)
    assert fees(lake) == [(1, 10), (2, 4)]


def test_a_table_of_which_state_has_no_note_may_be_another(in_place):
    lake = in_place()
    lake.sql("UPDATE {ops}.state SET origins = NULL WHERE TRUE")
    assert lake.set_up().tuples("SELECT rules FROM {ops}.accounting") == [(None,)]


def test_another_arrival_is_refused_until_someone_settles_it(in_place):
    lake = in_place().edited(CONTRACT, "arrival: sent", "arrival: loaded")
    with pytest.raises(InputError, match="counted by `arrival: sent`"):
        lake.set_up()
    settle(lake).read_all()
    forget(lake.warehouse, "raw_fees", (day(1), day(1)), "tester", "counted by another arrival")
    assert (lake.accounting(), fees(lake)) == ((2, 2, 0, 0), [(1, 10), (2, -4)])


def test_a_source_whose_rows_only_silver_has_cannot_feed_another_entity(tmp_path, shared_home):
    source = "kind: source\nfeeds: fees\narrival: sent\n" + columns(f"{FIELDS}, sent TIMESTAMP")
    files = entity("fees", FIELDS) | entity("others", FIELDS) | {"extra.yaml": source}
    lake = Blank(write_blank(tmp_path, files), shared_home).set_up()
    lake.insert(row(2, 5, table="extra"))
    lake.silver(1)
    lake.sql("DELETE FROM {bronze}.extra WHERE TRUE")
    lake.silver(2)
    with pytest.raises(InputError, match="fees has the only copy of 1 rows"):
        lake.edited("include/contracts/extra.yaml", "feeds: fees", "feeds: others").set_up()


def test_a_table_that_was_away_catches_up(tmp_path, shared_home):
    lake = Blank(write_blank(tmp_path, entity("fees", FIELDS)), shared_home).set_up()
    lake.insert(row(1, 10))
    lake.silver(1)
    lake = lake.edited(CONTRACT, "table: stg_fees", "#table").set_up()
    lake.insert(row(1, 11, 2), row(2, 5, 2))
    lake.silver(2)
    (lake := lake.edited(CONTRACT, "#table", "table: stg_fees").set_up()).silver(3)
    assert fees(lake) == [(1, 11), (2, 5)]
    lake.sql("DELETE FROM {silver}.stg_fees WHERE TRUE")
    lake.set_up().silver(4)
    assert fees(lake) == [(1, 11), (2, 5)], "a later loss is still noticed"


def test_a_seed_that_changed_while_its_reference_was_away_is_applied(tmp_path, shared_home):
    rates = "kind: reference\nkey: [code]\n" + columns("code STRING, rate INT64")
    root = write_blank(tmp_path, entity("fees", FIELDS) | {"rates.yaml": rates})
    (root / "include/seeds").mkdir(exist_ok=True)
    (seed := root / "include/seeds/rates.csv").write_text("code,rate\nA,1\n")
    Blank(root, shared_home).set_up()
    away = (contract := root / "include/contracts/rates.yaml").rename(tmp_path / "rates.yaml")
    seed.unlink()
    Blank(root, shared_home).set_up()
    away.rename(contract)
    seed.write_text("code,rate\nA,5\n")
    assert Blank(root, shared_home).set_up().tuples("SELECT rate FROM {bronze}.rates") == [(5,)]


@pytest.mark.parametrize(
    ("contract", "column"),
    [(CONTRACT, "  fee: {type: INT64}"), ("include/contracts/daily.yaml", "  total: {type: INT64}")],
)
def test_a_column_that_was_dropped_and_is_back_before_any_run_is_filled(tmp_path, shared_home, contract, column):
    lake = Blank(write_blank(tmp_path, entity("fees", FIELDS, "date: d") | DAILY), shared_home).set_up()
    lake.insert(row(1, 10))
    lake.run(1)
    lake = settle(lake.edited(contract, column, "#column")).edited(contract, "#column", column).set_up()
    lake.run(20)
    assert (fees(lake), lake.tuples("SELECT total FROM {gold}.daily")) == ([(1, 10)], [(10,)])


def test_a_key_that_becomes_sensitive_leaves_the_doubts(tmp_path, shared_home):
    lake = Blank(write_blank(tmp_path, entity("fees", FIELDS)), shared_home).set_up()
    lake.insert(row(777, 10), row(777, 11))
    lake.silver(1)
    (lake := lake.edited(CONTRACT, "id: {type: INT64", "id: {type: INT64, sensitivity: restricted").set_up()).silver(2)
    assert lake.tuples("SELECT DISTINCT row_key FROM {ops}.doubts") == [("{}",)]


def test_a_select_cannot_include_a_file(tmp_path):
    select = {"fees.sql": 'SELECT * REPLACE ({{ project_sql("part.sql") }} AS fee) FROM winners', "part.sql": "fee * 2"}
    with pytest.raises(InputError, match="project_sql"):
        plan_of(Project(write_blank(tmp_path, entity("fees", FIELDS, "select: fees.sql") | select)))
