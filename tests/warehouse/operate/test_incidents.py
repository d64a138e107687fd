"""Airflow's own task callbacks and notifiers, in `lakehouse run`, against servers on loopback."""

from lakehouse.operate import incidents
from lakehouse.operate.incidents import Alert
from tests.support.rows import booking, cancel, flight


def test_an_incident_is_told_once_until_it_ends(lake):
    heard = {"steady": [], "flaky": []}
    down = True

    def flaky(alert):
        if down:
            raise OSError("no answer")
        heard["flaky"].append(alert.title)

    channels = {"flaky": flaky, "steady": lambda alert: heard["steady"].append(alert.title)}

    def judged(day, *rows):
        lake.insert(*rows)
        lake.silver(day, sources=dict.fromkeys(source for source, _ in rows))
        lake.step("judge")
        incidents.after_judging(lake.warehouse, channels)

    held = "no_overbooking holds 2026-10-20"
    stale = "stale_source failed for raw_booking_events"
    judged(10, flight("F", 20, seats=1), booking("A"), booking("B"))
    assert heard == {"steady": [held], "flaky": []}
    down = False
    judged(11, booking("C", "11 09:00"))
    assert heard == {"steady": [held, stale], "flaky": [held, stale]}
    judged(11, cancel("B", "11 10:00"), cancel("C", "11 10:00"))
    judged(11, booking("D", "11 11:00"), *(booking(f"N{number}", "11 11:00", fare=-1) for number in range(20)))
    assert heard["steady"] == [held, stale, held, "quarantine_rate failed for raw_flight_bookings"]

    heard["steady"].clear()
    for task, works in [("one", False), ("two", False), ("two", True), ("one", False), ("one", True), ("two", False)]:
        if works:
            incidents.after_success(lake.warehouse, "a_dag", task, ["one", "two"])
        else:
            incidents.after_failure(lambda: lake.warehouse, channels, "a_dag", task, Alert(task, [], ""))
    assert heard["steady"] == ["one", "two"]


def test_refused_files_are_told_on_each_channel_that_answers(lake):
    def down(alert):
        raise OSError("no answer")

    heard = []
    incidents.after_refusing(lake.project, {"down": down, "up": heard.append}, ["a.csv", "b.csv"])
    assert heard == [Alert("2 files could not be loaded", ["a.csv", "b.csv"], "lakehouse status")]
