"""Comments and strings are told from code, however they are quoted."""

import pytest

from lakehouse.project.sql_text import as_term, indented, words_of


@pytest.mark.parametrize(
    "sql",
    [
        "-- the sender's flag\nGone = 'yes'",
        "# the sender's flag\n`gone` = 'yes'",
        "/* the sender's */ gone = 'yes'",
        r"'it\'s' = gone || 'a'",
        "'''it's\n-- so''' = gone || 'a'",
        "'--' = gone",
    ],
)
def test_only_names_are_words(sql):
    assert words_of(sql) == {"gone"}


def test_a_term_loses_its_comment_and_is_otherwise_as_it_was_written():
    assert as_term("note = '--' DESC -- why") == "note = '--' DESC"
    assert as_term("note  =  '#'\n  DESC") == "note  =  '#'\n  DESC"


def test_only_code_is_indented():
    assert indented('-- it\'s\nx = """a\nb"""\n\nOR y\n', 2, first=True) == '  -- it\'s\n  x = """a\nb"""\n\n  OR y\n'
