"""Programs that the runtime installs on first use, once per user."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock

from lakehouse.errors import InputError, LakehouseError
from lakehouse.local.home import cache_directory

PINS = Path(__file__).with_name("pins")
OLDEST_NODE = 20
EMULATOR_PYTHON = "3.13"


def emulator_python() -> Path:
    """The interpreter of the environment that holds the BigQuery emulator."""
    requirements = PINS / "emulator.txt"

    def install(target: Path) -> None:
        import uv

        command = [uv.find_uv_bin(), "--quiet"]
        # The system's certificates include those of a company's proxy; uv's own do not.
        environment = {"UV_SYSTEM_CERTS": "true", **os.environ}
        shutil.copyfile(requirements, target / requirements.name)
        for step in (
            ["venv", "--no-project", "--allow-existing", "--python", find_python(), "."],
            ["pip", "install", "--python", "bin/python", "--compile-bytecode", "--no-deps", "-r", requirements.name],
        ):
            run_installer([*command, *step], target, environment)

    return cached("emulator", requirements.read_bytes(), "bin/python", "Installing the BigQuery emulator", install)


def dataform_modules() -> Path:
    """The node_modules directory that holds the Dataform CLI and Dataform core."""
    manifests = {name: (PINS / name).read_text("utf-8") for name in ("package.json", "package-lock.json")}
    return node_modules("dataform", manifests, "Installing the Dataform CLI")


def node_modules(name: str, manifests: Mapping[str, str], progress: str) -> Path:
    """`manifests` has the text of package.json and, if there is one, of package-lock.json."""

    def install(target: Path) -> None:
        for file, text in manifests.items():
            (target / file).write_text(text, "utf-8")
        if not (npm := shutil.which("npm")):
            raise InputError("Installing Dataform needs npm, which is not on the PATH. Install npm, then try again.")
        verb = "ci" if "package-lock.json" in manifests else "install"
        options = ["--ignore-scripts", "--install-links", "--no-audit", "--no-fund", "--loglevel=error"]
        run_installer([npm, verb, *options], target)

    node()
    return cached(name, "".join(manifests.values()).encode(), "node_modules", progress, install)


def node() -> str:
    """The path of a Node.js that is recent enough for Dataform."""
    path = shutil.which("node")
    version = re.match(r"v(\d+)\S*", _output([path, "--version"])) if path else None
    if path and version and int(version[1]) >= OLDEST_NODE:
        return path
    found = f"{path} is {version[0]}" if version else f"{path} does not run" if path else "there is none on the PATH"
    raise InputError(
        f"Dataform needs Node.js {OLDEST_NODE} or later, but {found}. "
        "Install it from https://nodejs.org or with your package manager, then try again."
    )


def cached(name: str, pins: bytes, product: str, progress: str, build: Callable[[Path], None]) -> Path:
    """The path of `product`, which `build` makes in an empty directory, once for each value of `pins`."""
    target = cache_directory() / f"{name}-{hashlib.sha256(pins).hexdigest()[:12]}"
    marker = target / ".complete"

    def complete() -> bool:
        return marker.exists() and (target / product).exists()

    if not complete():
        with FileLock(f"{target}.lock"):
            if not complete():
                print(f"{progress} (first use only)...", file=sys.stderr, flush=True)
                # Built in place, because a virtual environment cannot be moved. The marker comes last.
                shutil.rmtree(target, ignore_errors=True)
                target.mkdir(exist_ok=True)
                build(target)
                marker.touch()
    return target / product


def run_installer(command: Sequence[str], directory: Path, environment: Mapping[str, str] | None = None) -> None:
    streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(command, cwd=directory, env=environment, errors="replace", **streams)
    if done.returncode:
        raise LakehouseError(
            f"{Path(command[0]).name} could not prepare {directory}:\n{last_lines(done.stdout)}\n"
            "Fix that (first use needs the network), then run the command again."
        )


def last_lines(text: str, count: int = 12) -> str:
    return "\n".join(text.strip().splitlines()[-count:])


def find_python() -> str:
    """An interpreter for the emulator, or else its version, which uv then finds or downloads."""
    for candidate in _python_candidates():
        # A pyenv shim exists even for a version that it refuses to run.
        if _output([str(candidate), "--version"]).startswith(f"Python {EMULATOR_PYTHON}."):
            return str(candidate)
    return EMULATOR_PYTHON


def _python_candidates() -> Iterator[Path]:
    program = f"python{EMULATOR_PYTHON}"
    # The PATH comes first, because pyenv builds without optimisations unless it is told otherwise.
    yield from (Path(directory, program) for directory in os.get_exec_path() if Path(directory).name != "shims")
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    # A trailing "t" marks a free-threaded build, for which there are no wheels.
    yield from sorted(pyenv.glob(f"versions/{EMULATOR_PYTHON}.*[0-9]/bin/{program}"), reverse=True)
    conda_register = Path.home() / ".conda" / "environments.txt"
    if conda_register.is_file():
        yield from (Path(prefix, "bin", program) for prefix in conda_register.read_text().splitlines() if prefix)


def _output(command: Sequence[str]) -> str:
    try:
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True).stdout
    except OSError:
        return ""
