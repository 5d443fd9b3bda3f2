from types import SimpleNamespace

import pytest

from tests.providers.conversation import Conversation
from tests.support.fake_model import FakeModel


@pytest.fixture
def fake():
    with FakeModel() as model:
        yield model
    assert model.rejections == []


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The waits between tries, which are recorded instead of taken."""
    taken = []

    async def record(seconds):
        taken.append(seconds)

    monkeypatch.setattr("agentproc.providers.completion.trio", SimpleNamespace(sleep=record))
    return taken


@pytest.fixture
async def chat(fake):
    async with Conversation(fake.origin, fake.key).connected() as conversation:
        yield conversation
