"""Makes a release importable. It travels on its own, ahead of the engine, so it uses the standard library alone."""

import hashlib
import io
import os
import runpy
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any


def activate(archive: str | Path) -> Path:
    """Unpacks the release once a machine, since the engine reads its SQL and YAML as files. Returns its root."""
    content = Path(archive).read_bytes()
    releases = Path(tempfile.gettempdir(), f"lakehouse-releases-{os.getuid()}")
    releases.mkdir(0o700, exist_ok=True)
    if releases.lstat().st_uid != os.getuid():
        raise PermissionError(f"{releases} belongs to another user. Remove it, or set TMPDIR.")
    root = releases / hashlib.sha256(content).hexdigest()[:16]
    if not root.is_dir():
        with tempfile.TemporaryDirectory(dir=releases) as draft:
            zipfile.ZipFile(io.BytesIO(content)).extractall(draft)
            try:
                Path(draft, "release").rename(root)
            except OSError:
                if not root.is_dir():  # Else another process was quicker.
                    raise

    # A long-lived process may have loaded another release's engine, with a plugin.
    if not Path(getattr(sys.modules.get("lakehouse"), "__file__", None) or "/").is_relative_to(root):
        for name in [name for name in sys.modules if name.partition(".")[0] == "lakehouse"]:
            del sys.modules[name]
    others = [entry for entry in sys.path if not Path(entry).is_relative_to(releases)]
    sys.path[:] = [str(root), *others, str(root / "dags"), str(root / "plugins")]
    return root


def plugins_in(archive: Path) -> dict[str, Any]:
    """The classes that the release's plugin files hold."""
    return {
        f"{path.stem}_{name}": value
        for path in sorted((activate(archive) / "plugins").glob("*.py"))
        for name, value in runpy.run_path(str(path), run_name=path.stem).items()
        if isinstance(value, type)
    }
