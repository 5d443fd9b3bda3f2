import pytest

from tests.channels.chats import Chats
from tests.channels.drivers.whatsapp import WhatsAppDriver


@pytest.fixture
def chats(request, gateway):
    network = WhatsAppDriver(request, gateway.home)
    yield Chats(gateway, "whatsapp", network)
    gateway.close()
    network.close()
