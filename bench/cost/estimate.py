"""The bytes that BigQuery would bill for one statement."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

from google.cloud import bigquery

from bench.cost.workloads import SALES_DAYS, Subject, Workload
from lakehouse.develop.catalog import EXAMPLE_PREFIX
from lakehouse.typecheck.pruning import columns_used, unpruned_scans
from lakehouse.typecheck.tree import Node

MINIMUM = 10 * 2**20
WIDTHS = {"NUMERIC": 16, "BOOLEAN": 1}
HISTORY, DATES, ARRIVALS, FLOOR = KINDS = "all history", "open dates", "the day's rows", "10 MB minimums"
# What a pruned read covers: a day's changes, a command's one date, or everything.
Reach = Literal["day", "command", "reconcile", "refresh"]


class Size(NamedTuple):
    """Logical bytes of each column in an average row, and the rows."""

    widths: dict[str, float]
    rows: int


def measure_tables(client: bigquery.Client, datasets: Iterable[str]) -> dict[str, Size]:
    sizes = {}
    for dataset in datasets:
        for found in (client.get_table(item) for item in client.list_tables(dataset) if item.table_type == "TABLE"):
            fields = found.schema
            means = [f"AVG(IF(`{field.name}` IS NULL, 0, {_bytes_of(field)}))" for field in fields]
            (row,) = client.query_and_wait(f"SELECT COUNT(*), {', '.join(means)} FROM `{found.reference}`")
            is_candidate = dataset.endswith("_candidates")
            name = f"{EXAMPLE_PREFIX}_{found.table_id.partition('_')[2]}" if is_candidate else found.table_id
            sizes[f"{dataset}.{name}"] = Size({f.name: row[1 + i] or 0 for i, f in enumerate(fields)}, row[0])
    return sizes


def _bytes_of(field: bigquery.SchemaField) -> str:
    name, is_text, width = f"`{field.name}`", field.field_type == "STRING", WIDTHS.get(field.field_type, 8)
    if field.mode != "REPEATED":
        return f"2 + BYTE_LENGTH({name})" if is_text else str(width)
    return f"BYTE_LENGTH(ARRAY_TO_STRING({name}, '  '))" if is_text else f"{width} * ARRAY_LENGTH({name})"


class Estimate:
    """Scales the measured tables to so many `days` of history, at so many `events` a day."""

    def __init__(
        self,
        workload: Workload,
        sizes: Mapping[str, Size],
        partitioned: Mapping[str, str],
        events: int,
        days: int,
        reach: Reach,
    ) -> None:
        self.workload, self.project, self.sizes, self.partitioned = workload, workload.project, sizes, partitioned
        self.events, self.days, self.reach = events, days, reach
        self.bronze, self.candidates = map(self.project.names.dataset, ("bronze", "candidates"))
        self.widths = {name: width for size in sizes.values() for name, width in size.widths.items() if width}
        self.temporary: dict[str, tuple[float, dict[str, float]]] = {}

    def share(self, source: str) -> float:
        """Of all bronze rows."""
        rows = {name: self._rows_a_day(f"{self.bronze}.{name}") for name in self.project.sources}
        return rows[source] / sum(rows.values())

    def all_tables(self) -> float:
        """One read of bronze, silver, the quarantine, gold and the ledgers."""
        ours = [name for name in self.sizes if name.startswith(f"local.{self.project.name}_")]
        ours = [name for name in ours if not name.startswith(self.candidates)]
        return sum(self._rows(name, True, "")[0] * sum(self.sizes[name].widths.values()) for name in ours)

    def billed(self, tree: Node, step: str, searches: int = 1) -> Iterator[tuple[str, float]]:
        """By kind. A column is billed once, however often it is read. An unpruned read is made `searches` times."""
        if self.reach == "reconcile" and tree.table_scan and tree.table_scan.table.name.endswith("_ops.lines"):
            return  # It reads only the dates that were wrong.
        whole, used = unpruned_scans(tree, self.partitioned), columns_used(tree)
        created = tree.name_path[-1] if tree.kind == "ResolvedCreateTableAsSelectStmt" else ""
        reads: dict[str, dict[str, tuple[float, str]]] = defaultdict(dict)
        inputs = [(0.0, "")]
        for scan in tree.find("ResolvedTableScan"):
            if scan is tree.table_scan and tree.kind == "ResolvedInsertStmt":
                continue
            name, columns = scan.table.name, reads[scan.table.name]
            rows, kind = self._rows(name, scan in whole, step)
            inputs += [(rows, name)] if name in self.partitioned or name in self.temporary else []
            for column in scan.each("column_list"):
                width = self._width(name, column.name)
                if column.column_id in used:
                    size = rows * width * (searches if scan in whole else 1)
                    columns[column.name] = max(columns.get(column.name, (0, kind)), (size, kind))
                # DML pays for each partition that it changes. A reconciliation changes none.
                if scan is tree.table_scan and self.reach != "reconcile":
                    changed, of_kind = self._rows(name, False, step)
                    columns[f"changed {column.name}"] = changed * width, of_kind
        for columns in reads.values():
            yield from ((kind, size) for size, kind in columns.values())
            yield FLOOR, max(MINIMUM - sum(size for size, _ in columns.values()), 0)
        if created:
            self._note_temporary(created, *max(inputs))

    def _note_temporary(self, name: str, rows: float, source: str) -> None:
        """It holds the rows that it read of its largest input. A table of differences holds only those that change."""
        if name in ("_lh_compared", "_lh_missing", "offences") or (
            name.startswith(("changed_", "_lh_changed_")) and self.reach == "reconcile"
        ):
            rows = 0
        elif self.reach == "day" and name != "batches":
            rows = self._rows_a_day(source) or rows
        elif name.startswith(("changed_", "_lh_changed_")):  # As they were, and as they will be.
            rows *= 2
        # Only a rejected row has these.
        self.temporary[name] = rows, {"raw_record": 2, "_lh_faults": 3}

    def _rows(self, name: str, whole: bool, step: str) -> tuple[float, str]:
        if not (size := self.sizes.get(name)):
            return self.temporary.get(name, (0,))[0], ARRIVALS
        if not (subject := self._subject(name)):
            return size.rows, ARRIVALS
        a_day, lookback = self._rows_a_day(name), 1 + self.project.settings.lookback_days
        is_pruned = name in self.partitioned or name.startswith(self.candidates)
        if whole or not is_pruned or self.reach in ("reconcile", "refresh"):
            return a_day * self.days, HISTORY
        if self.reach == "command":
            return a_day * (SALES_DAYS if name.startswith(self.bronze) else lookback), DATES
        if self._is_dated(name):
            return a_day * subject.open_days, DATES
        if step == "merge":
            return a_day * subject.record_days, DATES
        if step == "accept" and name.startswith(self.bronze):  # The plan has compared the lookback, and found one day.
            return a_day, ARRIVALS
        return a_day * lookback, ARRIVALS

    def _rows_a_day(self, name: str) -> float:
        """0 for a table that does not grow with the events."""
        subject = self._subject(name)
        return self.sizes[name].rows * subject.scale * self.events if subject else 0

    def _subject(self, name: str) -> Subject | None:
        if name not in self.sizes or not self.sizes[name].rows:
            return None
        has_dates = name in self.partitioned or (self._is_dated(name) and "_ops." not in name and "_batch" not in name)
        return self.workload.subject_of(name, has_dates)

    def _is_dated(self, name: str) -> bool:
        """Records and bronze may have such a column too, but are partitioned by arrival."""
        dates = self.workload.dates
        return self.partitioned[name] in dates if name in self.partitioned else bool(dates & {*self.sizes[name].widths})

    def _width(self, name: str, column: str) -> float:
        if name in self.sizes:
            return self.sizes[name].widths.get(column, 8)
        return (self.widths | self.temporary.get(name, (0, {}))[1]).get(column, 8)
