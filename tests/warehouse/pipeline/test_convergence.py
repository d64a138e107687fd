"""Random events, windows in any order, crashes, deletions and reconciliations all end where a rebuild does."""

import random
from dataclasses import dataclass
from datetime import timedelta

import pytest

from lakehouse.operate.forget import forget
from lakehouse.pipeline import Run, Window
from tests.support.agreement import assert_agrees, expected_from
from tests.support.rows import at, booking, cancel, event, flight, rate

# Further apart than the lookback, so that each must be read by a window of its own.
DAYS = (1, 6, 11)
ROUNDS = 3
TIMES = ["01 03:00", "01 04:00", "06 03:00", "11 03:00"]


def example(seed):
    """`make test` takes 1, CI 5, and `make test-all` 200, of which every tenth is large."""
    tier = [] if seed < 1 else [pytest.mark.slow if seed < 5 else pytest.mark.long]
    return pytest.param(seed, marks=[*tier, pytest.mark.xdist_group(f"convergence-{seed // 2}")])


def record(rng, kind):
    key, when = rng.choice("ABC"), rng.choice(TIMES)
    shared = {
        "flight_id": rng.choice("FFG"),
        "booking_status": rng.choice(["CONFIRMED", "CONFIRMED", "CHECKED_IN", "PENDING", "CANCELLED"]),
        "currency": rng.choice(["USD", "USD", "USD", "EUR"]),
    }
    if kind is booking:
        fare, route = rng.choice([100, 100, "33.335", -1]), rng.choice(["SEA-JFK", "lax-qqq"])
        return booking(rng.choice([key] * 9 + [None]), when, fare=fare, route_id=route, **shared)
    if kind is event:
        return event(
            key, when, revision=rng.choice([None, 1, 1, "x"]), total_amount=rng.choice([100, "0.10"]), **shared
        )
    if kind is cancel:
        return cancel(key, when)
    return flight(rng.choice("FG"), rng.choice(["2026-11-01", "2026-11-02"]), when, seats=rng.choice([9, 1, None]))


@dataclass
class Delivery:
    table: str
    values: dict
    day: int
    round: int  # In which it reaches bronze.


def deliveries(rng, project, size):
    kinds, made = [booking, booking, *rng.sample([event, cancel, flight], 1 if size < 20 else 3)], []
    for table, values in {repr(row): row for row in (record(rng, rng.choice(kinds)) for _ in range(size))}.values():
        days = rng.choices(DAYS, k=rng.choice([1, 1, 2, 3]))
        for day in days:
            # Distinct arrivals, because the model cannot know the hash that breaks a full tie.
            arrival = {
                project.sources[table].arrival: at(f"{day:02} 04:00") + timedelta(minutes=100 // size * len(made))
            }
            made.append(Delivery(table, values | arrival, day, rng.randrange(ROUNDS)))
    return made


@pytest.mark.parametrize("seed", [*map(example, range(200))])
def test_any_order_of_runs_converges_on_the_model(lake, seed):
    rng, ends_with_reconciliation = random.Random(seed), seed % 2
    coming = deliveries(rng, lake.project, 40 if seed > 20 and seed % 10 == 0 else 8)
    rates = [(rate(rng.choice(DAYS), rng.choice(["1.1", "1.25"])), rng.randrange(ROUNDS)) for _ in range(2)]
    in_bronze, lost, unpublished = [], [], []

    def accept(day, hours=24):
        start = at(f"{day:02} 00:00")
        window = Window(start, start + timedelta(hours=hours))
        for source in sorted({each.table for each in coming if each.day == day}):
            lake.accept(window, sources=[source])

    def delete_one():
        """It counts until it is forgotten."""
        if in_bronze:
            gone = rng.choice(in_bronze)
            lake.accept(gone.day, sources=[gone.table])
            arrival = lake.project.sources[gone.table].arrival
            lake.sql(f"DELETE FROM {{bronze}}.{gone.table} WHERE {arrival} = TIMESTAMP '{gone.values[arrival]}'")
            in_bronze.remove(gone)
            lost.append(gone)
            # A record goes with its first copy, unless bronze still has another.
            if rng.random() < 0.5 and all(each.day == gone.day for each in lost):
                forget(lake.warehouse, gone.table, (gone.values[arrival].date(),) * 2, "tester", "on purpose")
                lost[:] = [each for each in lost if (each.table, each.day) != (gone.table, gone.day)]

    for round_, day in enumerate(rng.sample(DAYS, ROUNDS)):
        arriving = [each for each in coming if each.round == round_]
        in_bronze += arriving
        lake.insert(*((each.table, each.values) for each in arriving), *(row for row, due in rates if due == round_))
        accept(day, rng.choice([24, 6]))
        match rng.choice(["nothing", "merge", "merge", "gold", "publish", "reconciliation"]):  # What is cut off.
            case "nothing":
                lake.step("merge")
                lake.gold()
            case "gold":
                lake.step("merge")
            case "publish":
                lake.step("merge")
                lake.step("judge")
                unpublished.append(lake.build(f"round{round_}"))
            case "reconciliation":
                lake.read_all(stop_after=1)
        if rng.random() < 0.6:
            delete_one()

    if ends_with_reconciliation:
        lake.step("record_silver", Run("test", Window(at("01 00:00"), at("12 00:00"))))
        lake.read_all()
    else:
        for day in rng.sample(DAYS, len(DAYS)):
            accept(day)
        lake.step("merge")
    if unpublished:
        lake.step("judge")
    for prefix in unpublished:
        lake.publish(prefix)
    lake.gold()

    assert_agrees(lake, expected_from(lake, [(each.table, each.values) for each in in_bronze + lost]))
