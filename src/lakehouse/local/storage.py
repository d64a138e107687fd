"""The local Cloud Storage service."""

import sys

from lakehouse.local.home import Home
from lakehouse.local.services import start_emulator
from lakehouse.local.supervisor import Service

STORAGE_VARIABLE = "STORAGE_EMULATOR_HOST"


def start_storage(home: Home) -> dict[str, str]:
    """Starts the Cloud Storage emulator unless it runs, and returns the variables that point clients at it."""
    return start_emulator(home, storage, STORAGE_VARIABLE)


def storage(home: Home) -> Service:
    # The warehouse finds this directory beside its own: see emulator/storage_patch.py.
    program = [sys.executable, "-P", "-m", "lakehouse.local.storage_api", str(home.directory("storage"))]
    return Service("storage", lambda host, port: [*program, host, str(port)])
