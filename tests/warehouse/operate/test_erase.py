"""What an erasure reaches, and what keeps its values from coming back."""

import hashlib

import pytest
from google.api_core.exceptions import BadRequest, GoogleAPICallError

from lakehouse.errors import InputError
from lakehouse.operate import quarantine
from lakehouse.operate.choice import Choice
from lakehouse.operate.erase import erasable_rows, erase, where_values_remain
from lakehouse.pipeline import Run, midnight
from lakehouse.pipeline.bronze.seeds import seed
from lakehouse.pipeline.silver.accept import reread
from lakehouse.provision.setup import set_up
from tests.support.charity import DERIVED, PATRON, PHONE
from tests.support.lake import day

pytestmark = pytest.mark.slow
ENTITY = "include/contracts/gifts.yaml"


def test_an_erasure_reaches_every_table_and_outlives_deliveries_and_refreshes(charity):
    charity.give(1, "D1", 1)
    charity.give(2, "D2", 1)
    charity.give(3, "D1", 1, -5)
    charity.message("bad amount", "D1", "x")
    charity.message("cut short", "D1", 5, cut=-9)
    charity.run(1)
    counted, before = charity.accounting(), charity.contents(*DERIVED)

    counts = erasable_rows(charity.warehouse, "donor", "D1", charity.computed)
    assert charity.contents(*DERIVED) == before
    assert [row["erased_rows"] for row in counts] == [1, 1, 0, 0, 0, 1, 3, 1, 1], counts

    charity.erase("D1")
    charity.gold()
    kept = (2, 10, "d2@example.com", "Dear d2@example.com")
    assert charity.tables_with("d1@") == []
    assert (charity.receipts(), charity.accounting()) == ([(1, 10, None, None), kept], counted)
    assert charity.tuples("SELECT column_name, person, reason FROM {ops}.erasures") == [
        ("donor", "someone", "asked to")
    ]
    assert "D1" not in repr(charity.tuples("SELECT * FROM {ops}.erasures"))

    charity.give(1, "D1", 1, sent=2)
    charity.give(5, "D1", 2)
    charity.give(6, "D1", 2, -1)
    charity.run(2)
    assert charity.tables_with("d1@") == []
    charity.read_all(refresh=True)
    charity.gold()
    assert charity.tables_with("d1@") == []
    assert (charity.receipts(), charity.accounting()) == (
        [(1, 10, None, None), kept, (5, 10, None, None)],
        (8, 3, 1, 4),
    )
    assert charity.tuples("SELECT COUNT(email) FROM {raw}.gifts") == [(6,)]


def test_a_held_date_loses_what_was_computed_from_the_value_and_what_remains_is_listed(charity):
    charity.give(1, "D1", 1)
    charity.give(2, "D2", 1)
    charity.run(1)
    charity.give(3, "D1", 1, 5000, sent=2)
    charity.run(2)
    codes = {donor: hashlib.sha256(f"{donor}@example.com".encode()).hexdigest() for donor in ("d1", "d2")}
    assert charity.tables_with(codes["d1"]) == [
        "gold.receipts",
        "gold.receipts_versions",
        "ops.computed_receipts",
        "gold.senders",
    ]

    charity.erase("D1")
    charity.gold()
    assert charity.status() == {"2026-10-01": ("HELD", "huge_gift")}
    assert charity.receipts() == [(1, 10, None, None), (2, 10, "d2@example.com", "Dear d2@example.com")]
    assert charity.tables_with("d1@") == charity.tables_with(codes["d1"]) == []
    assert charity.tables_with(codes["d2"]) == ["gold.receipts", "gold.receipts_versions", "ops.computed_receipts"]
    assert charity.tuples("SELECT first_sender, gifts FROM {gold}.senders") == [(None, 2)]
    assert charity.tuples("SELECT email FROM {gold}.thanks") == [("office@example.com",)] * 2
    remaining = where_values_remain(charity.warehouse, "donor")
    assert remaining[0].endswith("_raw.gifts")
    assert "records of gifts whose donor is NULL" in remaining
    assert remaining[-1].endswith("until it publishes 2026-10-01")


def test_a_table_that_is_in_no_contract_is_erased_and_listed(charity):
    charity.give(1, "D1", 1)
    charity.give(2, "D2", 1)
    charity.silver(1)
    charity.sql("""
        CREATE TABLE {gold}.former AS
        SELECT donor, CONCAT('old-', email) AS email, UPPER(CONCAT('Dear ', email, '.')) AS greeting
        FROM {silver}.stg_gifts;
        CREATE TABLE {silver}.former AS
        SELECT gift, [email] AS contacts, CONCAT('jo.', 'd1', '@example.com') AS other FROM {silver}.stg_gifts
    """)
    try:
        charity.erase("D1")
        assert charity.tuples("SELECT * FROM {gold}.former") == [
            ("D1", None, None),
            ("D2", "old-d2@example.com", "DEAR D2@EXAMPLE.COM."),
        ]
        other = "jo.d1@example.com"
        assert charity.tuples("SELECT * FROM {silver}.former") == [(1, [], other), (2, ["d2@example.com"], other)]
        assert sum(".former, which is in no" in place for place in where_values_remain(charity.warehouse, "donor")) == 2
    finally:
        charity.sql("DROP TABLE {gold}.former; DROP TABLE {silver}.former")


def test_a_build_from_before_an_erasure_is_not_published(charity):
    charity.give(1, "D1", 1)
    charity.silver(1)
    charity.step("judge")
    prefix = charity.build()
    charity.erase("D1")
    with pytest.raises(GoogleAPICallError, match=f"{prefix}_batch"):
        charity.publish(prefix)
    assert charity.receipts() == []
    charity.gold()
    assert charity.receipts() == [(1, 10, None, None)]


def test_records_whose_rows_have_left_bronze_are_erased_too(charity):
    charity.give(1, "D1", 1)
    charity.give(2, "D1", 1, -5)
    charity.give(3, "D2", 2)
    charity.run(1, 2)
    charity.sql("DELETE FROM {raw}.gifts WHERE donor = 'D1'")
    charity.erase("D1")
    charity.read_all(refresh=True)
    charity.gold()
    assert (charity.tables_with("d1@"), charity.receipts()[0]) == ([], (1, 10, None, None))


def test_a_correction_is_still_told_from_the_row_that_was_dismissed(charity):
    charity.message("e", "id|7 1", -50)
    charity.run(1)
    quarantine.dismiss(charity.warehouse, Choice(rule="NO_AMOUNT"), "someone", "it will be sent again")
    charity.message("e", "id|7 1", 50, sent=2)
    charity.message("cut short", "id|7 1", 5, sent=2, cut=-9)
    charity.run(2)
    charity.erase("id|7 1")
    assert charity.tables_with("d1@") == []
    charity.read_all(refresh=True)
    charity.gold()
    assert (charity.receipts(), charity.tables_with("d1@")) == ([(4, 50, None, None)], [])
    [(outcome, because)] = charity.replay([row | {"body": "{}"} for row in charity.exported()])
    assert (outcome, because[:21]) == ("still bad", "its person was erased")


@pytest.mark.parametrize("is_fixed_first", [True, False])
def test_a_row_that_named_the_wrong_person_is_erased_with_the_one_that_its_fix_names(charity, is_fixed_first):
    charity.give(1, "typo", 1, -5)
    charity.give(2, "D2", 1, -5)
    charity.silver(1)
    fixes = [row | {"amount": "5", "donor": row["donor"].replace("typo", "D1")} for row in charity.exported()]
    if is_fixed_first:
        charity.replay(fixes)
        counts = erasable_rows(charity.warehouse, "donor", "D1", charity.computed)
        assert [row["erased_rows"] for row in counts if "quarantine" in row["table_name"]] == [1]
        charity.sql("CREATE TABLE {gold}.notes AS SELECT CONCAT('Ask ', email) AS note FROM {silver}.stg_gifts")
        try:
            charity.erase("D1")
            assert set(charity.tuples("SELECT note FROM {gold}.notes")) == {(None,), ("Ask d2@example.com",)}
        finally:
            charity.sql("DROP TABLE {gold}.notes")
    else:
        charity.erase("D1")
        charity.replay(fixes)
    emails = "SELECT gift, email FROM {quarantine}.quarantine_invalid_gifts"
    assert (charity.tuples(emails), charity.tables_with("typo@")) == ([(1, None), (2, "d2@example.com")], [])

    charity.sql("DROP TABLE {ops}.resolutions")
    relaxed = charity.set_up().changed(ENTITY, "amount > 0", "amount != 0").set_up()
    relaxed.silver(1)
    assert (relaxed.tuples(emails), relaxed.tables_with("typo@")) == ([(1, None), (2, "d2@example.com")], [])
    assert relaxed.accounting() == (4, 2, 0, 2)


def test_a_fix_that_has_left_bronze_still_says_whose_its_original_is(charity):
    charity.message("e", "typo", -5)
    charity.message("f", "D2", -5, email="d2@example.com")
    charity.silver(1)
    charity.replay([row | {"body": row["body"].replace("typo", "D1").replace("-5", "5")} for row in charity.exported()])
    charity.sql("DELETE FROM {bronze}.gift_messages WHERE TRUE")
    charity.erase("D1")
    assert charity.tables_with("d1@") == []
    assert "quarantine.quarantine_invalid_gifts" in charity.tables_with("d2@")


def test_an_order_of_release_2_that_missed_the_original_of_a_fix_must_be_repeated(charity):
    charity.message("e", "typo", -5)
    charity.silver(1)
    charity.replay([row | {"body": row["body"].replace("typo", "D1").replace("-5", "5")} for row in charity.exported()])
    subject = hashlib.sha256(b"donor D1").hexdigest()
    charity.sql(f"""
        INSERT INTO {{ops}}.erasures (column_name, subject) VALUES ('donor', '{subject}');
        UPDATE {{silver}}.records_gifts SET email = NULL WHERE TRUE;
        UPDATE {{silver}}.stg_gifts SET email = NULL WHERE TRUE;
        UPDATE {{silver}}.gift_history SET email = NULL WHERE TRUE;
        UPDATE {{ops}}.state
        SET schema_version = 2, erased_subjects = NULL, erasable_columns = NULL, erasure_rules = NULL WHERE TRUE
    """)
    assert charity.tables_with("d1@") == ["quarantine.quarantine_invalid_gifts"]
    assert "repeat each `lakehouse erase`" in refusal(charity)
    charity.erase("D1")
    assert charity.tables_with("d1@") == []
    charity.set_up().read_all(refresh=True)
    assert (charity.tables_with("d1@"), charity.accounting()) == ([], (2, 1, 0, 1))


def test_a_ledger_loses_the_values_under_any_name_and_at_any_depth(charity):
    charity.give(1, "D1", 1)
    charity.silver(1)
    examples = {
        '{"Email":"d1@example.com","office":"d2@example.com"}': '{"Email":null,"office":"d2@example.com"}',
        '{"emails":["d1@example.com","ad1@example.com"],"n":5}': '{"emails":[null,"ad1@example.com"],"n":5}',
        '{"a":{"note":"Dear D1@example.com, thanks"}}': '{"a":{"note":null}}',
    }
    charity.sql(f"INSERT INTO {{ops}}.verdicts (examples) VALUES ({[*examples]})")
    charity.sql(f"INSERT INTO {{ops}}.lines (line_after) VALUES ({[*examples][1]!r})")
    with pytest.raises(BadRequest, match="The reason is kept"):
        erase(charity.warehouse, "donor", "D1", (), "someone", "Asked by d1@example.com.")
    charity.erase("D1")
    assert charity.tuples("SELECT examples FROM {ops}.verdicts") == [([*examples.values()],)]
    assert charity.tuples("SELECT line_before, line_after FROM {ops}.lines") == [(None, [*examples.values()][1])]


def refusal(charity):
    with pytest.raises(InputError) as refused:
        set_up(charity.warehouse)
    with pytest.raises(BadRequest, match="Run `lakehouse setup`"):
        run, source = Run("test"), charity.project.sources["gift_log"]
        charity.warehouse.run(reread(charity.project, source, [day(1)], run, midnight(day(2))))
    return str(refused.value)


def follow_advice(charity, message):
    charity.sql(message[message.index("UPDATE") :].removesuffix("Nothing was changed."))
    set_up(charity.warehouse)


def test_a_contract_that_would_undo_an_erasure_is_refused_until_the_order_is_repeated(charity):
    charity.give(1, "c71", 1)
    charity.silver(1)
    charity.erase("c71")
    for new in ("", ", erasable_by: gift"):
        assert 'no longer erasable by "donor"' in refusal(charity.changed(ENTITY, ", erasable_by: donor", new))
    upper = charity.changed(ENTITY, "donor: {type: STRING}", "donor: {type: STRING, upper: true}")
    message = refusal(upper)
    assert '"donor" was STRING and is now STRING with upper' in message

    # Whoever follows only half of the advice is stopped again.
    with pytest.raises(InputError, match="erased values would come back"):
        follow_advice(upper, message)
    upper.erase("c71")
    set_up(upper.warehouse)
    upper.read_all(refresh=True)
    assert upper.tuples("SELECT donor, email FROM {silver}.stg_gifts") == [("C71", None)]


def test_a_select_may_change_unless_it_spells_the_person_in_another_way(charity):
    charity.message("e", "D1", 5)
    charity.silver(1)
    charity.erase("D1")
    donor = "JSON_VALUE(payload, '$.donor')"
    prefixed = charity.changed("include/sql/messages.sql", donor, f"CONCAT('donor-', {donor})")
    assert "gift_messages.yaml: the rules have changed, and erased values would come back" in refusal(prefixed)
    harmless = charity.changed("include/sql/messages.sql", donor, f"TRIM({donor})")
    set_up(harmless.warehouse)
    charity.sql("DELETE FROM {silver}.records_gifts WHERE TRUE")
    assert "the records of gifts are lost" in refusal(prefixed)


@pytest.mark.parametrize(
    "loss", ["DELETE FROM {ops}.erasures WHERE TRUE", "DROP TABLE {ops}.erasures; DROP TABLE {ops}.state"]
)
def test_silver_stops_while_the_ledger_lacks_an_order(charity, loss):
    charity.give(1, "D1", 1)
    charity.silver(1)
    charity.erase("D1")
    charity.sql(loss)
    charity.give(2, "D1", 2)
    assert "may have lost orders to erase" in refusal(charity)
    charity.erase("D2")
    message = refusal(charity)

    charity.erase("D1")
    follow_advice(charity, message)
    charity.silver(2)
    assert charity.tuples("SELECT gift, email FROM {silver}.stg_gifts") == [(1, None), (2, None)]


def test_the_orders_of_release_2_are_counted_and_hold(charity):
    charity.give(1, "D1", 1)
    subject = hashlib.sha256(b"donor D1").hexdigest()
    charity.sql(f"""
        INSERT INTO {{ops}}.erasures (column_name, subject) VALUES ('donor', '{subject}');
        UPDATE {{ops}}.state
        SET schema_version = 2, erased_subjects = NULL, erasable_columns = NULL, erasure_rules = NULL WHERE TRUE
    """)
    set_up(charity.warehouse)
    charity.silver(1)
    assert charity.tuples("SELECT gift, email FROM {silver}.stg_gifts") == [(1, None)]
    charity.sql("DELETE FROM {ops}.erasures WHERE TRUE")
    assert "may have lost orders to erase" in refusal(charity)


def test_private_seeds_reach_bronze_without_being_parameters(charity):
    assert charity.tuples("SELECT * FROM {bronze}.ref_patrons") == [(PATRON, PHONE)]
    assert seed(charity.project).parameters == {}
    edited = charity.changed("include/seeds/ref_patrons.csv", PHONE, "555-0199").set_up()
    assert edited.tuples("SELECT * FROM {bronze}.ref_patrons") == [(PATRON, "555-0199")]


@pytest.mark.parametrize(
    ("column", "value", "reason", "message"),
    [
        ("donr", "D1", "x", 'Did you mean "donor"'),
        ("donor", " ", "x", "Give the person's"),
        ("donor", "D1", "", "reason"),
    ],
)
def test_a_wrong_order_is_refused(_charity, column, value, reason, message):
    with pytest.raises(InputError, match=message):
        erase(_charity.warehouse, column, value, (), "someone", reason)
