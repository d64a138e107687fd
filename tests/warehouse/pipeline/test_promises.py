"""Losses, holds, changed rules and rollbacks, in a seeded order. Readers never see a wrong number, and it converges."""

import random
import threading
from collections import Counter
from contextlib import contextmanager
from itertools import accumulate, count

import jinja2
import pytest

from lakehouse.operate.forget import forget
from lakehouse.operate.replay import append_fixes
from lakehouse.pipeline import Run, Window
from lakehouse.provision.setup import set_up
from lakehouse.warehouse import templates
from tests.support.lake import day
from tests.support.market_fixtures import order
from tests.support.market_model import HOLDS_A_DAY, Delivery, MarketModel

# The first day has expired. Only the last has redeliveries, and it loses no row.
EXPIRED, RECENT, LAST = 1, 15, 20
SEEN = """
SELECT 'daily' AS name, sold_on, amount FROM {gold}.daily
UNION ALL SELECT 'running', sold_on, so_far FROM {gold}.running
UNION ALL SELECT 'totals', NULL, amount FROM {gold}.totals
"""


def assert_sound(lake):
    """In one query, as a dashboard would ask."""
    rows, sums = lake.tuples(SEEN), Counter()
    for name, sold_on, amount in rows:
        assert name == "running" or 0 < amount < HOLDS_A_DAY, f"{name} shows {amount}"
        if name == "daily":
            sums[sold_on] += amount
    running = sorted((sold_on, amount) for name, sold_on, amount in rows if name == "running")
    assert running == list(zip(sorted(sums), accumulate(sums[each] for each in sorted(sums)), strict=True))


@contextmanager
def polled(lake):
    done, failures = threading.Event(), []

    def poll():
        while not done.wait(0.05):
            try:
                assert_sound(lake)
            except Exception as failure:
                failures.append(failure)

    reader = threading.Thread(target=poll)
    reader.start()
    try:
        yield
    finally:
        done.set()
        reader.join()
    assert failures == []


class Story:
    def __init__(self, lake, seed):
        self.lake, self.rng, self.model = lake, random.Random(seed), MarketModel()
        self.minutes, self.late_builds = count(), []

    def send(self, sent, amount=None, key=None, like=None):
        """Each row is stamped later in its day than those before it."""
        rng, at = self.rng, f"{sent:02} 09:{next(self.minutes):02}"
        values = order(key or rng.choice("ABCD"), rng.randint(1, 3), amount or rng.choice([10, 20, 7]), at)[1]
        values |= {"revision": rng.randint(1, 3), "stall": rng.choice(["fish", "fruit"])}
        if like:
            values = like.values | {"sent_at": values["sent_at"]}
        self.lake.insert(("raw_orders", values))
        self.model.deliveries.append(Delivery(values))
        return self.model.deliveries[-1]

    def delete(self, deliveries):
        for each in deliveries:
            self.lake.sql(f"DELETE FROM {{bronze}}.raw_orders WHERE sent_at = TIMESTAMP '{each.values['sent_at']}'")

    def present(self, sent):
        return [each for each in self.model.deliveries if each.day == sent and not each.lost_under]

    def lose(self, deliveries):
        self.delete(deliveries)
        for each in deliveries:
            each.lost_under = self.model.least_amount

    def go_on(self, sent):
        """A run, which may be cut off. A build that is left behind is published later."""
        self.lake.accept(sent)
        last_step = self.rng.choice(["accept", "merge", "build", "publish", "publish"])
        if last_step != "accept":
            self.lake.step("merge")
        if last_step in ("build", "publish"):
            self.lake.step("judge")
            self.late_builds.append(self.lake.build())
        if last_step == "publish":
            self.publish()

    def publish(self):
        with polled(self.lake):
            while self.late_builds:
                self.lake.publish(self.late_builds.pop(self.rng.randrange(len(self.late_builds))))

    def a_hold(self):
        sent, key = self.rng.choice([EXPIRED, LAST]), self.rng.choice(["gate", "audit"])
        held = self.send(sent, 10**6 if key == "gate" else HOLDS_A_DAY, key)
        self.send(sent)
        with polled(self.lake):
            self.lake.run(sent)
        if self.rng.random() < 0.7:
            self.send(LAST, like=Delivery(held.values | {"amount": 9, "revision": 9}))

    def expiry(self):
        gone = self.send(EXPIRED, key="expired")
        self.lake.accept(EXPIRED)
        self.lose([gone, *(each for each in self.present(EXPIRED)[:-1] if self.rng.random() < 0.5)])
        self.go_on(EXPIRED)

    def a_lost_day(self):
        self.send(RECENT, key="lost")
        self.lake.accept(RECENT)
        self.lose(self.present(RECENT))
        self.send(RECENT)
        self.go_on(RECENT)
        if self.rng.random() < 0.5:
            forget(self.lake.warehouse, "raw_orders", (day(RECENT), day(RECENT)), "tester", "on purpose")
            self.model.deliveries = [e for e in self.model.deliveries if not (e.day == RECENT and e.lost_under)]

    def a_deletion(self):
        sent = RECENT + 1
        self.send(sent)
        gone = [self.send(sent, key="deleted"), self.send(sent, key="sent twice")]
        self.send(LAST, like=gone[1])
        self.lake.accept(sent, LAST)
        self.delete(gone)
        self.go_on(sent)
        forget(self.lake.warehouse, "raw_orders", (day(sent), day(sent)), "tester", "on purpose")
        self.model.deliveries = [each for each in self.model.deliveries if each not in gone]
        # At once, since a later run of the last day would hide the loss.
        stored = self.lake.tuples("SELECT DISTINCT order_id FROM {silver}.records_orders")
        assert {key for (key,) in stored} == set(self.model.orders())

    def a_dropped_table(self):
        for table in ("{silver}.stg_orders", self.rng.choice(["{gold}.daily", "{gold}.running", "{ops}.dates"])):
            self.lake.sql(f"DROP TABLE {table}")
        self.send(LAST)
        self.lake.with_setup(LAST)
        self.assert_silver_is_the_models()

    def a_replay_and_a_relaxed_rule(self):
        sent = RECENT + 2
        bad = self.send(sent, 3, "replayed")
        self.send(sent, 4, "small")
        self.lake.accept(sent)
        [(record_id,)] = self.lake.tuples(
            "SELECT record_id FROM {quarantine}.quarantine_invalid_orders WHERE order_id = 'replayed'"
        )
        fix = bad.values | {"amount": 8, "revision": 0}
        source, fixes = self.lake.project.sources["raw_orders"], [fix | {"replay_of": record_id}]
        append_fixes(self.lake.warehouse, source, fixes, "one", "tester", "a typo")
        self.model.deliveries.append(Delivery(fix))
        self.model.resolved.add(bad.record)

        self.lake = self.lake.edited("include/contracts/orders.yaml", "amount >= 6", "amount >= 1")
        self.model.least_amount = 1
        self.lake.read_all(refresh=True, stop_after=0)
        self.lake.gold()
        self.lake.read_all(refresh=True)

    def a_rollback(self):
        model = "dataform/definitions/daily.sqlx"
        wrong = self.lake.edited(model, "SUM(amount)", "-SUM(amount)")
        wrong.step("judge")
        self.late_builds.append(wrong.build())
        self.lake = wrong.edited(model, "-SUM(amount)", "SUM(amount)")
        self.lake.step("judge")
        self.publish()

    def play(self):
        self.lake.step("record_bronze", Run("test", Window.of_days(day(1), day("2026-11-05"))))
        for sent in (EXPIRED, RECENT, LAST):
            self.send(sent)
        self.lake.run(EXPIRED, LAST)
        steps = [self.a_hold, self.expiry, self.a_lost_day, self.a_deletion, self.a_dropped_table, self.a_rollback]
        for step in self.rng.sample([*steps, self.a_replay_and_a_relaxed_rule], len(steps) + 1):
            step()
            assert_sound(self.lake)
        self.lake.run(EXPIRED, LAST)
        self.publish()
        self.assert_converged()
        self.lake.read_all()
        self.lake.gold()
        self.assert_converged()
        assert "gold_reconciles" not in str(self.lake.alerts())

    def assert_silver_is_the_models(self):
        orders = self.lake.tuples("SELECT order_id, revision, amount, sold_on, stall FROM {silver}.stg_orders")
        assert sorted(orders) == sorted(self.model.orders().values())

    def assert_converged(self):
        lake, sales, held = self.lake, self.model.sales(), self.model.held()
        assert_sound(lake)
        self.assert_silver_is_the_models()
        assert lake.tuples("SELECT SUM(bronze_rows) FROM {ops}.accounting") == [(len(self.model.deliveries),)]
        assert {int(date[-2:]) for date, (status, _) in lake.status().items() if status != "CURRENT"} == held
        daily = lake.tuples("SELECT EXTRACT(DAY FROM sold_on), stall, amount FROM {gold}.daily")
        assert {row for row in daily if row[0] not in held} == {(*k, n) for k, n in sales.items() if k[0] not in held}
        assert held or sum(lake.totals().values()) == sales.total()


def play(market, tmp_path, seed):
    lake = market.variant(tmp_path, "include/contracts/orders.yaml", "amount > 0", "amount >= 6")
    set_up(lake.warehouse)
    Story(lake, seed).play()


def example(seed):
    """CI takes 1, and `make test-all` 40."""
    tier = pytest.mark.slow if seed < 1 else pytest.mark.long
    return pytest.param(seed, marks=[tier, pytest.mark.xdist_group(f"promises-{seed}")])


@pytest.mark.parametrize("seed", [*map(example, range(40))])
def test_readers_never_see_a_wrong_number_and_the_tables_end_as_the_model_does(market, tmp_path, seed):
    play(market, tmp_path, seed)


FAULTS = {
    "a lost day is erased": ("pipeline/silver/missing_rows.sql", "WHERE keeps_missing", "WHERE FALSE"),
    "a record goes with its first copy": ("pipeline/silver/recount.sql", "SET due = TRUE", "SET due = FALSE"),
    "a row's former date is not built again": (
        "pipeline/silver/invalidation.sql",
        "follow(route, changes[route.table]) | indent(2)",
        'follow(route, "(SELECT * FROM " ~ changes[route.table] ~ " WHERE _lh_is_new)")',
    ),
    "a dropped table is not filled": ("provision/refill.sql", "merged_by = ARRAY<STRING>[]", "merged_by = merged_by"),
    "other rules' candidates are published": (
        "pipeline/gold/publish.sql",
        "USING (gold_rules)\n    WHERE prefix = @prefix AND gold_rules = @gold_rules",
        "ON TRUE WHERE prefix = @prefix",
    ),
    "a resolved record comes back": ("pipeline/silver/intake.sql", "'{{ decided_earlier }} '", "''"),
}


def source_of(template):
    return templates._JINJA.loader.get_source(templates._JINJA, template)[0]


def test_each_fault_still_has_its_place():
    """CI plants none, so it would not notice otherwise that a template has changed."""
    assert [fault for fault, (name, right, _) in FAULTS.items() if right not in source_of(name)] == []


@pytest.mark.long
@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_caught(market, tmp_path_factory, monkeypatch, fault):
    name, right, wrong = FAULTS[fault]
    planted = jinja2.DictLoader({name: source_of(name).replace(right, wrong)})
    monkeypatch.setattr(templates._JINJA, "loader", jinja2.ChoiceLoader([planted, templates._JINJA.loader]))
    with pytest.raises(AssertionError):
        for seed in range(3):
            play(market.reset(), tmp_path_factory.mktemp("planted"), seed)
