import pytest

from tests.channels.chats import Chats
from tests.channels.drivers.discord import DiscordDriver


@pytest.fixture
def chats(request, gateway):
    network = DiscordDriver(request, gateway.home)
    yield Chats(gateway, "discord", network)
    gateway.close()
    network.close()
