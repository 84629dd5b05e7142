import pytest

from tests.formats.staging_support import Desk
from triage.store.engine import connect


@pytest.fixture(scope="session")
def database(tmp_path_factory):
    with connect(tmp_path_factory.mktemp("spill")) as connection:
        connection.execute("SET threads = 1")  # quicker on a few rows
        yield connection


@pytest.fixture
def desk(tmp_path, database, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with database.cursor() as cursor:
        yield Desk(tmp_path, cursor)
