"""What happens to each generated booking, as arrays of numbers. Times are seconds since 1970, money is cents."""

from enum import IntEnum, auto
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Events = dict[str, Array]

HOUR, DAY = 3600, 86400
LONGEST_LEAD = 90 * DAY
EVENTS_PER_BOOKING = 1.8  # the story has about 1.7, and redeliveries make up the rest
STATUSES = ("PENDING", "CONFIRMED", "CHECKED_IN", "CANCELLED")
PENDING, CONFIRMED, CHECKED_IN, CANCELLED = range(4)
TYPED, JSON, CANCELLATION = range(3)


class Fault(IntEnum):
    """Named after the quarantine's reasons. Those up to INVALID_REVISION need a JSON payload."""

    MALFORMED_PAYLOAD = 1
    INVALID_FARE = auto()
    INVALID_EVENT_TIMESTAMP = auto()
    INVALID_REVISION = auto()
    MISSING_BOOKING_ID = auto()
    MISSING_CUSTOMER_ID = auto()
    MISSING_FLIGHT_ID = auto()
    MISSING_EVENT_TIMESTAMP = auto()
    NEGATIVE_OR_ZERO_FARE = auto()
    FUTURE_EVENT_TIMESTAMP = auto()
    UNKNOWN_STATUS = auto()
    UNKNOWN_CURRENCY = auto()
    INVALID_ROUTE = auto()


def delay(rng: np.random.Generator, count: int) -> Array:
    """Seconds from an event to its arrival: a few, but up to ten days for one in fifty."""
    return np.where(rng.random(count) < 0.02, rng.integers(HOUR, 10 * DAY, count), rng.integers(1, 6, count))


def sell_seats(rng: np.random.Generator, seats: Array, count: int) -> tuple[Array, Array]:
    """Give each booking a flight and a seat of its own. Demand is uneven, so a few flights fill up."""
    if count > seats.sum():
        raise ValueError(
            f"{count:,} bookings do not fit on {seats.sum():,} seats. Ask for more months or fewer events."
        )
    demand, rounding = rng.lognormal(0, 1.2, len(seats)), rng.random(len(seats))
    scale = count / demand.sum()
    while (sold := np.minimum(seats, scale * demand + rounding).astype(np.int64)).sum() < count:
        scale *= 1.05
    flight = np.repeat(np.arange(len(seats)), sold)
    seat = np.arange(len(flight)) - (sold.cumsum() - sold)[flight]
    chosen = rng.permutation(len(flight))[:count]
    return flight[chosen], seat[chosen]


def tell(rng: np.random.Generator, total: int, departs: Array, seats: Array, miles: Array) -> Events:
    """Exactly `total` deliveries in order of arrival, for flights that are sorted by route and time."""
    count = round(total / EVENTS_PER_BOOKING)

    def some(share: float) -> Array:
        return rng.random(count) < share

    flight, seat = sell_seats(rng, seats, count)
    # A rebooked passenger starts on an earlier flight, and only on one with room, so no run ever holds a date.
    earlier = np.maximum(flight - rng.integers(1, 20, count), 0)
    rebooked = some(0.03) & (departs[earlier] < departs[flight])  # Before a route's first flight comes another's last.
    rebooked &= (np.bincount(np.append(flight, earlier[rebooked]), minlength=len(seats)) <= seats)[earlier]
    first_flight = np.where(rebooked, earlier, flight)

    closes = np.minimum(departs[flight], departs[first_flight]) - HOUR
    lead = 3 * HOUR + rng.gamma(1.1, 19 * DAY, count).astype(np.int64) % (LONGEST_LEAD - DAY)
    booked = closes - lead
    fare = ((6000 + 11 * miles[flight]) * rng.lognormal(0, 0.3, count) * (1.4 - lead / LONGEST_LEAD / 2)).astype(int)
    source = np.where(some(0.4), JSON, TYPED).astype(np.int8)

    abandoned = some(0.02) & ~rebooked
    corrected = some(0.03) & ~abandoned
    revised = some(0.03) & ~abandoned & (source == JSON)
    cancelled = some(0.06) & ~abandoned
    reinstated = some(0.15) & cancelled
    checked_in = some(0.38) & ~abandoned & (~cancelled | reinstated)
    cancelled_at = booked + lead // 2
    overtaken = some(0.1) & cancelled  # the cancellation arrives before its booking
    arrives = np.where(overtaken, cancelled_at + HOUR, booked) + delay(rng, count)

    state: Events = {
        "booking": np.arange(count, dtype=np.int32),
        "customer": rng.integers(0, count // 3 + 1, count, dtype=np.int32),
        "currency": rng.choice(3, count, p=[0.8, 0.12, 0.08]).astype(np.int8),
        "flight": first_flight.astype(np.int32),
        "seat": np.where(rebooked, -1, seat).astype(np.int16),
        "fare": fare.astype(np.int32),
        "source": source,
        "revision": np.zeros(count, np.int8),
        "fault": np.zeros(count, np.int8),
    }
    steps: list[Events] = []

    def emit(who: Array, status: int, at: Array, **changes: Array) -> None:
        step = {name: values[who] for name, values in (state | {"at": at} | changes).items()}
        step["status"] = np.full(who.sum(), status, np.int8)
        step.setdefault("arrival", step["at"] + delay(rng, who.sum()))
        steps.append(step)

    def change(who: Array, **changes: Array | int) -> None:
        state.update({name: np.where(who, new, state[name]).astype(state[name].dtype) for name, new in changes.items()})

    emit(~abandoned, CONFIRMED, booked, arrival=arrives)
    fault = (1 + (bad := some(0.02)).cumsum() % len(Fault)).astype(np.int8)
    emit(bad, CONFIRMED, booked, fault=fault, source=np.where(fault <= Fault.INVALID_REVISION, JSON, source))
    emit(abandoned | (some(0.2) & ~overtaken), PENDING, booked - rng.integers(30, 600, count))
    change(corrected, fare=fare * 9 // 10)  # same event time: only its later arrival makes it win
    emit(corrected, CONFIRMED, booked, arrival=arrives + rng.integers(60, 2 * DAY, count))
    change(revised, fare=fare + 2500, revision=1)  # from a clock that runs behind: only its revision makes it win
    emit(revised, CONFIRMED, booked - 5, arrival=booked + HOUR)
    change(rebooked, flight=flight, seat=seat, fare=fare + 7500)
    emit(rebooked, CONFIRMED, booked + lead // 3)
    by_event = some(0.25)
    emit(cancelled & by_event, CANCELLED, cancelled_at, fare=np.zeros(count, np.int32))
    emit(cancelled & ~by_event, CANCELLED, cancelled_at, source=np.full(count, CANCELLATION, np.int8))
    emit(reinstated, CONFIRMED, booked + lead * 2 // 3)
    change(some(0.2) & ~revised, source=TYPED)  # the airport's desk writes typed rows
    emit(checked_in, CHECKED_IN, departs[flight] - HOUR - rng.integers(0, np.minimum(lead // 4, 23 * HOUR)))

    events = {name: np.concatenate([step[name] for step in steps]) for name in steps[0]}
    distinct = len(events["at"])
    delivered = np.append(np.arange(distinct), rng.integers(0, distinct, max(total - distinct, 0)))[:total]
    arrival = events.pop("arrival")[delivered]
    arrival[distinct:] += 1 + rng.exponential(6 * HOUR, len(arrival[distinct:])).astype(np.int64)
    order = np.argsort(arrival, kind="stable")
    return {name: values[delivered[order]] for name, values in events.items()} | {"arrival": arrival[order]}
