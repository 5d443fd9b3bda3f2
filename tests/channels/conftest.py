import pytest

from tests.channels.chats import Chats
from tests.channels.drivers.telegram import TelegramDriver


@pytest.fixture
def telegram(gateway):
    """What is the same on every network is tested on this one."""
    network = TelegramDriver()
    yield Chats(gateway, "telegram", network)
    gateway.close()
    network.close()
