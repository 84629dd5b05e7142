import shutil

import pytest

from tests.faults.support import build
from triage import Workspace


@pytest.fixture(scope="session")
def pristine(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pristine")
    return build(folder / ".triage", folder).path


@pytest.fixture
def root(pristine, tmp_path):
    """A workspace with the runs atlas and birch, where `cli` finds it."""
    return shutil.copytree(pristine, tmp_path / ".triage")


@pytest.fixture
def ws(root):
    return Workspace(root)
