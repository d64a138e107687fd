"""The steps that a DAG's tasks can run. Accept and merge first ask the warehouse what they have to do."""

from collections.abc import Callable
from functools import partial

from lakehouse.pipeline.bronze.seeds import seed
from lakehouse.pipeline.gold.judge import judge
from lakehouse.pipeline.gold.publish import publish
from lakehouse.pipeline.progress import record_window
from lakehouse.pipeline.run import Run
from lakehouse.pipeline.silver import planning
from lakehouse.pipeline.silver.merge import next_merge
from lakehouse.project import Project, Source
from lakehouse.warehouse import Statement, Warehouse, render


def steps_of(project: Project) -> dict[str, Callable[[Warehouse, Run], Statement]]:
    """By task id."""
    return {
        "seed": lambda _, run: seed(project),
        "record_bronze": lambda _, run: record_window(project, "bronze", run),
        **{f"accept_{name}": partial(_accept, source) for name, source in project.sources.items()},
        "merge": next_merge,
        "record_silver": lambda _, run: record_window(project, "silver", run),
        "judge": lambda _, run: judge(project),
        "publish": lambda _, run: publish(project, run),
        "mark_stale": lambda _, run: planning.mark_stale(project, run),
    }


def _accept(source: Source, warehouse: Warehouse, run: Run) -> Statement:
    return planning.step_for(warehouse, run, source) or render(warehouse.project, "pipeline/silver/no_accept.sql")
