"""up and down."""

from pathlib import Path

from lakehouse.cli.app import app
from lakehouse.cli.output import say


@app.command()
def down() -> None:
    """Stop this home's local services. Their data is kept."""
    from lakehouse.local.home import Home
    from lakehouse.local.services import stop_all
    from lakehouse.project import find_root

    stopped = stop_all(Home.locate(find_root(Path.cwd())))
    say(f"Stopped {', '.join(stopped)}." if stopped else "Nothing was running.")
