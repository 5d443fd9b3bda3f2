import pytest

from tests.sessions.helpers import agent_spec


@pytest.fixture
def spec(tmp_path):
    return agent_spec(tmp_path)


@pytest.fixture
def folder(tmp_path):
    path = tmp_path / "agents" / "main" / "sessions"
    path.mkdir(parents=True)
    return path
