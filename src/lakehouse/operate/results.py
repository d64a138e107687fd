"""What a step has done, for the top of its task's log. The rows are those of pipeline/results.sql."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from lakehouse.operate.sections import Row
from lakehouse.operate.wording import counted

DATES_NAMED = 10
_OUTCOMES = ("accepted", "duplicate", "quarantined")


@dataclass(frozen=True)
class Result:
    step: str
    rows: Sequence[Row]

    def names(self, kind: str) -> list[str]:
        return sorted(row["name"] for row in self.rows if row["kind"] == kind)

    def amount(self, kind: str, name: str) -> int:
        return sum(row["amount"] for row in self.rows if (row["kind"], row["name"]) == (kind, name))

    def changes(self, table: str) -> dict[str, int]:
        return {f"rows_{kind}": self.amount(kind, table) for kind in ("written", "removed")}

    def verdicts(self, check: str) -> list[Row]:
        """What a check has against the pending dates, in their order."""
        found = [json.loads(row["reason"]) for row in self.rows if (row["kind"], row["name"]) == ("finding", check)]
        found.sort(key=lambda row: row["business_date"] or "")
        return [
            row | {"business_date": row["business_date"] and date.fromisoformat(row["business_date"])} for row in found
        ]

    @property
    def is_dropped(self) -> bool:
        return bool(self.names("dropped"))

    @property
    def lines(self) -> list[str]:
        if self.is_dropped:
            return ["The build was dropped, and gold is unchanged. It was empty, or a later run has overtaken it."]
        told = [*map(self._written, self.names("written"))]
        told = told or ["No table has changed."] * (self.step != "judge")
        if self.step == "accept":
            return [*([*map(self._arrivals, self.names("arrived"))] or ["No row is new."]), *told]
        aim = {"publish": "published", "judge": "cleared"}.get(self.step, "waiting")
        dates = [self._dates(aim), *(self._dates(s) for s in ("held", "waiting") if self.names(s) and s != aim)]
        return [*told, *dates] if self.step == "merge" else [*dates, *told]

    def _written(self, table: str) -> str:
        written, removed = self.changes(table).values()
        return f"{table}: {counted(written, 'row')} written and {removed:,} removed."

    def _arrivals(self, source: str) -> str:
        first, last = next(
            row["reason"] for row in self.rows if (row["kind"], row["name"]) == ("arrived", source)
        ).split()
        days = f"on {first}" if first == last else f"from {first} to {last}"
        outcomes = ", ".join(f"{self.amount(name, source):,} {name}" for name in _OUTCOMES)
        return f"{counted(self.amount('arrived', source), 'row')} arrived in {source} {days}: {outcomes}."

    def _dates(self, state: str) -> str:
        rows = sorted((row for row in self.rows if row["kind"] == state), key=lambda row: row["name"])
        named = [row["name"] + (f" ({row['reason']})" if row["reason"] else "") for row in rows[:DATES_NAMED]]
        named += ["..."] * (len(rows) > DATES_NAMED)
        return f"{counted(len(rows), 'date')} {state}{': ' if rows else ''}{', '.join(named)}."
