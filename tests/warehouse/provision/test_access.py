"""Tags, row policies, views and a borrowed bronze, on the emulator."""

import base64
import json
import re
from datetime import date

import pytest
from google.cloud import bigquery
from google.oauth2.credentials import Credentials

from lakehouse.errors import InputError
from lakehouse.local import services
from lakehouse.pipeline import Run, Window
from lakehouse.pipeline.bronze import seeds
from lakehouse.pipeline.steps import steps_of
from lakehouse.project import Project
from lakehouse.project.environment import LOCAL_CALLER
from lakehouse.provision.setup import set_up
from lakehouse.schema.tables import tables_of
from lakehouse.warehouse import Warehouse
from tests.support.lake import Lake, edit
from tests.support.rows import booking, event, flight

pytestmark = pytest.mark.slow

SETTINGS = "include/lakehouse.yaml"
TAG = "projects/p/locations/us/taxonomies/1/policyTags/2"
CUSTOMER = "C-never-shown"
ODD_CARRIER = "X') OR ('1' = '1"


def configured(root, settings):
    edit(root / SETTINGS, "    project: local\n", f"    project: local\n    {settings}\n")
    return root


def tagged(lake):
    schemas = {f"{t.layer}.{t.name}": lake.client.get_table(t.id).schema for t in tables_of(lake.project)}
    return {
        f"{table}.{field.name}"
        for table, schema in schemas.items()
        for field in schema
        if field.policy_tags and field.policy_tags.names == (TAG,)
    }


def test_every_column_that_holds_a_customer_is_tagged_and_stays_so(new_project, shared_home):
    lake = Lake(new_project(), shared_home).set_up()
    assert tagged(lake) == set()
    lake = Lake(configured(lake.root, f"policy_tags: {{restricted: {TAG}}}"), shared_home).set_up()
    before = tagged(lake)

    lake.insert(
        flight("F", 12, seats=1),
        booking("A", customer_id=CUSTOMER, seat_number="1A"),
        booking("B", customer_id=CUSTOMER, seat_number="1A"),
        booking("rejected", customer_id=CUSTOMER, fare=-1),
        event("C", passenger_id=CUSTOMER),
        event("rejected too", passenger_id=CUSTOMER, total_amount="much"),
    )
    lake.run(10)
    assert lake.status() == {"2026-10-12": ("HELD", "no_overbooking")}
    contracts = lake.root / "include/contracts"
    edit(contracts / "raw_flight_bookings.yaml", "columns:\n", "columns:\n  note: {type: STRING}\n")
    edit(contracts / "bookings.yaml", "Who booked.", "The customer.")
    # Without the id, as an older checkout would have it: a migration must keep the tags that it finds.
    lake = lake.edited(SETTINGS, TAG, '""').set_up()
    lake.read_all(refresh=True)
    lake.gold()

    holding = {
        f"{table.layer}.{table.name}.{name}"
        for table in tables_of(lake.project)
        for row in lake.sql(f"SELECT * FROM `{table.id}`")
        for name, value in row.items()
        if CUSTOMER in str(value)
    }
    assert {"silver.stg_flight_bookings.customer_id", "quarantine.quarantine_invalid_bookings.raw_record"} < holding
    assert holding <= before == tagged(lake)
    assert set_up(lake.warehouse).changes == []


def test_a_reader_sees_only_its_carrier_and_publication_goes_on(new_project, shared_home):
    readers = {"user:of@example.com": ["OF"], "user:odd@example.com": [ODD_CARRIER]}
    access = f"row_access: {json.dumps({'fct_flight_performance': {'column': 'carrier_code', 'readers': readers}})}"
    root = configured(new_project(), access)
    with pytest.raises(InputError, match="would hide gold from the local pipeline"):
        Project(root)
    lake = Lake(configured(root, f'members: {{gold: ["{LOCAL_CALLER}"]}}'), shared_home).set_up()
    table = f"{lake.project.names.dataset('gold')}.fct_flight_performance"

    def client_of(email):
        # The emulator takes the caller from the token's claims, and checks no signature.
        token = f"e30.{base64.urlsafe_b64encode(json.dumps({'email': email}).encode()).decode()}.unsigned"
        endpoint = services.start_warehouse(shared_home)[services.WAREHOUSE_VARIABLE]
        return bigquery.Client("local", Credentials(token), client_options={"api_endpoint": endpoint})

    def seen_by(email, source=table):
        return sorted(row[0] for row in client_of(email).query(f"SELECT carrier_code FROM `{source}`").result())

    def readers_of_table():
        return lake.client.get_iam_policy(table)["roles/bigquery.dataViewer"]

    lake.warehouse = Warehouse(lake.project, client_of(lake.project.names.service_account("pipeline")))
    lake.insert(flight("F", 12), flight("G", 12, carrier_code="ZZ"), flight("H", 12, carrier_code=ODD_CARRIER))
    lake.run(10, sources=["raw_flights"])
    lake.insert(booking("A", "11 09:00", flight_id="G"))
    lake.run(11, sources=["raw_flight_bookings"])

    booked = lake.tuples("SELECT flight_id, total_passengers_booked FROM {gold}.fct_flight_performance")
    assert booked == [("F", 0), ("G", 1), ("H", 0)]
    assert seen_by(lake.project.names.service_account("bi")) == ["OF", ODD_CARRIER, "ZZ"]
    assert seen_by("of@example.com") == ["OF"]
    assert seen_by("of@example.com", f"{lake.project.names.dataset('reporting')}.route_occupancy") == ["OF"]
    assert seen_by("odd@example.com") == [ODD_CARRIER]
    assert seen_by("stranger@example.com") == []
    assert readers_of_table() == set(readers)
    assert set_up(lake.warehouse).changes == []

    lake = lake.edited(SETTINGS, '["OF"]', '["ZZ"]').set_up()
    assert seen_by("of@example.com") == ["ZZ"]
    lake = lake.edited(SETTINGS, json.dumps(readers).replace('["OF"]', '["ZZ"]'), "{}").set_up()
    assert readers_of_table() == set()
    assert len(seen_by("colleague@example.com")) == 3


@pytest.mark.long
def test_dev_reads_prods_bronze_and_writes_nothing_there(new_project, shared_home):
    lake = Lake(new_project(), shared_home)
    edit(lake.root / SETTINGS, "# bronze_from", "bronze_from")
    edit(lake.root / SETTINGS, "your-google-project", "lending")
    # Any row policy slows every query of the shared emulator.
    (lake.root / SETTINGS).write_text(re.sub(r"    row_access:\n(      .*\n)+", "", (lake.root / SETTINGS).read_text()))

    def warehouse(name):
        return Warehouse(Project(lake.root, name), lake.client)

    for name in ("dev", "prod"):
        with pytest.raises(InputError, match=f"environments.{name}.policy_tags.restricted is empty"):
            set_up(warehouse(name))
    edit(lake.root / SETTINGS, '{restricted: ""}', f"{{restricted: {TAG}}}")
    with pytest.raises(InputError, match=r"lending-prod\.offvia_bronze does not exist.*setup --env prod"):
        set_up(warehouse("dev"))
    set_up(warehouse("prod"))
    lake.project = warehouse("prod").project
    lake.insert(booking("A"))

    def prod():
        tables = [lake.client.get_table(t.id) for t in tables_of(lake.project) if t.layer == "bronze"]
        return [(table.description, len(table.schema)) for table in tables], lake.contents("bronze", "silver")

    before = prod()
    edit(lake.root / "include/contracts/raw_flights.yaml", "Schedule events", "Described otherwise in dev")
    dev, run = warehouse("dev"), Run("test", Window.of_days(date(2026, 10, 10), date(2026, 10, 10)))
    set_up(dev)
    dev.run(seeds.sample(dev.project))
    for step in ("seed", "accept_raw_flight_bookings", "merge"):
        dev.run(steps_of(dev.project)[step](dev, run))
    assert lake.tuples("SELECT booking_id FROM `lending-dev.offvia_silver_dev.stg_flight_bookings`") == [("A",)]

    with pytest.raises(InputError, match="dev only reads the bronze of prod"):
        dev.project.require_own_bronze()
    edit(lake.root / "include/contracts/raw_flights.yaml", "columns:\n", "columns:\n  gate: {type: STRING}\n")
    with pytest.raises(InputError, match="raw_flights lacks gate"):
        set_up(warehouse("dev"))
    assert prod() == before
