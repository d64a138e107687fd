"""ZetaSQL, Google's GoogleSQL front end, run as WebAssembly from a per-user cache of its machine code."""

import ctypes
import hashlib
import os
import platform
import sys
import tempfile
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock
from google._upb._message import SetAllowOversizeProtos
from platformdirs import user_cache_path
from wasmtime import Config, Engine, Linker, Module, Store, WasiConfig, WasmtimeError
from zetasql.core.wasm_client import WasmClient, get_tzinfo_dir
from zetasql.wasi import get_wasm_path

DIGEST_SIZE = hashlib.sha256().digest_size


def cache_directory() -> Path:
    return Path(os.environ.get("LAKEHOUSE_CACHE") or user_cache_path("offvia-lakehouse"))


def load_module(engine: Engine, source: Path) -> Module:
    """Give the compiled module, from the cache if it holds a sound copy."""
    entry = cache_directory() / f"zetasql-{version('zetasql')}-wasmtime-{version('wasmtime')}-{platform.machine()}.bin"
    module = _read(engine, entry)
    try:
        if module is None:
            entry.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(entry.with_suffix(".lock")):
                module = _read(engine, entry)  # Another process may have compiled it while this one waited.
                if module is None:
                    module = _compile(engine, source)
                    _write(module, entry)
    except OSError as error:
        print(f"Cannot cache the SQL checker ({error}). Set LAKEHOUSE_CACHE to a writable folder.", file=sys.stderr)
    return module or _compile(engine, source)


def _compile(engine: Engine, source: Path) -> Module:
    print("Compiling the SQL checker. This happens once and takes a minute or two.", file=sys.stderr, flush=True)
    return Module.from_file(engine, source)


def _read(engine: Engine, entry: Path) -> Module | None:
    try:
        content = entry.read_bytes()
        digest, code = content[:DIGEST_SIZE], content[DIGEST_SIZE:]
        # Wasmtime runs this machine code unchecked, so damage would crash the process.
        return Module.deserialize(engine, code) if hashlib.sha256(code).digest() == digest else None
    except (OSError, WasmtimeError):
        return None


def _write(module: Module, entry: Path) -> None:
    code = module.serialize()
    with tempfile.TemporaryDirectory(dir=entry.parent) as folder:
        draft = Path(folder, entry.name)
        draft.write_bytes(hashlib.sha256(code).digest() + code)
        draft.replace(entry)


class _Client(WasmClient):  # type: ignore[misc]
    """The package's client, which would compile on every start and copy messages a byte at a time."""

    def __init__(self) -> None:
        config = Config()
        config.shared_memory = True
        engine = Engine(config)
        wasi = WasiConfig()
        if time_zones := get_tzinfo_dir():
            wasi.preopen_dir(time_zones, "/usr/share/zoneinfo")
        self.store = Store(engine)
        self.store.set_wasi(wasi)
        linker = Linker(engine)
        linker.define_wasi()
        instance: Any = linker.instantiate(self.store, load_module(engine, Path(get_wasm_path())))
        self.exports = instance.exports(self.store)
        self.exports["_initialize"](self.store)
        self.memory = self.exports["memory"]

    def write_bytes(self, ptr: int, data: bytes) -> None:
        ctypes.memmove(ctypes.addressof(self.memory.data_ptr().contents) + ptr, data, len(data))

    def read_bytes(self, ptr: int, size: int) -> bytes:
        return ctypes.string_at(ctypes.addressof(self.memory.data_ptr().contents) + ptr, size)


@cache
def _client() -> _Client:
    return _Client()


def call(method: str, request: Any, response_type: Any) -> Any:
    """Call a method of ZetaSQL's local service with protocol buffers."""
    SetAllowOversizeProtos(True)  # The default limit of 100 nested messages is about a dozen subqueries or joins.
    try:
        return _client().call_grpc_func(f"ZetaSqlLocalService_{method}", request, response_type)
    finally:
        SetAllowOversizeProtos(False)


def restart() -> None:
    """Drop the instance and all that is registered in it. After a trap its memory cannot be trusted."""
    _client.cache_clear()
