import pytest

from tests.channels.chats import Chats
from tests.channels.drivers.signal import SignalDriver


@pytest.fixture
def chats(request, gateway):
    network = SignalDriver(request, gateway.home)
    yield Chats(gateway, "signal", network)
    gateway.close()
    network.close()
