"""An entity's `from`, and its columns' `sql`, `one_of` and `references`, as they are loaded."""

import re

import pytest

from lakehouse.develop.governance import declaration_problems
from lakehouse.errors import InputError
from lakehouse.plan import plan_of
from lakehouse.project import Project, Source, silver_rules
from lakehouse.project.contracts import From
from lakehouse.project.formula import formula_of
from tests.support.blank import SALES, entity, write_blank
from tests.support.lake import edit

# write_blank puts two lines before these, so `from` is on line 4, and the last column on line 11.
ORDERS = """\
kind: entity
from: {arrival: loaded_at}
table: stg_orders
key: [id]
columns:
  id: {type: INT64}
  email: {type: STRING, sensitivity: restricted, erasable_by: id}
  home: {type: "STRUCT<city STRING, street STRING>", fields: {street: {sensitivity: secret}}}
"""
SHOPS = "kind: reference\nkey: [code]\ncolumns: {code: {type: STRING}}"


def orders(tmp_path, column="x: {type: STRING}", keys="arrival: loaded_at"):
    text = f"{ORDERS.replace('arrival: loaded_at', keys)}  {column}\n"
    return Project(write_blank(tmp_path, {"orders.yaml": text, "shops.yaml": SHOPS, "towns.yaml": SHOPS}))


def test_from_has_each_key_of_a_source_that_the_entity_does_not_give():
    given = {"name", "description", "owner", "feeds", "columns", "select"}
    assert From.model_fields.keys() == Source.model_fields.keys() - given


def test_moving_a_source_into_its_entitys_file_needs_no_refresh(tmp_path):
    root = write_blank(tmp_path, SALES | {"ref_shops.yaml": SHOPS})
    before = silver_rules(Project(root))
    (root / "include/contracts/raw_sales.yaml").unlink()
    edit(root / "include/contracts/sales.yaml", "table:", "from: {arrival: loaded_at}\ntable:")
    assert silver_rules(Project(root)) == before


def test_each_key_changes_the_fingerprint_that_it_concerns(tmp_path):
    def rules(keys):
        project = orders(tmp_path, f"x: {{type: STRING, {keys}}}")
        edit(project.root / "include/glossary.yaml", "sensitivity:\n", "sensitivity:\n  secret: For few.\n")
        return silver_rules(project), plan_of(project).gold_rules

    plain, shops, towns = map(rules, ("", "references: shops", "references: towns"))
    assert plain[0] == shops[0] and len({plain[1], shops[1], towns[1]}) == 3
    others = ("one_of: [a]", "one_of: [a, b]", "sql: LOWER(email)", "sql: UPPER(email)")
    assert len({plain[0], *(rules(keys)[0] for keys in others)}) == 5


def test_the_source_has_what_is_delivered(tmp_path):
    columns = "x: {type: DATE, header: Day}\n  y: {type: DATE, sql: x}\n  source_line: {type: INT64}"
    source = orders(tmp_path, columns, "arrival: loaded_at, cast: [x]").sources["raw_orders"]
    assert list(source.columns) == ["id", "email", "home", "x", "loaded_at"]
    assert (source.columns["x"].type, source.columns["x"].header) == ("STRING", "Day")
    assert (source.columns["email"].level, source.columns["home"].level) == ("restricted", "secret")


@pytest.mark.parametrize(
    ("sql", "level", "person"),
    [
        ("LOWER(EMAIL)", "restricted", "id"),
        ("home.street", "secret", None),
        ("TO_JSON_STRING(home)", "secret", None),
        ("home.city", None, None),
        ("'email'", None, None),
    ],
)
def test_a_computed_column_is_as_sensitive_and_erasable_as_its_inputs(tmp_path, sql, level, person):
    project = orders(tmp_path, f'x: {{type: STRING, sql: y}}\n  y: {{type: STRING, sql: "{sql}"}}')
    column = project.entities["orders"].columns["x"]
    assert (column.sensitivity, column.erasable_by) == (level, person)


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ("x: {type: INT64, sql: y}\n  y: {type: INT64, sql: x}", "from itself: x -> y -> x"),
        ("x: {type: INT64, sql: x * 2}", "from itself: x -> x"),
        ("x: {type: STRING, sql: emial}", 'Did you mean "email"'),
        ("x: {type: INT64, sql: id +}", "not one SQL expression"),
        ("x: {type: INT64, sql: id; id}", "not one SQL expression"),
        ("x: {type: INT64, sql: SUM(id)}", "only this record's columns"),
        ("x: {type: INT64, sql: (SELECT 1 FROM a.b)}", "only this record's columns"),
        ("x: {type: DATE, sql: CURRENT_DATE()}", "another value in each run"),
        ("""x: {type: DATE, sql: "DATE(id, 'America/NewYork')"}""", "not a time zone"),
        ("""x: {type: STRING, sql: "FORMAT_TIMESTAMP('%Y', id, 'Asia/Tokio')"}""", "not a time zone"),
        ("""x: {type: BOOL, sql: "email = '{{ value('home') }}'"}""", "Remove the quotes"),
        ("""x: {type: INT64, sql: "{{ value('rate') }}"}""", '"rate" is not under values'),
        ("x: {type: STRING, sql: email || home.street}", "Give it a `sensitivity`"),
        ("x: {type: STRING, one_of: [yes, no]}", "Put it in quotes"),
        ("x: {type: STRING, upper: true, one_of: [paid]}", "can never match"),
        ("x: {type: INT64, one_of: ['1']}", "not an INT64"),
        ("x: {type: DATE, one_of: [2026-01-01]}", "Write a rule"),
        ("x: {type: STRING, references: shop}", 'Did you mean "shops"'),
        ("x: {type: INT64, references: shops}", "the key of shops is STRING"),
        ("x: {type: NUMERIC, digits: 2}", '"digits" is not a known key'),
    ],
)
def test_a_wrong_column_is_refused_at_its_line(tmp_path, column, message):
    with pytest.raises(InputError, match=rf"^include/contracts/orders.yaml: line 11: columns.x.*{re.escape(message)}"):
        orders(tmp_path, column)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("arrival: loaded_at, tool: debezium", '"tool" is not a known key'),
        ("arrival: loaded_at, select: a.sql", "`kind: source`"),
        ("table: a.b", '"arrival" is missing'),
        ("arrival: id", "must be TIMESTAMP"),
        ("arrival: x", '"x" is computed'),
        ("arrival: loaded_at, duplicate_on: [di]", '"di" is not in columns'),
    ],
)
def test_a_wrong_from_is_refused_at_its_line(tmp_path, keys, message):
    with pytest.raises(InputError, match=rf"^include/contracts/orders.yaml: line 4: .*{re.escape(message)}"):
        orders(tmp_path, "x: {type: INT64, sql: id}", keys)


@pytest.mark.parametrize(
    ("keys", "advice"), [("table: raw.orders", "`named: source_file`"), ("json_in: body", "`select`")]
)
def test_a_column_of_ones_own_cannot_have_a_name_of_the_lineage(tmp_path, keys, advice):
    files = entity("orders", "id INT64, source_file STRING", source=f"{{arrival: sent, {keys}}}")
    with pytest.raises(InputError, match=advice):
        Project(write_blank(tmp_path, files))


def test_a_reader_of_one_level_does_not_get_another_through_whole_rows(tmp_path):
    def problems(restricted, secret):
        root = orders(tmp_path).root
        edit(root / "include/glossary.yaml", "sensitivity:\n", "sensitivity:\n  secret: For few.\n")
        members = f"    members: {{sensitive: {{restricted: {restricted}, secret: {secret}}}}}\n"
        edit(root / "include/lakehouse.yaml", "    project: local\n", f"    project: local\n{members}")
        return list(declaration_problems(Project(root)))

    one, both = ["group:a@example.com"], ["group:a@example.com", "group:b@example.com"]
    assert problems(one, both) == []
    [problem] = problems(both, one)
    assert "group:b@example.com could read their secret values" in problem


def test_a_value_in_quotes_is_refused_in_a_check(tmp_path):
    root = write_blank(tmp_path, SALES)
    check = (
        "SELECT sold_on AS business_date FROM {{ silver.stg_sales }} WHERE sale_id = '{{ value(\"volume_floor\") }}'"
    )
    (root / "include/sql/checks/sound.sql").write_text(check)
    edit(root / "include/lakehouse.yaml", "checks: {}", "checks: {sound: hold}")
    with pytest.raises(InputError, match=r"sound\.sql: .*Remove the quotes"):
        plan_of(Project(root))


def test_from_is_refused_beside_a_contract_of_its_sources_name(tmp_path):
    with pytest.raises(InputError, match="line 4: from: it stands for raw_orders"):
        Project(write_blank(tmp_path, {"orders.yaml": ORDERS, "raw_orders.yaml": SHOPS}))


@pytest.mark.parametrize(
    ("written", "safe", "paths"),
    [
        ("DATE(at_, 'America/New_York') -- local", "SAFE.DATE(at_, 'America/New_York')", {"at_"}),
        ("DATE_TRUNC(date, WEEK(MONDAY))", "SAFE.DATE_TRUNC(date, WEEK(MONDAY))", {"date"}),
        ("DATE_ADD(d, INTERVAL 1 MONTH)", "SAFE.DATE_ADD(d, INTERVAL 1 MONTH)", {"d"}),
        ("EXTRACT(YEAR FROM t AT TIME ZONE 'UTC')", "EXTRACT(YEAR FROM SAFE.DATETIME(t, 'UTC'))", {"t"}),
        ("-a - b * 2", "SAFE_SUBTRACT(SAFE_NEGATE(a), SAFE_MULTIPLY(b, 2))", {"a", "b"}),
        ("IF(a, CAST(b[0] AS INT64), NULL)", "IF(a, SAFE_CAST(b[SAFE_OFFSET(0)] AS INT64), NULL)", {"a", "b"}),
        ("SAFE.PARSE_DATE('%Y-%m-%d', s.t)", "SAFE.PARSE_DATE('%Y-%m-%d', s.t)", {"s.t"}),
    ],
)
def test_each_step_of_an_expression_gets_its_safe_form(written, safe, paths):
    assert (formula_of(written).safe, formula_of(written).paths) == (safe, paths)
