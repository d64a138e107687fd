"""Reads and lays out SQL without a parser. It tells code from strings and comments, and leaves strings alone."""

import re
from collections.abc import Mapping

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


def respelled(sql: str, words: Mapping[str, str]) -> str:
    """With these words replaced, but not in a string, where they are data."""

    def respell(found: re.Match[str]) -> str:
        return found[0] if _is_string(found[0]) else re.sub(r"\w+", lambda word: words.get(word[0], word[0]), found[0])

    return re.sub(rf"(?s){_STRING}|{_COMMENT}|\w+", respell, sql)


def must_not_quote_a_value(sql: str) -> None:
    """A value of the settings is a parameter. In quotes, it would be that parameter's name."""
    for text in filter(_is_string, re.findall(rf"(?s){_STRING}|{_COMMENT}", sql)):
        if found := re.search(r"@value_(\w+)", text):
            raise ValueError(f'value("{found[1]}") is a query parameter, which no string can hold. Remove the quotes.')


def _is_string(token: str) -> bool:
    return token[0] in "'\""


def indented(sql: str, width: int, first: bool = False) -> str:
    """As Jinja's `indent`, which would also add spaces to a string of several lines."""
    margin = " " * width
    rest = re.sub(rf"(?s)({_STRING}|{_COMMENT})|\n(?=[^\n])", lambda found: found[1] or f"\n{margin}", sql)
    return margin + rest if first else rest
