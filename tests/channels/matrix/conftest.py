import pytest

from tests.channels.chats import Chats
from tests.channels.drivers.matrix import MatrixDriver


@pytest.fixture
def chats(request, gateway):
    network = MatrixDriver(request, gateway.home, whole=getattr(request, "param", False))
    yield Chats(gateway, "matrix", network)
    gateway.close()
    network.close()
