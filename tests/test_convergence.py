"""Random events, windows in any order, crashes and reruns all end where a rebuild from scratch does."""

from datetime import timedelta

from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

from lakehouse.window import Window
from tests.agreement import assert_agrees, expected_from
from tests.rows import at, booking, cancel, event, flight, rate

# Further apart than the lookback, so that each must be read by a window of its own.
DAYS = (1, 6, 11)
one_of = st.sampled_from
keys, flights = one_of("ABCDEFGHIJ"), one_of("FGHK")
times = one_of(["01 03:00", "01 04:00", "06 03:00", "11 03:00"])
statuses = one_of(["CONFIRMED", "CONFIRMED", "CHECKED_IN", "PENDING", "CANCELLED"])
shared = {"flight_id": flights, "booking_status": statuses, "currency": one_of(["USD", "USD", "USD", "EUR"])}
records = st.one_of(
    st.builds(booking, keys | st.none(), times, fare=one_of([100, "33.335", -1]), **shared),
    st.builds(booking, keys, times, route_id=one_of(["SEA-JFK", "lax-qqq"]), **shared),
    st.builds(event, keys, times, revision=one_of([None, 1, "x"]), total_amount=one_of([100, "0.10"]), **shared),
    st.builds(cancel, keys, times),
    st.builds(
        flight, one_of("FGH"), one_of(["2026-11-01", "2026-11-02", "2026-11-03"]), times, seats=one_of([9, 2, None])
    ),
)
# A record, the days on which it is delivered, and the round in which its rows reach bronze.
deliveries = st.tuples(records, st.lists(one_of(DAYS), min_size=1, max_size=3), st.integers(0, 2))
rates = st.tuples(st.builds(rate, one_of(DAYS), one_of(["1.1", "1.25"])), st.integers(0, 2))
# The day, the hour at which its window ends, and the step before which the run crashes.
runs = st.tuples(one_of(DAYS), one_of([24, 6]), one_of(["nothing", "merge", "gold", "publish"]))


@seed(1)
@settings(
    max_examples=3, deadline=None, database=None, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
)
@given(
    st.lists(deliveries, min_size=30, max_size=45),
    st.lists(rates, max_size=3),
    st.lists(runs, min_size=3, max_size=3),
    st.permutations(DAYS),
)
def test_any_order_of_runs_converges_on_the_model(shared_lake, deliveries, rates, runs, last_order):
    lake, timeline = shared_lake.reset(), list(rates)
    for (table, values), days, round_ in deliveries:
        for day in days:
            # Distinct arrivals, because the model cannot know the hash that breaks a full tie.
            arrival = at(f"{day:02} 04:00") + timedelta(minutes=4 * len(timeline))
            timeline.append(((table, values | {lake.project.sources[table].arrival: arrival}), round_))
    sources = {table for (table, _), _, _ in deliveries}

    unpublished = []
    for round_, (day, hours, crash) in enumerate(runs):
        lake.insert(*(row for row, due in timeline if due == round_))
        start = at(f"{day:02} 00:00")
        lake.accept(Window(start, start + timedelta(hours=hours)), sources=sources)
        if crash != "merge":
            lake.step("merge")
        if crash == "publish":
            lake.step("judge")
            unpublished.append(lake.build(f"round{round_}"))
        elif crash == "nothing":
            lake.gold()
    for day in last_order:
        lake.silver(day, sources=sources)
    lake.step("judge")
    for prefix in unpublished:
        lake.publish(prefix)
    lake.gold()

    assert_agrees(lake, expected_from(lake, [row for row, _ in timeline]))
