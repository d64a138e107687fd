"""`load`, `demo` and the DAGs, through the installed command and real Airflow."""

import shlex
from datetime import datetime
from decimal import Decimal

import pytest

from lakehouse.cli.target import Target
from lakehouse.errors import InputError
from tests.support.birchline import DAY, HEADER, NEW_YORK, WithFiles, pos, till


@pytest.mark.long
def test_load_takes_the_good_files_and_its_advice_brings_gold_up_to_date(chain, lakehouse):
    names = [pos(store).removeprefix("pos/") for store in (1, 2, 3)]
    for name, content in {names[0]: till(1, 2), names[1]: "sku\nA\n", "notes.txt": "hello"}.items():
        (chain.root / name).write_text(content)
    done = lakehouse(chain.root, "load", *reversed(names), "notes.txt", "dags", "--source", "raw_pos_sales", code=2)
    for said in (f"Refused {pos(2)}: missing", "No such file", "Ignored pos/notes.txt", "this is a folder"):
        assert said in done.stderr
    assert f"Loaded {pos(1)} into raw_pos_sales: 2 rows." in done.stdout

    chain.send(pos(4), till(4))  # Its event is lost.
    ran = lakehouse(chain.root, *shlex.split(done.stdout.partition("Next: lakehouse ")[2]))
    assert "Loaded 1 of 1 new files" in ran.stderr
    assert [chain.sales()[store][2] for store in (1, 2, 3, 4)] == [3, None, None, 4]


def test_an_event_takes_its_file_to_gold_and_a_date_that_waits_is_green(new_project, shared_home, monkeypatch):
    chain, today = WithFiles(new_project("birchline"), shared_home), datetime.now(NEW_YORK).date()
    monkeypatch.chdir(chain.root)
    monkeypatch.setenv("LAKEHOUSE_HOME", str(shared_home.path))

    def event(blob):
        conf = {"bucket": blob.bucket.name, "name": blob.name, "generation": str(blob.generation)}
        Target("local").run_dags(["files"], conf)

    first = chain.send(pos(1), till(1))
    chain.send(pos(1), till(2))
    event(first)  # The first run of all, and for a generation that is no longer live.
    assert chain.sales()[1] == ("REPORTED", 1, 1)
    if today >= chain.project.settings.start_date:
        assert chain.status()[str(today)] == ("WAITING", "senders_reported")
    with pytest.raises(InputError, match=r"Refused .* line 2"):
        event(chain.send(pos(2), f'{HEADER}T,{DAY},TEA,1,"1,234"\n'))


@pytest.mark.long
def test_the_demo_shows_a_duplicate_a_correction_a_closure_and_a_late_store(new_project, shared_home, lakehouse):
    chain = WithFiles(new_project("birchline"), shared_home)
    lakehouse(chain.root, "check")
    shown = lakehouse(chain.root, "demo").stdout
    sales = chain.sales("2026-10-10")
    assert [sales[store] for store in (7, 15, 27, 33)] == [
        ("REPORTED", 2, Decimal("15.99")),
        ("REPORTED", 3, Decimal("31.44")),
        ("CLOSED", None, None),
        ("REPORTED", 3, Decimal("16.45")),
    ]
    assert len(chain.ledger()) == 41
    assert all(word in shown for word in ("CLOSED", "MISSING", "908.15", "15.99"))
