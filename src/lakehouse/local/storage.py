"""The local Cloud Storage service."""

import sys

from lakehouse.local import supervisor
from lakehouse.local.home import Home
from lakehouse.local.services import external, loopback_variables
from lakehouse.local.supervisor import LOOPBACK, Service

STORAGE_VARIABLE = "STORAGE_EMULATOR_HOST"


def start_storage(home: Home) -> dict[str, str]:
    """Starts the Cloud Storage emulator unless it runs, and returns the variables that point clients at it."""
    if given := external(STORAGE_VARIABLE):
        return given
    service = storage(home)
    port = supervisor.launch(home, service)
    supervisor.wait(home, service)
    return {**loopback_variables(), STORAGE_VARIABLE: f"http://{LOOPBACK}:{port}"}


def storage(home: Home) -> Service:
    # The warehouse finds this directory beside its own: see emulator/storage_patch.py.
    program = [sys.executable, "-P", "-m", "lakehouse.local.storage_api", str(home.directory("storage"))]
    return Service("storage", lambda host, port: [*program, host, str(port)])
