"""The machine's own PostgreSQL, as Airflow's database.

Usage: python -m lakehouse.local.postgres BIN_DIR HOME HOST PORT
"""

import os
import pwd
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NoReturn

from lakehouse.local.home import Home
from lakehouse.local.supervisor import LOOPBACK, Service

USER = "airflow"
OLDEST_VERSION = 14
# Debian, Red Hat, Homebrew and Postgres.app keep the server off the PATH.
INSTALLATIONS = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
    "Applications/Postgres.app/Contents/Versions/*/bin",
)


def find_binaries() -> Path | None:
    """The directory of a server that Airflow supports: the first on the PATH, or else the newest installed."""
    installed = sorted((path for pattern in INSTALLATIONS for path in Path("/").glob(pattern)), reverse=True)
    candidates = [*map(Path, os.get_exec_path()), *installed]
    return next((directory for directory in candidates if _version(directory) >= OLDEST_VERSION), None)


def service(home: Home, binaries: Path) -> Service:
    program = [sys.executable, "-P", "-m", __name__, str(binaries), str(home.path)]
    return Service("postgres", lambda host, port: [*program, host, str(port)], healthy=lambda port: _ready(home, port))


def url(home: Home, address: str) -> str:
    return f"postgresql+psycopg2://{USER}:{home.secret('postgres')}@{address}/postgres"


def _ready(home: Home, port: int) -> bool:
    import psycopg2

    try:
        psycopg2.connect(url(home, f"{LOOPBACK}:{port}").replace("+psycopg2", ""), connect_timeout=5).close()
    except psycopg2.OperationalError:
        return False
    return True


def _version(binaries: Path) -> int:
    if not all(os.access(binaries / program, os.X_OK) for program in ("postgres", "initdb")):
        return 0
    said = subprocess.run([binaries / "postgres", "--version"], capture_output=True, text=True).stdout
    return int(found[0]) if (found := re.search(r"\d+", said)) else 0


def _serve(binaries: Path, home: Home, host: str, port: str) -> NoReturn:
    password, directory = home.secret("postgres"), home.directory("postgres")
    os.chdir("/")
    if os.geteuid() == 0:
        directory = _hand_over(directory)
    # A server cannot read another major version's files. They hold only the history of runs, so it starts afresh.
    data = directory / str(_version(binaries))
    if not data.exists():
        _initialise(binaries, data, password)
    _disown_lock(data / "postmaster.pid")
    settings = {"listen_addresses": host, "port": port, "unix_socket_directories": "", "synchronous_commit": "off"}
    program = str(binaries / "postgres")
    os.execv(program, [program, "-D", str(data), *(f"--{name}={value}" for name, value in settings.items())])


def _hand_over(directory: Path) -> Path:
    """PostgreSQL does not run as root. Becomes an ordinary user, and returns that user's path to the directory."""
    accounts = {account.pw_name: account for account in pwd.getpwall()}
    account = accounts.get("postgres") or accounts["nobody"]
    os.chown(directory, account.pw_uid, account.pw_gid)
    # Through a descriptor, because the folders above this one are usually closed to other users.
    descriptor = os.open(directory, os.O_RDONLY)
    os.set_inheritable(descriptor, True)
    os.setgroups([])
    os.setgid(account.pw_gid)
    os.setuid(account.pw_uid)
    return Path(f"/proc/self/fd/{descriptor}") if sys.platform == "linux" else directory


def _disown_lock(lock: Path) -> None:
    """After a crash or a reboot, the pid in this file may be another program's, and the server would not start.

    It takes its own pid for a stale one, and still refuses if the shared memory named further down is in use.
    """
    if lock.exists():
        lock.write_text("\n".join([str(os.getpid()), *lock.read_text().split("\n")[1:]]))


def _initialise(binaries: Path, data: Path, password: str) -> None:
    draft, password_file = data.with_name("draft"), data.with_name("password")
    shutil.rmtree(draft, ignore_errors=True)
    password_file.touch(0o600)
    password_file.write_text(password)
    options = [f"--username={USER}", f"--pwfile={password_file}", "--encoding=UTF8", "--locale=C", "--no-sync"]
    subprocess.run([binaries / "initdb", *options, "--auth=scram-sha-256", draft], check=True, close_fds=False)
    password_file.unlink()
    # Who can connect at all is decided by the address that the server listens on.
    (draft / "pg_hba.conf").write_text("host all all all scram-sha-256\n")
    draft.rename(data)


if __name__ == "__main__":
    _serve(Path(sys.argv[1]), Home(Path(sys.argv[2])), sys.argv[3], sys.argv[4])
