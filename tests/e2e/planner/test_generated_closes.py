"""Generated projects with a check that holds, closes, reopenings, and runs that are killed."""

import random
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta

import pytest

from lakehouse.errors import InputError
from lakehouse.operate import closes
from tests.support.blank import Blank, write_blank
from tests.support.generated_player import FILES, Player, comparisons
from tests.support.generated_projects import GOLD, PLAIN_SELECT, Relation, generated
from tests.support.lake import edit

# Any total that has such an amount in it is far from all others.
POISON = 10**9
POISONED = Relation(f"SELECT day AS d, id AS k FROM @orders WHERE amount = {POISON}")
ADJUSTED = """
    SELECT d, k, SUM(v) AS total
    FROM (SELECT d, k, v FROM {gold}.%s UNION ALL SELECT d, k, v FROM {gold}.%s_adjustments)
    GROUP BY d, k HAVING total != 0
"""
STATUS = "SELECT business_date, status FROM {gold}.table_status WHERE table_name = '%s'"


def with_holds(seed):
    """A case whose gold reads orders, some of which fail the check. A last run corrects them all."""
    rng = random.Random(seed)
    case = next(c for n in range(1000) if "@orders" in (c := generated(1000 * seed + n)).model(GOLD[0]))
    runs, latest = [list(rows) for rows in case.runs], {}
    for rows in runs:
        if rows is not runs[0] and rng.random() < 0.6:
            key = rng.choice(list(latest))
            rows[:] = [(table, row) for table, row in rows if (table, row["id"]) != ("orders", key)]
            rows.append(("orders", latest[key] | {"version": runs.index(rows) + 1, "amount": POISON, "gone": False}))
        latest |= {row["id"]: row for table, row in rows if table == "orders"}
    runs.append([("orders", row | {"version": 99, "amount": min(row["amount"], 9)}) for row in latest.values()])
    return replace(case, relations=case.relations | {"check": POISONED}, runs=runs, select=PLAIN_SELECT)


class Story:
    def __init__(self, lake, case, seed):
        self.lake, self.case, self.rng = lake, case, random.Random(seed)
        self.through, self.closed = dict.fromkeys(GOLD, date.min), {name: [] for name in GOLD}
        self.first_close, self.left_behind = date.max, []

    def go_on(self, last_step):
        """A run that is killed after that step. A build that it leaves behind is published later."""
        lake = self.lake
        if last_step != "accept":
            lake.step("merge")
        if last_step in ("build", "publish"):
            lake.step("judge")
            self.left_behind.append(lake.build())
        while last_step == "publish" and self.left_behind:
            lake.publish(self.left_behind.pop(self.rng.randrange(len(self.left_behind))))
            self.assert_promises()

    def close_or_reopen(self):
        on = date(2026, 9, self.rng.randint(1, 7))
        if on <= max(self.through.values()):
            self.reopen(on)
        else:
            with suppress(InputError):  # One of those dates is not current.
                closes.close(self.lake.warehouse, on, "tester", "signed", needs_windows=False)
                self.through, self.first_close = dict.fromkeys(GOLD, on), min(self.first_close, on)
                self.closed = {name: self.shown(name, lambda d: d <= on) for name in GOLD}

    def reopen(self, on):
        still_closed = {row["table_name"] for row in closes.reopen(self.lake.warehouse, on, "tester", "restated")}
        for name in GOLD:
            self.closed[name] = [row for row in self.closed[name] if row[0] < on]
            if name in still_closed:
                self.through[name] = min(self.through[name], on - timedelta(days=1))
            elif self.through[name] != date.min:
                assert not self.closed[name] and on <= self.first_close, "an earlier date was opened too"
                self.through[name] = date.min

    def shown(self, name, is_wanted):
        return [row for row in self.lake.tuples(f"SELECT d, k, v FROM {{gold}}.{name}") if is_wanted(row[0])]

    def assert_promises(self):
        for name in GOLD:
            self.assert_promises_of(name)

    def assert_promises_of(self, name):
        lake, through = self.lake, self.through[name]
        adjusted, right = lake.tuples(ADJUSTED % (name, name)), lake.tuples(comparisons(self.case)[name][1])
        versions = lake.tuples(f"SELECT d, k, v FROM {{gold}}.{name}_versions")
        assert [row for row in adjusted + versions if abs(row[2]) >= POISON] == [], "it shows a row that failed"
        assert self.shown(name, lambda d: d <= through) == self.closed[name], "a closed row has changed"

        status = dict(lake.tuples(STATUS % name))

        def current(rows, after=date.min):
            return [
                row for row in rows if row[0] > after and status.get(row[0], status.get(None, "CURRENT")) == "CURRENT"
            ]

        assert current(adjusted) == current(right), "rows and adjustments do not add up to the SELECT"
        assert current(self.shown(name, bool), through) == current(right, through)


@pytest.fixture(scope="module")
def player(shared_home, tmp_path_factory):
    signed = {f"{name}.yaml": "signed: true\n" + FILES[f"{name}.yaml"] for name in GOLD}
    root = write_blank(tmp_path_factory.mktemp("generated"), FILES | signed)
    edit(root / "include/lakehouse.yaml", "checks: {}", "checks: {generated: hold}")
    player = Player(root, shared_home)
    player.write(with_holds(0))
    Blank(root, shared_home).set_up()
    return player


@pytest.mark.parametrize("seed", [pytest.param(seed, marks=[pytest.mark.long] * (seed >= 1)) for seed in range(60)])
def test_no_failed_row_shows_and_closed_rows_and_adjustments_add_up(player, seed):
    player.write(case := with_holds(seed))
    print(case)
    story = Story(Blank(player.root, player.home).reset(), case, seed)
    for number, rows in enumerate(case.runs, 1):
        player.accept(story.lake, number, rows)
        last_step = "publish" if number == 1 else story.rng.choice(["accept", "merge", "build", "publish", "publish"])
        story.go_on(last_step)
        story.close_or_reopen()
        if last_step != "accept":  # Until the merge, silver itself is behind.
            story.assert_promises()
    story.go_on("publish")
    story.lake.gold()
    story.assert_promises()
    assert story.lake.not_current() == {}
