"""Reads and lays out SQL without a parser. It tells code from strings and comments, and leaves strings alone."""

import re

_STRING = "|".join(rf"{quote}(?:\\.|[^\\])*?{quote}" for quote in ("'" * 3, '"' * 3, "`"))
_STRING += "".join(rf"|{quote}(?:\\.|[^\\\n])*?{quote}" for quote in "'\"")
_COMMENT = r"/\*.*?\*/|\{#.*?#\}|(?:--|#)[^\n]*"


def without_comments(sql: str) -> str:
    """With one space wherever there was any."""
    return re.sub(rf"(?s)({_STRING})|(?:\s|{_COMMENT})+", lambda found: found[1] or " ", sql).strip()


def as_term(sql: str) -> str:
    """For a list on one line, where a comment at its end would hide the terms after it."""
    has_comment = any(not found[1] for found in re.finditer(rf"(?s)({_STRING})|{_COMMENT}", sql))
    return without_comments(sql) if has_comment else sql


def code_only(sql: str) -> str:
    """In lower case, without comments, strings and the quotes around names."""
    return re.sub(rf"(?s)`([^`]*)`|{_STRING}|{_COMMENT}", lambda found: f" {found[1] or ''} ", sql).lower()


def words_of(sql: str) -> set[str]:
    return set(re.findall(r"\w+", code_only(sql)))


def indented(sql: str, width: int, first: bool = False) -> str:
    """As Jinja's `indent`, which would also add spaces to a string of several lines."""
    margin = " " * width
    rest = re.sub(rf"(?s)({_STRING}|{_COMMENT})|\n(?=[^\n])", lambda found: found[1] or f"\n{margin}", sql)
    return margin + rest if first else rest
