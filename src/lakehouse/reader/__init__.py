"""Reads files as people save them into typed rows."""

from lakehouse.reader.options import ReadOptions

__all__ = ["ReadOptions"]
