"""Turns a file, packed or not, into bytes and then into lines."""

import codecs
import gzip
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO, cast

from lakehouse.reader import limits
from lakehouse.reader.model import RefusedFile

_CHUNK = 1 << 20
_BLOCK = 1 << 14
_SAMPLE = 50_000
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_WORD_OF_ANOTHER_SCRIPT = re.compile(rb"[\x80-\xff]{4}")
_WINDOWS_1252_GAPS = re.compile(rb"[\x81\x8d\x8f\x90\x9d]")


def is_gzip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def open_bytes(path: Path) -> IO[bytes]:
    return cast(IO[bytes], gzip.open(path)) if is_gzip(path) else path.open("rb")


def chunks(path: Path) -> Iterator[bytes]:
    packed, size = path.stat().st_size, 0
    with open_bytes(path) as file:
        while chunk := file.read(_CHUNK):
            size += len(chunk)
            limits.check_unpacked(size, packed)
            yield chunk


def encoding_of(path: Path, start: bytes, setting: str | None) -> str:
    """Reads the file to its end, which also proves that a gzip is whole and within its limit."""
    declared = next((name for mark, name in _BYTE_ORDER_MARKS if start.startswith(mark)), setting)
    if not declared or codecs.lookup(declared).name == "utf-16":
        declared = _unmarked_utf16(start) or declared
    decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
    valid = invalid = 0
    sample = b""
    for chunk in chunks(path):
        if declared or chunk.isascii():
            continue
        text = decoder.decode(chunk)
        sound = text.encode(errors="ignore").decode()
        valid += len(sound) - len(sound.encode("ascii", "ignore"))
        invalid += len(text) - len(sound)
        if len(sample) < _SAMPLE and len(sound) < len(text):
            sample += b"\n".join(line for line in chunk.splitlines() if not line.isascii())
    if declared:
        return declared
    if not invalid and not valid and decoder.getstate()[0]:
        return "cp1252"
    # A damaged byte in UTF-8 costs its own line. Reading all as Windows-1252 would garble every other accent.
    return "utf-8" if valid >= invalid else _legacy_encoding(sample)


def _unmarked_utf16(start: bytes) -> str | None:
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return None
    even, odd = start[0::2].count(0), start[1::2].count(0)
    if abs(even - odd) > len(start) / 4:
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _legacy_encoding(sample: bytes) -> str:
    """Windows-1252, unless the text is plainly something else: a few words cannot tell code pages apart."""
    if not _WINDOWS_1252_GAPS.search(sample) and not _WORD_OF_ANOTHER_SCRIPT.search(sample):
        return "cp1252"
    from charset_normalizer import from_bytes

    best = from_bytes(sample[:_SAMPLE]).best()
    if best and "cp1252" in best.could_be_from_charset:
        return "cp1252"
    if not best and not _WORD_OF_ANOTHER_SCRIPT.search(sample):
        return "cp1252"
    raise RefusedFile(
        "the file is not UTF-8, UTF-16 or Windows-1252 text. Save it as UTF-8, or name its encoding "
        f"in the table's contract, such as `read: {{encoding: {best.encoding if best else 'cp1251'}}}`."
    )


@dataclass(frozen=True)
class Text:
    path: Path
    encoding: str

    def open(self) -> IO[str]:
        # A byte that does not decode becomes a lone surrogate, which makes its row a bad one.
        return io.TextIOWrapper(open_bytes(self.path), self.encoding, "surrogateescape", newline="")

    def blocks(self, skip: int = 0) -> Iterator[list[str]]:
        """Whole lines, some hundreds at a time."""
        longest, number = limits.LINE_CHARACTERS, skip
        with self.open() as file:
            for _ in range(skip):
                file.readline()
            while start := file.read(min(_BLOCK, longest)):
                # Not splitlines, which also breaks at form feeds and the like.
                *lines, last = io.StringIO(start, newline="")
                rest = "" if last.endswith("\n") else file.readline(longest + 1)
                lines += [last, rest] if last.endswith("\r") and rest not in ("", "\n") else [last + rest]
                number += len(lines)
                if len(lines[-1]) > longest:
                    raise limits.too_long(number)
                yield lines

    def lines(self) -> Iterator[str]:
        return chain.from_iterable(self.blocks())

    def head(self) -> list[str]:
        """The first lines, where the header must be."""
        lines: list[str] = []
        size = 0
        for line in self.lines():
            lines.append(line)
            size += len(line)
            if len(lines) == 2 * limits.HEADER_LINES or size > limits.MB:
                break
        return lines
