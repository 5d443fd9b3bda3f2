import pytest

from tests.providers.conversation import Conversation
from tests.support.fake_model import FakeModel


@pytest.fixture
def fake():
    with FakeModel() as model:
        yield model
    assert model.rejections == []


@pytest.fixture
async def chat(fake):
    async with Conversation(fake.origin, fake.key).connected() as conversation:
        yield conversation
