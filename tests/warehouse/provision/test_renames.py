"""A rename that may change a value makes the next run read bronze again."""

import json
from decimal import Decimal

import pytest

from tests.support.blank import Blank, entity, write_blank
from tests.support.lake import edit

pytestmark = pytest.mark.slow
CONTRACT = "include/contracts/fees.yaml"


def delivered(tmp_path, shared_home, files, *rows):
    lake = Blank(write_blank(tmp_path, files), shared_home).set_up()
    lake.insert(*(("raw_fees", row | {"sent": "2026-10-01 09:00"}) for row in rows))
    lake.silver(1)
    return lake


def after(lake, old, new, column):
    """The run is of a later day, so that its lookback does not reach the rows."""
    lake = lake.edited(CONTRACT, old, new).set_up()
    lake.silver(20)
    return dict(lake.tuples(f"SELECT id, {column} FROM {{silver}}.stg_fees"))


@pytest.mark.parametrize(
    ("column", "renamed", "wanted"),
    [
        ("fee", "netFee: {was: fee, ", {1: 10, 2: 5}),
        ("netFee", "netFee: {was: fee, ", {1: 10, 2: 5}),
        ("netfee", "netFee: {", {1: None, 2: 5}),
    ],
)
def test_a_member_of_a_payload_is_read_again_under_its_names(tmp_path, shared_home, column, renamed, wanted):
    files = entity("fees", f"id INT64, {column} INT64", source="{arrival: sent, json_in: body}")
    lake = delivered(tmp_path, shared_home, files, {"body": '{"id": 1, "fee": 10}'}, {"body": '{"id": 2, "netFee": 5}'})
    assert after(lake, f"{column}: {{", renamed, "netFee") == wanted


def test_a_packed_decimal_is_decoded_under_its_former_name(tmp_path, shared_home):
    def event(key, fee):
        source = {"connector": "postgresql", "ts_ms": 1790845200000, "lsn": key}
        return {"body": json.dumps({"op": "c", "before": None, "after": {"id": key, "fee": fee}, "source": source})}

    files = entity("fees", "id INT64, fee NUMERIC", source="{arrival: sent, json_in: body, format: debezium}")
    files["fees.yaml"] = files["fees.yaml"].replace("NUMERIC}", "NUMERIC, scale: 2}")
    events = event(1, "B9A="), event(2, "1234"), event(3, {"scale": 1, "value": "B9A="})
    lake = delivered(tmp_path, shared_home, files, *events)
    assert after(lake, "fee: {", "amount: {was: fee, ", "amount") == {1: 20, 2: Decimal("-26588.24"), 3: 200}


def test_a_string_that_was_replaced_with_the_name_is_a_changed_rule(tmp_path, shared_home):
    files = entity("fees", "id INT64, cost INT64")
    files["fees.yaml"] += """  sort: {type: STRING, sql: "IF(cost > 0, 'cost', 'free')"}\n"""
    lake = delivered(tmp_path, shared_home, files, {"id": 1, "cost": 3})
    edit(lake.root / CONTRACT, "cost", "charge")
    assert after(lake, "charge: {", "charge: {was: cost, ", "sort") == {1: "charge"}


def test_another_column_of_a_table_that_is_read_in_place_is_read_again(tmp_path, shared_home):
    files = entity("fees", "id INT64, fee INT64", source="{arrival: sent, table: {raw}.fees}")
    lake = Blank(write_blank(tmp_path, files), shared_home)
    row = "1 AS id, 3 AS fee, 4 AS amount, TIMESTAMP '2026-10-01' AS sent"
    lake.sql(f"CREATE SCHEMA {{raw}}; CREATE TABLE {{raw}}.fees AS SELECT {row}")
    lake.set_up().silver(1)
    assert after(lake, "fee: {", "amount: {was: fee, ", "amount") == {1: 4}


def test_the_payload_itself_is_kept_under_the_name_payload(tmp_path, shared_home):
    files = entity("fees", "id INT64, payload STRING", source="{arrival: sent, json_in: payload}")
    lake = delivered(tmp_path, shared_home, files, {"payload": '{"id": 1}'})
    assert lake.tuples("SELECT id, payload FROM {silver}.stg_fees") == [(1, '{"id": 1}')]
