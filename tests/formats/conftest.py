import pytest

from tests.formats.staging_support import Desk


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path)
    yield desk
    desk.connection.close()
