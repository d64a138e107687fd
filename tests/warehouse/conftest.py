import pytest

from tests.support.charity import EXTERNAL_TABLES, new_charity


@pytest.fixture(scope="module")
def _charity(shared_home, tmp_path_factory):
    return new_charity(tmp_path_factory.mktemp("charity"), shared_home)


@pytest.fixture
def charity(_charity):
    _charity.sql(EXTERNAL_TABLES)
    return _charity.reset().set_up()
