"""A later version may add to what a release offered, but take nothing away."""

from pathlib import Path

from tests.released import names


def test_every_released_name_is_still_there():
    released = Path(__file__).with_name("released.txt").read_text().splitlines()
    assert sorted(set(released) - set(names())) == []
