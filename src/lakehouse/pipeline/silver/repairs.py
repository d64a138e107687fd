"""What a command runs after it has changed what silver should hold."""

from lakehouse.pipeline import FIRST_READABLE, TICK, Run, Window
from lakehouse.pipeline.silver import planning
from lakehouse.project import Source
from lakehouse.warehouse import Warehouse

# Reading a day can make the days of its repeats due. One that stays unbalanced is due for ever.
_ROUNDS = 3


def catch_up(warehouse: Warehouse, source: Source, run_id: str) -> None:
    """Reads the days that are due, and no new window."""
    run = Run(run_id, Window(FIRST_READABLE, FIRST_READABLE + TICK))
    for _ in range(_ROUNDS):
        if not (step := planning.step_for(warehouse, run, source)):
            return
        warehouse.run(step)
