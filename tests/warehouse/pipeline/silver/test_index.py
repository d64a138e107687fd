"""The index finds what lies outside a run's days, and is made again whenever it could be wrong."""

import pytest

from lakehouse.provision.setup import set_up
from tests.support.blank import Blank, write_blank

LEDGER = {
    "raw_entries.yaml": """
        kind: source
        feeds: entries
        arrival: loaded_at
        columns:
          book: {type: STRING}
          line: {type: INT64}
          account: {type: NUMERIC}
          opened: {type: DATE}
          amount: {type: INT64}
          loaded_at: {type: TIMESTAMP}
        """,
    "entries.yaml": """
        kind: entity
        table: stg_entries
        key: [book, line]
        order_by: [amount DESC]
        select: entries.sql
        follows: {ref_accounts: [account, opened]}
        columns:
          book: {type: STRING}
          line: {type: INT64}
          account: {type: NUMERIC}
          opened: {type: DATE}
          amount: {type: INT64}
          holder: {type: STRING, derived: true}
        """,
    "entries.sql": """
        SELECT winners.*, accounts.holder
        FROM winners
        LEFT JOIN {{ silver.ref_accounts }} AS accounts ON account = accounts.number AND opened = accounts.since
        """,
    "ref_accounts.yaml": """
        kind: reference
        key: [number, since]
        columns:
          number: {type: NUMERIC}
          since: {type: DATE}
          holder: {type: STRING}
        """,
}
STATE = "SELECT amount, holder FROM {silver}.stg_entries"


def deliver(lake, arrived, amount=5):
    lake.sql(
        "INSERT {bronze}.raw_entries (book, line, account, opened, amount, loaded_at) "
        f"VALUES ('cash', 1, 7.50, DATE '2020-01-01', {amount}, TIMESTAMP '2026-10-{arrived:02}')"
    )
    lake.silver(arrived)


def open_account(lake):
    lake.sql("INSERT {bronze}.ref_accounts VALUES (7.5, DATE '2020-01-01', 'till')")
    lake.step("merge")


@pytest.fixture(scope="module")
def _ledger(tmp_path_factory, shared_home):
    return Blank(write_blank(tmp_path_factory.mktemp("ledger"), LEDGER), shared_home).set_up()


@pytest.fixture
def ledger(_ledger):
    deliver(_ledger.reset(), 10)
    return _ledger


def test_it_follows_a_record_to_an_earlier_day_without_being_made_again(ledger):
    ledger.sql("INSERT {ops}.index_entries (layout, record_count) SELECT MIN(layout), 0 FROM {ops}.index_entries")
    deliver(ledger, 1)
    deliver(ledger, 20)
    deliver(ledger, 28, amount=4)
    open_account(ledger)
    assert (ledger.accounting(), ledger.tuples(STATE)) == ((4, 2, 2, 0), [(5, "till")])
    assert ledger.tuples("SELECT COUNT(*) FROM {ops}.index_entries WHERE arrival_date IS NULL") == [(1,)]


EMPTY = "DELETE FROM {ops}.index_entries WHERE TRUE"
HARM = {
    "emptied": EMPTY,
    "of another layout": "UPDATE {ops}.index_entries SET layout = '', from_raw_entries = [0], of_keys = [0] WHERE TRUE",
    "records without hashes": f"UPDATE {{silver}}.records_entries SET record_hash = NULL WHERE TRUE; {EMPTY}",
}


@pytest.mark.parametrize("harm", HARM.values(), ids=HARM)
def test_a_repeat_and_an_old_winner_are_found_whatever_became_of_it(ledger, harm):
    ledger.sql(harm)
    deliver(ledger, 20)
    ledger.sql(harm)
    deliver(ledger, 28, amount=4)
    assert (ledger.accounting(), ledger.tuples(STATE)) == ((3, 2, 1, 0), [(5, None)])


def test_merge_makes_it_again_too(ledger):
    ledger.sql(EMPTY)
    open_account(ledger)
    assert ledger.tuples(STATE) == [(5, "till")]


def test_a_reconciliation_mends_hashes_that_no_count_shows_to_be_wrong(ledger):
    ledger.sql("UPDATE {ops}.index_entries SET from_raw_entries = [0], of_keys = [0] WHERE TRUE")
    ledger.read_all()
    deliver(ledger, 20)
    assert ledger.accounting() == (2, 1, 1, 0)


def test_follows_can_go_and_come_back(tmp_path, shared_home):
    lake, follows = Blank(write_blank(tmp_path, LEDGER), shared_home), "follows: {ref_accounts: [account, opened]}"
    lake = lake.set_up().edited("include/contracts/entries.yaml", follows, "follows: {}")
    set_up(lake.warehouse)
    deliver(lake, 10)
    lake = lake.edited("include/contracts/entries.yaml", "follows: {}", follows)
    set_up(lake.warehouse)
    open_account(lake)
    assert lake.tuples(STATE) == [(5, "till")]
