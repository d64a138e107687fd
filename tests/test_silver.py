from tests.rows import booking


def test_smoke(lake):
    lake.insert(booking("A"))
    lake.run(10)
    assert lake.status() == {"2026-10-10": ("CURRENT", None)}
