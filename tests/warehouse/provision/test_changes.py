"""Renames, wider types, changed keys and removed contracts, on a warehouse that has rows."""

import re
from decimal import Decimal

import pytest
from google.api_core.exceptions import BadRequest

from lakehouse.develop.check import analyzer_for
from lakehouse.errors import InputError
from lakehouse.operate import erase, quarantine
from lakehouse.operate.choice import Choice
from lakehouse.provision.refreshes import due_refreshes
from lakehouse.provision.setup import plan, set_up
from tests.support.blank import MODEL, Blank, write_blank

pytestmark = pytest.mark.slow
FILES = {
    "raw_bags.yaml": """
        kind: source
        feeds: bags
        arrival: loaded_at
        columns:
          bag_id: {type: STRING}
          flyer: {type: STRING}
          email: {type: STRING}
          fee: {type: INT64}
          paid_on: {type: DATE}
          loaded_at: {type: TIMESTAMP}
        """,
    "bags.yaml": """
        kind: entity
        table: stg_bags
        key: [bag_id]
        date: paid_on
        cluster_by: [fee]
        history: {table: bag_fees, valid_from: arrived_at, track: [fee]}
        columns:
          bag_id: {type: STRING}
          flyer: {type: STRING}
          email: {type: STRING, erasable_by: flyer}
          fee: {type: INT64, required: true}
          paid_on: {type: DATE}
        rules:
          NEGATIVE: fee >= 0
        """,
    "daily.yaml": """
        kind: gold
        key: [paid_on]
        date: paid_on
        columns:
          paid_on: {type: DATE}
          fee: {type: INT64}
        """,
    "daily.sqlx": MODEL + 'SELECT paid_on, SUM(fee) AS fee FROM ${ref("stg_bags")} GROUP BY 1',
}
IDS = """
    SELECT record_id, 'ACCEPTED' FROM {silver}.records_bags
    UNION ALL SELECT record_id, quarantine_status FROM {quarantine}.quarantine_invalid_bags
"""


def bag(key, fee, day=10, flyer="ann", names=None):
    row = {"bag_id": key, "flyer": flyer, "email": f"{flyer}@example.com", "fee": fee, "paid_on": "2026-10-09"}
    row["loaded_at"] = f"2026-10-{day:02} 09:00:00"
    return "raw_bags", {(names or {}).get(name, name): value for name, value in row.items()}


def changed(lake, *pairs):
    """Replaces each pattern in every contract and model."""
    for path in [*lake.root.glob("include/**/*.*"), *lake.root.glob("dataform/definitions/*.sqlx")]:
        text = path.read_text()
        for pattern, new in pairs:
            text = re.sub(pattern, new, text)
        path.write_text(text)
    return Blank(lake.root, lake.home)


def rename(old, new, was=None):
    return (rf"\b{old}\b", new), (rf"  {new}: \{{(was: (\w+|\[.*?\]), )?", f"  {new}: {{was: {was or old}, ")


def refusal(lake):
    with pytest.raises(InputError) as raised:
        set_up(lake.warehouse)
    return str(raised.value)


def statements_in(text):
    return "\n".join(line for line in text.splitlines() if line.startswith("    "))


def rows_written(lake):
    return lake.tuples("SELECT SUM(rows_written + rows_removed) FROM {ops}.changes")


@pytest.fixture
def small(tmp_path, shared_home):
    return Blank(write_blank(tmp_path, FILES), shared_home).set_up()


@pytest.fixture
def used(small):
    """A lost day, a fix, a dismissal, an open record and an erased person."""
    small.insert(bag("LOST", 7, 1), bag("A", 30), bag("B", -1), bag("C", -2), bag("D", None), bag("E", 5, flyer="eve"))
    small.silver(1, 10)
    assert small.replay([row | {"fee": "1"} for row in small.exported() if row["bag_id"] == "B"])[0][0] == "fixed"
    dismissed = [row["record_id"] for row in small.exported() if row["bag_id"] == "C"]
    quarantine.dismiss(small.warehouse, Choice(ids=dismissed), "someone", "a test")
    erase.erase(small.warehouse, "flyer", "eve", (), "someone", "a request")
    small.sql("DELETE FROM {bronze}.raw_bags WHERE bag_id = 'LOST'")
    small.run(1, 10)
    return small


def test_a_rename_keeps_values_ids_and_decisions_wherever_it_is_interrupted(used, monkeypatch):
    before, ids = used.contents("silver", "gold"), used.tuples(IDS)
    names = {"fee": "amount", "bag_id": "tag", "flyer": "member"}
    lake = changed(used, *(pair for old, new in names.items() for pair in rename(old, new)))
    planned = plan(lake.warehouse).changes
    assert f"rename fee to amount in {lake.project.name}_gold.daily" in planned
    assert {text.split()[0] for text in planned} == {"rename"}
    assert used.contents("silver", "gold") == before
    follow = plan(lake.warehouse).columns.follow()
    analyzer_for(lake.project).check(follow.sql, follow.parameter_types)

    # Each setup alters one of the seven tables, and stops before it has put back the clustering.
    run = lake.warehouse.run
    with monkeypatch.context() as patched:

        def run_and_crash(statement):
            rows = run(statement)
            if "RENAME COLUMN" in statement.sql:
                raise KeyboardInterrupt
            return rows

        patched.setattr(lake.warehouse, "run", run_and_crash)
        for _ in range(7):
            with pytest.raises(KeyboardInterrupt):
                set_up(lake.warehouse)
    with pytest.raises(BadRequest, match="set up for other contracts"):
        lake.accept(10)
    set_up(lake.warehouse)
    assert not list(due_refreshes(lake.warehouse))
    assert set_up(lake.warehouse).changes == []
    assert (lake.contents("silver", "gold"), lake.tuples(IDS)) == (before, ids)
    table = lake.client.get_table(f"{lake.project.names.dataset('silver')}.stg_bags")
    assert table.clustering_fields == ["amount"]
    assert [(row["tag"], row["quarantine_reasons"]) for row in lake.exported()] == [("D", "MISSING_AMOUNT")]

    # The quarantine is what a rebuild makes it, and the lost record is known when it comes again.
    written = rows_written(lake)
    lake.insert(bag("LOST", 7, 11, names=names))
    lake.silver(11)
    lake.read_all(refresh=True)
    lake.gold()
    assert (rows_written(lake), lake.accounting()) == (written, (8, 4, 1, 3))
    assert lake.tuples("SELECT amount FROM {gold}.daily") == [(43,)]

    assert '"fee" has been renamed to "amount"' in refusal(used)
    without = changed(lake, (r"was: \w+, ", ""))
    assert '1 orders to erase name the column "flyer"' in refusal(without)


def test_ids_and_decisions_follow_a_wider_type_and_a_forgotten_name(used):
    lake = changed(used, *rename("email", "address"))
    set_up(lake.warehouse)
    lake = changed(lake, ("was: email, ", ""), ("INT64", "NUMERIC"), ("fee >= 0", "fee >= -9"))
    follow = plan(lake.warehouse).columns.follow()
    analyzer_for(lake.project).check(follow.sql, follow.parameter_types)
    done = set_up(lake.warehouse)
    assert f"widened fee to NUMERIC in {lake.project.name}_silver.bag_fees" in done.changes
    assert done.changes[-1].startswith("updated the record ids of raw_bags")
    assert [due["entity"] for due in due_refreshes(lake.warehouse)] == ["bags"]
    lake.insert(bag("A", 30, 11, names={"email": "address"}), bag("F", "0.5", 11, names={"email": "address"}))
    lake.silver(11)
    assert lake.accounting() == (9, 5, 1, 3)
    lake.read_all(refresh=True)
    lake.gold()
    assert lake.tuples("SELECT bag_id, quarantine_status FROM {quarantine}.quarantine_invalid_bags") == [
        ("B", "RESOLVED"),
        ("C", "DISMISSED"),
        ("D", "OPEN"),
    ]
    assert (*lake.tuples("SELECT MAX(replay_of) FROM {bronze}.raw_bags")[0], "RESOLVED") in lake.tuples(IDS)
    assert lake.tuples("SELECT address FROM {silver}.stg_bags WHERE bag_id = 'E'") == [(None,)]
    assert lake.tuples("SELECT fee FROM {gold}.daily") == [(Decimal("43.5"),)]


def test_a_changed_key_and_going_back_need_only_the_next_run(small):
    small.insert(bag("A", 30), bag("A", 5, 11, flyer="eve"))
    small.run(10, 11)
    before = small.tuples("SELECT * FROM {silver}.bag_fees")
    wider = changed(small, (r"key: \[bag_id\]", "key: [bag_id, flyer]"))
    assert not any("lost" in change for change in set_up(wider.warehouse).changes)
    wider.gold()
    assert wider.status() == {"2026-10-09": ("WAITING", "refresh_finished")}
    wider.run(12)
    assert wider.tuples("SELECT flyer, fee, valid_to FROM {silver}.bag_fees") == [("ann", 30, None), ("eve", 5, None)]
    assert wider.tuples("SELECT fee FROM {gold}.daily") == [(35,)]

    small.set_up().run(12)
    assert small.tuples("SELECT * FROM {silver}.bag_fees") == before
    assert small.tuples("SELECT fee FROM {gold}.daily") == [(5,)]


def test_the_statements_of_a_refusal_settle_it(small):
    small.insert(bag("A", 30))
    small.run(10)
    lake = changed(
        small,
        *rename("paid_on", "day"),
        (r"  email: .*\n", ""),
        (r"fee: \{type: INT64(?=\}\n  day|, req)", "fee: {type: STRING"),
        ("fee >= 0", "fee != ''"),
        (r"SUM\(fee\)", "SUM(CAST(fee AS INT64))"),
    )
    message = refusal(lake)
    assert 'stg_bags is partitioned by "paid_on"' in message
    assert 'column "fee" is INT64, but the contract needs STRING' in message
    lake.sql(statements_in(message))
    lake.set_up()
    lake.run(10)
    assert lake.tuples("SELECT bag_id, fee, CAST(day AS STRING) FROM {silver}.stg_bags") == [("A", "30", "2026-10-09")]
    assert (lake.tuples("SELECT fee FROM {gold}.daily"), lake.accounting()) == ([(30,)], (1, 1, 0, 0))
    assert set_up(lake.warehouse).warnings == []


def test_a_column_that_is_in_the_way_is_merged_or_dropped_by_the_statements(small):
    small.insert(bag("A", 30))
    small.sql("ALTER TABLE {bronze}.raw_bags ADD COLUMN address STRING; ALTER TABLE {gold}.daily ADD COLUMN x INT64")
    lake = changed(small, *rename("email", "address"))
    message = refusal(lake)
    assert 'has both "address" and its former name "email"' in message
    lake.sql(statements_in(message))
    assert lake.set_up().tuples("SELECT address FROM {bronze}.raw_bags") == [("ann@example.com",)]


def test_row_access_policies_are_lifted_only_by_a_person(small):
    table = f"{small.project.names.dataset('gold')}.daily"
    small.sql(f"CREATE ROW ACCESS POLICY mine ON `{table}` GRANT TO ('allAuthenticatedUsers') FILTER USING (TRUE)")
    lake = changed(small, *rename("fee", "amount"))
    assert statements_in(refusal(lake)).strip() == f"DROP ALL ROW ACCESS POLICIES ON `{table}`;"
    lake.sql(statements_in(refusal(lake)))
    assert lake.set_up().tuples("SELECT amount FROM {gold}.daily") == []


def test_a_removed_contract_is_reported_until_its_table_is_dropped(small):
    (small.root / "include/contracts/daily.yaml").unlink()
    small.sql("CREATE TABLE {gold}.made_by_hand (x INT64); DROP TABLE {silver}.bag_fees")
    lake = Blank(small.root, small.home).set_up()
    (warning,) = set_up(lake.warehouse).warnings
    assert statements_in(warning).strip() == f"DROP TABLE `{lake.project.names.dataset('gold')}.daily`;"
    lake.sql(statements_in(warning))
    assert set_up(lake.warehouse).warnings == []


def test_someone_elses_table_is_never_altered_and_its_cost_is_told(tmp_path, shared_home):
    files = FILES | {"raw_bags.yaml": FILES["raw_bags.yaml"].replace("feeds:", "table: {raw}.bags\n        feeds:")}
    old = Blank(write_blank(tmp_path, files), shared_home)
    old.sql(
        "CREATE SCHEMA {raw}; CREATE TABLE {raw}.bags AS SELECT 'A' AS bag_id, 'ann' AS flyer, '' AS email, 30 AS fee, "
        "DATE '2026-10-09' AS paid_on, TIMESTAMP '2026-10-10' AS loaded_at"
    )
    (warning,) = set_up(old.warehouse).warnings
    assert re.search(r"not partitioned by the arrival of raw_bags, so each run scans all its rows.*\$0.01", warning)
    old.silver(10)
    ids = old.tuples(IDS)
    assert "add `named: fee`" in refusal(changed(old, *rename("fee", "amount")))
    lake = old.edited("include/contracts/raw_bags.yaml", "was: fee", "was: fee, named: fee")
    set_up(lake.warehouse)
    assert not list(due_refreshes(lake.warehouse))
    lake.read_all()
    assert (lake.tuples(IDS), lake.tuples("SELECT fee FROM {raw}.bags")) == (ids, [(30,)])


def test_a_references_edits_outlive_a_rename_and_its_key_may_change(tmp_path, shared_home):
    columns = "columns:\n  code: {type: STRING}\n  city: {type: STRING}\n"
    root = write_blank(tmp_path, FILES | {"places.yaml": f"kind: reference\nkey: [code]\n{columns}"})
    (root / "include/seeds").mkdir(exist_ok=True)
    (root / "include/seeds/places.csv").write_text("code,city\nSEA,Seattle\n")
    old = Blank(root, shared_home).set_up()
    old.sql("UPDATE {bronze}.places SET city = 'Tacoma' WHERE TRUE")
    lake = changed(old, *rename("city", "town")).set_up()
    lake.step("merge")
    assert lake.tuples("SELECT * FROM {silver}.places") == [("SEA", "Tacoma")]

    (root / "include/seeds/places.csv").write_text("code,year,town\nSEA,2026,Seattle\n")
    lake = changed(lake, (r"key: \[code\]\ncolumns:", "key: [code, year]\ncolumns:\n  year: {type: INT64}")).set_up()
    lake.step("merge")
    assert lake.tuples("SELECT code, year FROM {silver}.places") == [("SEA", 2026)]


def test_an_adopted_table_that_cannot_be_pruned_gets_a_warning_and_a_remedy(tmp_path, shared_home):
    lake = Blank(write_blank(tmp_path, FILES), shared_home)
    lake.client.create_dataset(lake.project.names.dataset("bronze"))
    lake.sql("CREATE TABLE {bronze}.raw_bags AS SELECT 'A' AS bag_id, 1 AS theirs, TIMESTAMP '2026-10-10' AS loaded_at")
    (warning,) = set_up(lake.warehouse).warnings
    assert 'raw_bags is not partitioned by "loaded_at", so each run scans all its rows' in warning
    lake.sql(statements_in(warning))
    assert set_up(lake.warehouse).warnings == []
    assert lake.tuples("SELECT bag_id, theirs FROM {bronze}.raw_bags") == [("A", 1)]
