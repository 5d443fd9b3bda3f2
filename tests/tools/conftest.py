import pytest

from tests.tools.bench import Bench


@pytest.fixture
def workspace(tmp_path):
    (folder := tmp_path / "workspace").mkdir()
    return folder


@pytest.fixture
async def tools(workspace, nursery):
    return Bench(workspace, nursery)
