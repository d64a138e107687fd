"""The expressions that take an erased person's values out of an entity's rows, new ones and stored ones alike."""

from dataclasses import dataclass

from lakehouse.project import Entity, Project, Source
from lakehouse.schema.tables import (
    Column,
    Table,
    bronze_table,
    gold_table,
    ledger_table,
    records_table,
    silver_tables_of,
)
from lakehouse.warehouse.expressions import is_absent, quoted

# Where a row came from. These say nothing of a person.
_PLACE = ("source_file", "source_generation", "source_line", "replay_of")
# A word, a quoted string, and a cell.
_PARTS = (r"[\pL\pN_.@+-]+", r'[^"]+', r'[^",;\t]+')
# The member of a raw_record that was erased.
ERASED = "_lh_erased"


def subject_of(column: str, value: str) -> str:
    """What the ledger keeps in place of a person's value."""
    return f"TO_HEX(SHA256(CONCAT('{column.lower()} ', CAST({value} AS STRING))))"


def content_of(source: Source) -> str:
    """Tells apart the deliveries of one record, given its id and its raw_record. An erasure keeps it."""
    first_names = {(*c.was, name)[0]: name for name, c in source.columns.items() if name != source.arrival}
    values = "".join(
        f", IFNULL(CONCAT(' {first.lower()}=', NULLIF(JSON_QUERY(raw_record, '$.{name}'), 'null')), '')"
        for first, name in sorted(first_names.items())
    )
    return f"IFNULL(JSON_VALUE(raw_record, '$.{ERASED}'), TO_HEX(SHA256(CONCAT(record_id{values}))))"


@dataclass(frozen=True)
class Erasure:
    """For a rejected row, `_lh_subjects` must be in scope, as an array of the ledger's subjects."""

    project: Project
    entity: Entity
    # Stands in for the ledger, to count what an order would erase.
    only: str | None = None

    @property
    def sources(self) -> list[Source]:
        return self.project.sources_of(self.entity)

    @property
    def records(self) -> Table:
        return records_table(self.project, self.entity)

    @property
    def columns(self) -> dict[Column, str]:
        erasable = self.entity.erasable
        return {c: erasable[c.name] for c in self.records.columns if c.name in erasable}

    @property
    def in_silver(self) -> dict[Table, dict[Column, str]]:
        """The erasable columns of each of its tables that says whose they are."""
        tables = silver_tables_of(self.project, self.entity)
        found = {t: {c: by for c, by in self.columns.items() if {c.name, by} <= t.types.keys()} for t in tables}
        return {table: columns for table, columns in found.items() if columns}

    def is_erased(self, person: str, held_in: str | None = None) -> str:
        """`held_in` is the column that has the person's value, if that has another name."""
        subjects = self.only or f"SELECT subject FROM {ledger_table(self.project, 'erasures')}"
        values = [value := quoted(held_in or person)]
        # Until the next full refresh, a stored value may be from before `upper` was set.
        values += [f"UPPER(CAST({value} AS STRING))"] if self.entity.columns[person].upper else []
        return f"IFNULL({' OR '.join(self._is_among(person, each, f'({subjects})') for each in values)}, FALSE)"

    def _is_among(self, person: str, value: str, subjects: str) -> str:
        """An order is kept under the name that the column had when it was given."""
        names = [person, *self.entity.columns[person].was]
        return " OR ".join(f"{subject_of(name, value)} IN {subjects}" for name in names)

    def values_of(self, columns: dict[Column, str]) -> dict[str, str]:
        return {quoted(c): f"IF({self.is_erased(person)}, NULL, {quoted(c)})" for c, person in columns.items()}

    def has_any(self, columns: dict[Column, str]) -> str:
        """Whether a row still has a value to erase."""
        return " OR ".join(f"NOT {is_absent(c)} AND {self.is_erased(person)}" for c, person in columns.items())

    def has_value(self, person: str) -> str:
        return " OR ".join(f"NOT {is_absent(column)}" for column, by in self.columns.items() if by == person)

    @property
    def in_gold(self) -> dict[tuple[Table, Column], str]:
        """The columns that may be copies, each with whether its row has a value that is erased from a record."""
        records, found = self.records, {}
        for table in (gold_table(self.project, gold) for gold in self.project.gold.values()):
            named = {column.name.lower(): column for column in table.columns}
            for column, person in self.columns.items():
                if (copy := named.get(column.name.lower())) and person.lower() in named:
                    pair = f"TO_JSON_STRING([TO_JSON_STRING({quoted(person)}), TO_JSON_STRING({quoted(column)})])"
                    erased = f"SELECT {pair} FROM {records} WHERE {self.has_any({column: person})}"
                    found[table, copy] = f"{pair} IN ({erased})"
        return found

    @property
    def persons(self) -> list[str]:
        return list(dict.fromkeys(self.entity.erasable.values()))

    def of_rejects(self, persons: list[str], is_concerned: str | None = None) -> dict[str, str]:
        """The values of a row that may have a raw_record."""
        concerns = {person: is_concerned or self._concerns(person) for person in persons}
        values = {
            quoted(c): f"IF({concerns[by]}, NULL, {quoted(c)})" for c, by in self.columns.items() if by in concerns
        }
        is_anyones = " OR ".join(concerns.values())
        return values | {"raw_record": f"IF(raw_record IS NOT NULL AND ({is_anyones}), {self._raw}, raw_record)"}

    def reject_has_any(self, persons: list[str]) -> str:
        columns = {column: by for column, by in self.columns.items() if by in persons}
        return f"{self.has_any(columns)} OR ({' OR '.join(map(self._concerns, persons))}) AND raw_record != {self._raw}"

    def _concerns(self, person: str) -> str:
        """A line or a payload that could not be parsed is the person's if their value stands apart in it."""
        columns = dict.fromkeys(["source_text", *(source.json_in for source in self.sources if source.json_in)])
        texts = ", ".join(f"JSON_VALUE(raw_record, '$.{name}')" for name in columns)
        parts = ", ".join(f"REGEXP_EXTRACT_ALL(ARRAY_TO_STRING([{texts}], '\\t'), r'{part}')" for part in _PARTS)
        cleaned = "UPPER(TRIM(_lh_part))" if self.entity.columns[person].upper else "TRIM(_lh_part)"
        is_subject = self._is_among(person, cleaned, "UNNEST(_lh_subjects)")
        is_named = f"EXISTS (SELECT 1 FROM UNNEST(ARRAY_CONCAT({parts})) AS _lh_part WHERE {is_subject})"
        return f"({self.is_erased(person)} OR {quoted(person)} IS NULL AND {is_named})"

    @property
    def _raw(self) -> str:
        cases = " ".join(f"WHEN '{source.name}' THEN {self._raw_of(source)}" for source in self.sources)
        return f"CASE source_table {cases} ELSE '{{}}' END" if cases else "'{}'"

    def _raw_of(self, source: Source) -> str:
        """Nothing says which columns a SELECT takes an erasable value from, so with one, only the row's place stays."""
        erasable = {name.lower() for name in self.entity.erasable}
        safe = set() if source.select else {name.lower() for name in self.entity.given} - erasable
        kept = [
            column.name
            for column in bronze_table(self.project, source).columns
            if column.name in (source.arrival_column, *_PLACE) or column.name.lower() in safe
        ]
        members = ", ',', ".join(
            f"""'"{name}":', IFNULL(JSON_QUERY(raw_record, '$.{name}'), 'null')""" for name in kept
        )
        return f"""CONCAT('{{', {members}, ',"{ERASED}":"', {content_of(source)}, '"}}')"""
