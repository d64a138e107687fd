"""Projects whose SELECTs reach across dates, run on the emulator."""

import json
import re

import pytest

from lakehouse.errors import InputError
from lakehouse.plan import plan_of
from lakehouse.project import Project
from lakehouse.provision.refreshes import due_refreshes
from lakehouse.provision.setup import set_up
from tests.support.blank import MODEL, Blank, write_blank
from tests.support.lake import day, edit

ENTITY = """kind: entity
from: {arrival: sent}
table: %s
key: [id]
order_by: [version DESC]
deleted_when: gone
date: day
columns:
  id: {type: INT64}
  version: {type: INT64}
  gone: {type: BOOL}
  day: {type: DATE}
  link: {type: INT64}
  amount: {type: INT64}
  note: {type: STRING}
"""
DERIVED = "  extra: {type: INT64, derived: true}\nselect: orders.sql\n"
SILVER = {"of_orders.yaml": ENTITY % "orders", "of_refunds.yaml": ENTITY % "refunds"}
NEGATIVE = "SELECT day AS business_date, id FROM @refunds WHERE amount < 0"
BY_DAY = "SELECT day AS d, SUM(amount) AS v FROM @orders GROUP BY 1"
REFUNDED = "SELECT o.day AS d, SUM(r.amount) AS v FROM @orders AS o LEFT JOIN @refunds AS r ON r.link = o.id GROUP BY 1"


def model(name, sql, kind="table"):
    return {f"{name}.sqlx": MODEL.replace("table", kind) + re.sub(r"@(\w+)", r'${ref("\1")}', sql)}


def gold(name, sql, keys="date: d"):
    columns = "columns: {d: {type: DATE}, v: {type: INT64}}"
    return {f"{name}.yaml": f"kind: gold\nkey: [d]\n{keys}\n{columns}", **model(name, sql)}


def in_silver(sql):
    return re.sub(r"@(\w+)", r"{{ silver.\1 }}", sql)


class Shop(Blank):
    runs = 0

    def accept_rows(self, **rows):
        """Each row is an id, a day of October, an amount and a link, with more columns in a dictionary after them."""
        self.runs += 1
        for table, own in rows.items():
            for key, on, amount, link, *more in own:
                row = {"id": key, "day": day(on), "amount": amount, "link": link, "version": self.runs, "gone": False}
                self.insert((f"raw_of_{table}", row | {"sent": f"2026-11-{self.runs:02} 09:00"} | dict(*more)))
            self.accept(f"2026-11-{self.runs:02}", sources=[f"raw_of_{table}"])

    def deliver(self, **rows):
        self.accept_rows(**rows)
        self.step("merge")
        self.gold()

    def shown(self, table):
        return dict(self.tuples(f"SELECT EXTRACT(DAY FROM d), v FROM {{gold}}.{table}"))

    def held(self):
        return {int(date[-2:]) for date, (status, _) in self.status().items() if status == "HELD"}


@pytest.fixture
def shop(tmp_path, shared_home):
    def make(files, check=None):
        root = write_blank(tmp_path, SILVER | files)
        if check:
            (root / "include/sql/checks/sound.sql").write_text(in_silver(check))
            edit(root / "include/lakehouse.yaml", "checks: {}", "checks: {sound: hold}")
        return Shop(root, shared_home).set_up()

    return make


def test_dates_come_from_the_result_and_a_sale_of_an_earlier_date_holds_its_refund(shop):
    spread = "SELECT d, SUM(amount) AS v FROM @orders, UNNEST(GENERATE_DATE_ARRAY(day, day + 3)) AS d GROUP BY 1"
    sold = "SELECT r.day AS d, SUM(o.amount) AS v FROM @refunds AS r JOIN @orders AS o ON r.link = o.id GROUP BY 1"
    ages = "SELECT day AS d, DATE_DIFF(${lakehouse.today()}, day, DAY) AS v FROM @refunds"
    exceeds = "SELECT r.day AS business_date FROM @refunds r JOIN @orders o ON r.link = o.id WHERE r.amount > o.amount"
    lake = shop(gold("spread", spread) | gold("sold", sold) | gold("ages", ages), exceeds)
    lake.deliver(orders=[(1, 1, 100, None)], refunds=[(1, 9, 55, 1)])
    lake.deliver(orders=[(1, 2, 60, None)])
    assert (lake.shown("spread"), lake.shown("sold")) == (dict.fromkeys((2, 3, 4, 5), 60), {9: 60})
    lake.run("2026-11-09", sources=["raw_of_orders"])
    assert lake.shown("ages") == {9: 31}
    lake.runs = 9
    lake.deliver(orders=[(1, 2, 50, None)])
    assert (lake.held(), lake.shown("sold")) == ({9}, {9: 60})


@pytest.mark.parametrize(
    "files",
    [
        gold("net", REFUNDED),
        gold("net", REFUNDED.replace("@refunds", "@past"))
        | {"of_refunds.yaml": ENTITY % "refunds" + "history: {table: past, track: [link, amount], valid_from: day}"},
        gold("net", BY_DAY.replace("amount", "extra"))
        | {
            "of_orders.yaml": ENTITY % "orders" + DERIVED,
            "orders.sql": in_silver(
                "SELECT *, (SELECT SUM(r.amount) FROM @refunds AS r WHERE r.link = w.id) AS extra FROM winners AS w"
            ),
        },
    ],
    ids=["a join", "history", "an entity's select"],
)
def test_a_held_refund_holds_its_orders_date_and_no_other(shop, files):
    lake = shop(files, NEGATIVE)
    lake.deliver(orders=[(1, 1, 100, None), (2, 3, 100, None)], refunds=[(1, 2, -999, 1), (2, 4, 5, 2)])
    assert (lake.held(), lake.shown("net")) == ({1, 2}, {3: 5})


def test_a_row_that_a_held_date_has_lost_still_shows_on_the_date_that_it_reached(shop):
    lake = shop(gold("net", REFUNDED), "SELECT day AS business_date FROM @refunds GROUP BY 1 HAVING COUNT(*) < 2")
    lake.deliver(orders=[(1, 1, 9, None), (2, 3, 9, None)], refunds=[(1, 2, 5, 1), (2, 2, 7, 2)])
    lake.deliver(refunds=[(1, 2, 5, 1, {"gone": True})])
    assert (lake.held(), lake.shown("net")) == ({1, 2}, {1: 5, 3: 7})
    lake.deliver(orders=[(3, 1, 9, None)], refunds=[(4, 4, 2, 2), (5, 4, 1, 2)])
    assert (lake.held(), lake.shown("net")[1]) == ({1, 2, 3}, 5), "a later change of that date does not untie it"
    lake.deliver(refunds=[(3, 2, 1, 2)])
    assert (lake.held(), lake.shown("net")) == (set(), {1: None, 3: 11})


@pytest.mark.parametrize("note", ["pay\nlater", "pay\u2028later"])
def test_a_string_of_several_lines_keeps_its_text_in_a_route_and_in_an_order(shop, note):
    text = f"'''{note}'''"
    ordered = SILVER["of_orders.yaml"].replace("version DESC", json.dumps(f"IFNULL(note = {text}, FALSE) DESC"))
    deferred = f"SELECT IF(note = {text}, day + 5, day) AS d, SUM(amount) AS v FROM @orders GROUP BY 1"
    lake = shop({"of_orders.yaml": ordered} | gold("due", deferred))
    assert plan_of(lake.project).gold["due"].kind == "by date"
    lake.deliver(orders=[(1, 1, 5, None), (2, 1, 9, None)])
    lake.deliver(orders=[(2, 1, 7, None, {"note": note}), (2, 1, 8, None)])
    assert (lake.held(), lake.shown("due")) == (set(), {1: 5, 6: 7})


@pytest.mark.parametrize("comment", ["-- the sender's", "# the sender's"])
def test_a_comment_in_order_by_hides_no_later_term(shop, comment):
    ordered = SILVER["of_orders.yaml"].replace("version DESC", json.dumps(f"version DESC {comment}") + ", amount DESC")
    lake = shop({"of_orders.yaml": ordered} | gold("sales", BY_DAY))
    lake.deliver(orders=[(key, 1, amount, None) for key in range(5) for amount in (1, 100, 10)])
    assert (lake.held(), lake.shown("sales")) == (set(), {1: 500})


def test_a_model_that_takes_anothers_name_or_becomes_an_assertion_concerns_the_published_dates(shop):
    positive = model("positive", "SELECT * FROM @orders WHERE amount > 0", "view")
    small = model("small", "SELECT d AS business_date FROM @net WHERE v < 10", "view")
    lake = shop(gold("net", BY_DAY) | model("net_v2", BY_DAY.replace("@orders", "@positive")) | positive)
    lake.deliver(orders=[(1, 1, 100, None), (2, 1, -30, None), (3, 2, 5, None)])
    models = lake.root / "dataform/definitions"
    (models / "net.sqlx").rename(models / "net_old.sqlx")
    (models / "net_v2.sqlx").rename(models / "net.sqlx")
    (lake := Shop(lake.root, lake.home)).gold()
    assert lake.shown("net") == {1: 100, 2: 5}

    (models / "small.sqlx").write_text(small["small.sqlx"])
    Shop(lake.root, lake.home).gold()
    (lake := lake.edited("dataform/definitions/small.sqlx", '"view"', '"assertion"')).gold()
    assert lake.held() == {2}


def test_a_models_name_in_a_string_is_the_same_in_each_build(shop):
    lake = shop(gold("net", "SELECT day AS d, LENGTH('${name()}') AS v FROM @orders GROUP BY 1"))
    lake.deliver(orders=[(1, 1, 5, None)])
    assert lake.shown("net") == {1: len("net")}


def test_records_that_no_check_has_judged_are_not_published(shop):
    lake = shop(gold("all_sent", BY_DAY.replace("@orders", "@records_of_refunds")), NEGATIVE)
    lake.accept_rows(refunds=[(1, 1, 5, None)])
    lake.step("merge")
    lake.accept_rows(refunds=[(2, 1, -999, None)])
    lake.gold()
    assert lake.shown("all_sent") == {}


def test_an_assertion_across_dates_is_asked_again_when_a_held_date_is_released(shop):
    drops = (
        "SELECT now.d AS business_date FROM @sales AS now JOIN @sales AS was ON now.d = was.d + 1 WHERE now.v < was.v"
    )
    lake = shop(gold("sales", BY_DAY) | model("no_drop", drops, "assertion"), NEGATIVE.replace("@refunds", "@orders"))
    lake.deliver(orders=[(1, 1, 5, None), (2, 2, 8, None)])
    lake.deliver(orders=[(1, 1, 50, None), (3, 1, -1, None)])
    lake.deliver(orders=[(3, 1, 1, None)])
    assert (lake.held(), lake.shown("sales")) == ({1}, {1: 5, 2: 8})


def test_what_cannot_fail_from_scratch_does_not_fail_in_a_run(shop):
    parsed = "SELECT DATE(note) AS d, SUM(amount) AS v FROM @orders WHERE note != 'n/a' GROUP BY 1"
    divided = """WITH o AS (SELECT * FROM @orders)
        SELECT o.day AS d, SUM(DIV(total, IFNULL(n, 0))) AS v
        FROM o JOIN (SELECT link, SUM(amount) AS total FROM o GROUP BY 1) USING (link)
        LEFT JOIN (SELECT day, COUNT(*) AS n FROM @refunds GROUP BY 1) AS r ON r.day = o.day GROUP BY 1"""
    share = "pre_operations { DECLARE share INT64 DEFAULT (SELECT DIV(100, COUNT(*)) FROM @step) }\n"
    counting = "SELECT *, (SELECT COUNT(*) FROM {{ silver.past }} AS p WHERE p.id = w.id) AS extra FROM winners AS w"
    lake = shop(
        gold("parsed", parsed)
        | gold("divided", divided)
        | model("step", "SELECT * FROM @refunds")
        | gold("shares", share + "SELECT day AS d, share AS v FROM @step", "")
        | {"of_orders.yaml": ENTITY % "orders" + DERIVED + "history: {table: past, track: [amount], valid_from: day}"}
        | {"orders.sql": counting}
    )
    lake.deliver(orders=[(1, 1, 8, 1, {"note": "2026-10-01"})], refunds=[(1, 1, 0, 1), (2, 2, 0, 1)])
    lake.deliver(orders=[(2, 2, 6, 2, {"note": "n/a"})])
    assert (lake.shown("parsed"), lake.shown("divided"), lake.shown("shares")) == ({1: 8}, {1: 8, 2: 6}, {1: 50, 2: 50})


def test_a_corrected_dates_using_builds_gold_again_and_an_unread_reference_asks_for_no_refresh(shop):
    earlier = "SELECT day AS d, (SELECT SUM(amount) FROM @refunds AS r WHERE r.day <= o.day) AS v FROM @orders AS o"
    files = {
        "of_refunds.yaml": ENTITY % "refunds" + "dates_using: later.sql",
        "later.sql": "SELECT day + 1 AS business_date FROM changed",
    }
    lake = shop(gold("earlier", earlier) | gold("net", REFUNDED) | files)
    lake.deliver(orders=[(1, 5, 100, None)])
    assert plan_of(lake.project).gold["net"].because.endswith("the matching rows of orders")
    lake.deliver(refunds=[(1, 1, 7, None)])
    assert lake.shown("earlier") == {5: None}

    unread = "kind: reference\ndescription: Unread.\nowner: data\nkey: [id]\ncolumns: {id: {type: INT64}}"
    (lake.root / "include/contracts/unread.yaml").write_text(unread)
    why = "why: {table: net, lines: lines, entity: of_orders, total: v, amount: amount}\nchecks: {}"
    (lake.root / "dataform/definitions/lines.sqlx").write_text(model("lines", "SELECT * FROM @orders")["lines.sqlx"])
    edit(lake.root / "include/lakehouse.yaml", "checks: {}", why)
    lake = lake.edited(
        "include/sql/later.sql", "day + 1 AS business_date FROM changed", "business_date FROM {{ ops.dates }}"
    )
    set_up(lake.warehouse)
    assert not list(due_refreshes(lake.warehouse))
    lake.deliver()
    assert lake.shown("earlier") == {5: 7}


def test_a_models_second_form_does_not_take_another_models_name(tmp_path):
    files = gold("a", BY_DAY.replace(" FROM", ", 1 AS helper FROM")) | gold("a__2", BY_DAY)
    files |= gold("b", "SELECT d, SUM(v) OVER (ORDER BY d) AS v FROM @a")
    actions = {action.name: action for action in plan_of(Project(write_blank(tmp_path, SILVER | files))).actions}
    assert (actions["b"].needs, actions["a__3"].file) == (["a__3", "batch"], "dataform/definitions/a.sqlx")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (gold("listed", BY_DAY.replace("SUM(amount)", "COUNT(*)"), "dimension: true"), '"v" is an amount from orders'),
        (
            gold("a", BY_DAY.replace(" FROM", ", 1 AS helper FROM"))
            | gold("b", "SELECT d, helper AS v FROM @a", "rollup: true"),
            'a rollup reads gold, which lacks "helper"',
        ),
    ],
)
def test_what_would_show_a_held_amount_or_fail_in_the_build_is_refused(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        plan_of(Project(write_blank(tmp_path, SILVER | files)))
