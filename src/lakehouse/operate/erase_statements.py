"""The statements that erase a person, and that count what they would change."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from google.cloud import bigquery

from lakehouse.operate import erase_copies
from lakehouse.operate.erase_copies import ORDERED, Computed
from lakehouse.pipeline import Run
from lakehouse.pipeline.silver.deliveries import Deliveries
from lakehouse.pipeline.silver.erasable import Erasable, erasables_of, has_text
from lakehouse.pipeline.silver.erasure import Erasure
from lakehouse.pipeline.silver.merge import Work, merge
from lakehouse.project import Project
from lakehouse.schema import tables
from lakehouse.warehouse import Statement, render, staging


@dataclass(frozen=True)
class Order:
    project: Project
    column: str
    # The table that has the spellings of the person's value, and the reason.
    staged: str = staging.STAND_IN
    computed: Collection[Computed] = ()
    without_contracts: Sequence[bigquery.Table] = ()
    # What setup has noted, which includes the columns that no contract has any more.
    noted: Collection[Erasable] = ()

    def erase(self, run_id: str = "", person: str = "") -> Statement:
        entries = [each.entry for each in erasables_of(self.project)]
        parameters: dict[str, Any] = {"erased_column": self.column, "erasable_columns": entries, "person": person}
        context = self._context(only_sure=False)
        return merge(
            self.project,
            Run(run_id),
            Work.everything(self.project),
            template="operate/erase.sql",
            context=context,
            **parameters,
        )

    def erasable_rows(self) -> Statement:
        context = self._context(only_sure=True) | {"tables": tables, "deliveries_of": Deliveries.of}
        return render(self.project, "operate/erasable_rows.sql", {"erased_column": self.column}, **context)

    def _context(self, *, only_sure: bool) -> dict[str, Any]:
        project, column = self.project, self.column
        entities = [entity for entity in project.entities.values() if column in entity.erasable.values()]
        names = {each.column for each in self.noted if each.person == column.lower()}
        for entity in entities:
            own = [name for name, person in entity.erasable.items() if person == column]
            names |= {each.lower() for name in own for each in (name, *entity.columns[name].was)}
        copies = erase_copies.in_gold(project, column, self.computed, only_sure=only_sure)
        copies += erase_copies.in_tables_without_contracts(project, column, self.without_contracts, names)
        return {
            "staged": self.staged,
            "erased_column": column,
            "ordered": [Erasure(project, entity, ORDERED) for entity in entities],
            "subjects": ORDERED,
            "erasable": sorted(names),
            "copies_elsewhere": copies,
            "has_text": has_text,
            "words": erase_copies.words,
            "mentions": erase_copies.mentions,
        }
