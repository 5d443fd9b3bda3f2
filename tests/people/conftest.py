import pytest

from tests.channels.conftest import telegram  # noqa: F401
from tests.people.house import House


@pytest.fixture
def house(telegram):  # noqa: F811
    house = House(telegram)
    yield house
    house.gate.set()
