import shutil

import pytest

from examples.demo import make_footage
from lakeapp import Lake


@pytest.fixture(scope="session")
def demo_folder(tmp_path_factory):
    """The demo's footage: a narrated film and three tagged uploads."""
    folder = tmp_path_factory.mktemp("footage")
    make_footage(folder)
    return folder


@pytest.fixture(scope="session")
def demo_lake(demo_folder, tmp_path_factory):
    """The demo's footage, ingested and trained once. Tests only read it."""
    lake = Lake(tmp_path_factory.mktemp("demo") / "lake")
    lake.ingest(demo_folder)
    lake.train()
    return lake


@pytest.fixture
def own_lake(demo_lake, tmp_path):
    """A copy of the demo lake that a test may change."""
    return Lake(shutil.copytree(demo_lake.path, tmp_path / "lake"))
