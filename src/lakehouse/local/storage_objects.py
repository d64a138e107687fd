"""Objects on disk: contents in files with random names, and an SQLite index of their names and generations."""

import base64
import hashlib
import json
import os
import sqlite3
import time
import uuid
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from threading import RLock
from typing import Any, TypeAlias

import google_crc32c

CHUNK = 1 << 20
Resource: TypeAlias = dict[str, Any]

_SETTABLE = ("contentType", "contentEncoding", "contentDisposition", "contentLanguage", "cacheControl", "metadata")
_SCHEMA = """
CREATE TABLE IF NOT EXISTS objects (
  bucket TEXT, name TEXT, generation INTEGER, deleted TEXT, file TEXT UNIQUE, resource TEXT,
  PRIMARY KEY (bucket, name, generation))
"""


class StorageError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Objects:
    """Every bucket exists, and keeps old generations. An object appears whole, when its row is committed."""

    def __init__(self, directory: Path) -> None:
        self._contents, self._drafts = directory / "contents", directory / "drafts"
        self._contents.mkdir(parents=True, exist_ok=True)
        self._drafts.mkdir(exist_ok=True)
        for abandoned in self._drafts.iterdir():
            abandoned.unlink()
        self._lock = RLock()
        self._index = sqlite3.connect(directory / "index.sqlite", timeout=60, check_same_thread=False)
        self._index.execute(_SCHEMA)

    def draft(self) -> Path:
        """An empty file, to fill and give to `add`."""
        path = self._drafts / uuid.uuid4().hex
        path.touch()
        return path

    def get(self, bucket: str, name: str, generation: str | None = None) -> tuple[Resource, Path]:
        which = "generation = ?" if generation else "deleted IS ?"
        if found := self._select(f"bucket = ? AND name = ? AND {which}", bucket, name, generation or None):
            return found[0]
        raise StorageError(404, f"No such object: {bucket}/{name}")

    def starting_with(self, bucket: str, prefix: str, *, versions: bool) -> list[Resource]:
        where = "bucket = ? AND substr(name, 1, ?) = ? AND (? OR deleted IS NULL)"
        return [resource for resource, _ in self._select(where, bucket, len(prefix), prefix, versions)]

    def admit(self, bucket: str, wanted: Resource, conditions: Mapping[str, str]) -> None:
        """Raises unless an object may be written under this name now."""
        name = wanted.get("name")
        if not isinstance(name, str) or name in ("", ".", "..") or len(name.encode()) > 1024 or set(name) & set("\r\n"):
            raise StorageError(400, "An object's name is 1 to 1,024 bytes, with no line break.")
        live = self._select("bucket = ? AND name = ? AND deleted IS NULL", bucket, name)
        require(live[0][0] if live else {}, conditions)

    def add(self, bucket: str, wanted: Resource, draft: Path, conditions: Mapping[str, str]) -> Resource:
        measured = _measure(draft)
        for checksum in ("crc32c", "md5Hash"):
            if wanted.get(checksum) not in (None, measured[checksum]):
                raise StorageError(400, f"The given {checksum} does not match that of the content.")
        with self._lock, self._index:
            self.admit(bucket, wanted, conditions)
            name, now = wanted["name"], _now()
            newest = "SELECT coalesce(max(generation), 0) FROM objects WHERE bucket = ? AND name = ?"
            generation = max(time.time_ns() // 1000, self._index.execute(newest, (bucket, name)).fetchone()[0] + 1)
            resource = {
                "kind": "storage#object",
                "id": f"{bucket}/{name}/{generation}",
                "bucket": bucket,
                "name": name,
                "generation": str(generation),
                "metageneration": "1",
                "storageClass": "STANDARD",
                "timeCreated": now,
                "updated": now,
                "contentType": "application/octet-stream",
                **{key: wanted[key] for key in _SETTABLE if wanted.get(key)},
                **measured,
            }
            with draft.open("rb") as content:
                # BigQuery knows gzip by its content, and the local warehouse by this suffix.
                file = draft.name + (".gz" if content.read(2) == b"\x1f\x8b" else "")
            draft.replace(self._contents / file)
            self._retire(bucket, name, now)
            row = (bucket, name, generation, file, json.dumps(resource))
            self._index.execute("INSERT INTO objects VALUES (?, ?, ?, NULL, ?, ?)", row)
        return resource

    def delete(self, bucket: str, name: str, generation: str | None, conditions: Mapping[str, str]) -> None:
        """Without a generation, the live object becomes an old one. With one, that generation is gone."""
        with self._lock, self._index:
            resource, file = self.get(bucket, name, generation)
            require(resource, conditions)
            if not generation:
                self._retire(bucket, name, _now())
                return
            self._index.execute("DELETE FROM objects WHERE file = ?", (file.name,))
        file.unlink()

    def _retire(self, bucket: str, name: str, now: str) -> None:
        live = "bucket = ? AND name = ? AND deleted IS NULL"
        self._index.execute(f"UPDATE objects SET deleted = ? WHERE {live}", (now, bucket, name))

    def _select(self, where: str, *values: object) -> list[tuple[Resource, Path]]:
        with self._lock:
            query = f"SELECT resource, deleted, file FROM objects WHERE {where} ORDER BY name, generation"
            rows = self._index.execute(query, values).fetchall()
        return [
            (json.loads(resource) | ({"timeDeleted": deleted} if deleted else {}), self._contents / file)
            for resource, deleted, file in rows
        ]


def require(resource: Resource, conditions: Mapping[str, str], prefix: str = "if") -> None:
    """Holds an object to the preconditions of a request. One that does not exist has generation 0."""
    for key in ("Generation", "Metageneration"):
        actual = resource.get(key.lower(), "0")
        if conditions.get(f"{prefix}{key}Match", actual) != actual:
            raise StorageError(412, "At least one of the preconditions does not hold.")
        if f"{prefix}{key}NotMatch" in conditions:
            raise StorageError(501, f"The local storage service does not support {prefix}{key}NotMatch.")


def _measure(path: Path) -> dict[str, str]:
    md5, crc = hashlib.md5(usedforsecurity=False), 0
    with path.open("rb") as file:
        os.fsync(file.fileno())
        while chunk := file.read(CHUNK):
            md5.update(chunk)
            crc = google_crc32c.extend(crc, chunk)
    return {
        "size": str(path.stat().st_size),
        "md5Hash": base64.b64encode(md5.digest()).decode(),
        "crc32c": base64.b64encode(crc.to_bytes(4)).decode(),
    }


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
