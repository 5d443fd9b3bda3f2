import pytest

from tests.channels.chats import Chats
from tests.channels.drivers.slack import SlackDriver


@pytest.fixture
def chats(request, gateway):
    network = SlackDriver(request, gateway.home)
    yield Chats(gateway, "slack", network)
    gateway.close()
    network.close()
