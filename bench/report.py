"""Medians, and the ratios that the project holds itself to."""

import operator
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from statistics import median
from typing import Any

from bench.contents import differing

Sample = Mapping[str, Any]
COLUMNS = {
    "wall": "wall s",
    "warehouse": "warehouse s",
    "jobs": "jobs",
    "statements": "statements",
    "chain": "chain",
    "client_mb": "client MB",
    "emulator_mb": "emulator MB",
    "load": "load",
}
CHECKS = {
    "edited": "Offvia, after an edit of a model",
    "unchanged": "Offvia, unchanged",
    "large": "40 entities and 60 gold tables",
    "compile": "for comparison, Dataform's compilation of one model",
}
LIMITS = {"<=": operator.le, "<": operator.lt}
MEMORY_NOISE = 1.1


class Results:
    def __init__(self, samples: Iterable[Sample]) -> None:
        self.runs: dict[tuple[str, str], list[Sample]] = defaultdict(list)
        for sample in samples:
            self.runs[sample["case"], sample["contender"]].append(sample)

    def values(self, figure: str, case: str, contender: str = "lakehouse") -> list[float]:
        return [run[figure] for run in self.runs.get((case, contender), ()) if figure in run]

    def median(self, figure: str, case: str, contender: str = "lakehouse") -> float:
        """NaN if it was not measured, and so is any ratio made from it."""
        return median(self.values(figure, case, contender) or [float("nan")])

    def targets(self) -> Iterator[tuple[str, float, str, float]]:
        """Each target's name, the measured figure, and its limit."""
        of = self.median
        small, large, backfill = "increment-small", "increment-large", "backfill-quarter"
        day, quarter = of("warehouse", large), of("warehouse", backfill)
        yield from self._cost_targets()
        yield "increment, large / small history", day / of("warehouse", small), "<=", 1.5
        yield "increment / rebuild, large history", day / of("warehouse", "rebuild-large"), "<=", 0.1
        yield "increment / dataform's, large history", day / of("warehouse", large, "dataform"), "<", 1
        yield "increment / dbt's, large history", day / of("warehouse", large, "dbt"), "<", 1
        yield "increment / dbt's, small history", of("warehouse", small) / of("warehouse", small, "dbt"), "<=", 1.2
        for size in ("small", "large"):
            rebuild = of("warehouse", f"rebuild-{size}") / of("warehouse", f"rebuild-{size}", "dataform")
            yield f"rebuild / dataform's, {size} history", rebuild, "<=", 1.8
        yield "backfill / rebuild of the same rows", quarter / of("warehouse", "rebuild-quarter"), "<=", 1.5
        yield "backfill / dbt's, warehouse time", quarter / of("warehouse", backfill, "dbt"), "<=", 1 / 3
        yield "backfill / dbt's, jobs", of("jobs", backfill) / of("jobs", backfill, "dbt"), "<=", 1 / 3
        yield "statements in a daily run", of("statements", small), "<=", 100
        yield "statements in a run that finds nothing new", of("statements", "rerun"), "<=", 20
        for figure, name in (("cpu", "CPU"), ("wall", "wall time")):
            ratio = of(figure, "scheduled") / of(f"stock_{figure}", "scheduled")
            yield f"scheduled day / as many stock tasks, {name}", ratio, "<=", 1.15
        yield "gold dates rewritten but unchanged", of("dates_rewritten", large) - of("dates_changed", large), "<=", 0
        for size, limit in (("small", 1.25), ("large", 1.5)):
            floor = of("wall", "one-task") + of("wall", f"increment-{size}", "dataform")
            yield f"daily run / its floor, {size} history", of("wall", f"increment-{size}") / floor, "<=", limit
        for name, figure in (("tables changed", "tables_changed"), ("Dataform jobs", "dataform_jobs")):
            yield f"{name} by a rerun", max(self.values(figure, "rerun"), default=float("nan")), "<=", 0
        memory = of("client_mb", "rebuild-large") / of("client_mb", "rebuild-small")
        yield "task memory, large / small rebuild", memory, "<=", MEMORY_NOISE
        yield (
            "parsing the DAGs / importing their operators",
            of("parsing", "parse") / of("imports", "parse"),
            "<=",
            0.25,
        )
        edited = of("edited", "check")
        yield "`check` after an edit / compiling one model", edited / of("compile", "check"), "<=", 5
        yield "first `check` of 40 entities and 60 gold tables / Offvia's", of("large", "check") / edited, "<=", 10

    def _cost_targets(self) -> Iterator[tuple[str, float, str, float]]:
        for cost in self.runs.get(("cost", "lakehouse"), ()):
            ours, cheaper = cost["day"]["lakehouse"], [*map(min, cost["day"]["dataform"], cost["day"]["dbt"])]
            yield "bytes a day / the cheaper peer's, 1 year of history", ours[0] / cheaper[0], "<=", 0.75
            billing = cost["billing"]["day"]
            yield "the same, for billing", billing["lakehouse"][0] / billing["peer"][0], "<=", 0.25
            silver = sum(sum(cost["stages"].get(stage, {}).values()) for stage in ("accept", "merge"))
            yield "GB of accept and merge a day, 1 year of history", silver / 1e9, "<=", 45
            yield "bytes a day / the cheaper peer's, 3 years", ours[2] / cheaper[2], "<=", 0.5
            yield "growth of those bytes with a further year", ours[1] / ours[0] - 1, "<=", 0.1
            for scale, ratio in cost["reconcile"].items():
                yield f"bytes of a reconciliation / one read of all tables, {scale}", ratio, "<=", 3

    def _cost_tables(self) -> Iterator[str]:
        for cost in self.runs.get(("cost", "lakehouse"), ()):
            for workload, priced in (("Offvia", cost), ("billing", cost["billing"])):
                days = [[name, *map(_gigabytes, years)] for name, years in priced["day"].items()]
                title = f"{workload}: estimated GB a day, at 1 million events a day"
                yield table([title, "1 year of history", "2 years", "3 years"], days)
                kinds = sorted({kind for stage in priced["stages"].values() for kind in stage})
                stages = [[name, *(_gigabytes(of.get(k, 0)) for k in kinds)] for name, of in priced["stages"].items()]
                yield table([f"{workload}: of this project's, with 1 year", *kinds], stages)
            yield table(
                ["Offvia: once, with 1 year", "GB"],
                [[name, _gigabytes(size)] for name, size in cost["commands"].items()],
            )

    def _others(self) -> Iterator[str]:
        of = self.median
        if self.values("cpu", "scheduled"):
            rows = [
                [name, *(_number(of(prefix + figure, "scheduled")) for figure in ("tasks", "cpu", "wall"))]
                for name, prefix in (("this project", ""), ("stock tasks", "stock_"))
            ]
            yield table(["a day under a scheduler", "tasks", "CPU s", "wall s"], rows)
        if self.values("edited", "check"):
            times = [[name, _number(of(figure, "check"))] for figure, name in CHECKS.items()]
            yield table(["`lakehouse check`", "wall s"], times)
        if spans := [[name, _number(of("spans", case, name))] for case, name in self.runs if case == "shop"]:
            yield table(["the shop's history", "spans"], spans)

    def disagreements(self) -> Iterator[str]:
        """All runs over the same rows must give the same gold, whoever made it and however."""
        first: dict[str, Sample] = {}
        for run in (run for runs in self.runs.values() for run in runs if "gold" in run):
            name = f"{run['contender']}'s {run['case']}"
            other = first.setdefault(run["case"].replace("backfill", "rebuild"), run)
            if not run["gold"]:
                yield f"{name} left gold empty"
            elif parts := differing(run["gold"], other["gold"]):
                yield f"{name} differs from {other['contender']}'s {other['case']} in {len(parts)}, first {parts[0]}"

    def _cell(self, figure: str, case: str, contender: str) -> str:
        """The median and, for the figure that most targets use, the least and the greatest."""
        values, middle = self.values(figure, case, contender), _number(self.median(figure, case, contender))
        if figure != "warehouse" or len(values) < 2:
            return middle
        return f"{middle} ({_number(min(values))} to {_number(max(values))})"

    def markdown(self) -> str:
        figures = [
            [case, name, len(runs), *(self._cell(figure, case, name) for figure in COLUMNS)]
            for (case, name), runs in sorted(self.runs.items())
            if case not in ("check", "cost", "scheduled")
        ]
        targets = [
            [name, _number(value, 2), f"{sign} {round(limit, 2):g}", verdict(value, sign, limit)]
            for name, value, sign, limit in self.targets()
        ]
        dates = [
            [case, name, *(runs[0][figure] for figure in ("dates", "dates_changed", "dates_rewritten"))]
            for (case, name), runs in sorted(self.runs.items())
            if "dates" in runs[0]
        ]
        compared = sum("gold" in run for runs in self.runs.values() for run in runs)
        sections = [
            table(["case", "contender", "runs", *COLUMNS.values()], figures),
            table(["case", "contender", "gold dates", "changed", "rewritten"], dates),
            *self._others(),
            *self._cost_tables(),
            table(["target", "measured", "limit", "result"], targets),
            "\n".join(self.disagreements()) or f"No two of {compared} runs gave different gold from the same rows.",
        ]
        return "\n\n".join(sections)


def verdict(value: float, sign: str, limit: float) -> str:
    return "not measured" if value != value else "met" if LIMITS[sign](value, limit) else "missed"


def table(header: list[str], rows: Iterable[Iterable[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows))


def _number(value: float, decimals: int = 1) -> str:
    return "" if value != value else f"{value:,.{0 if value >= 100 or value == int(value) else decimals}f}"


def _gigabytes(size: float) -> str:
    return _number(round(size / 1e9, 1))
