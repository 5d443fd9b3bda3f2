import pytest

from tests.channels.drivers.telegram import TelegramDriver
from tests.migration.recorded import unpack


@pytest.fixture
def telegram():
    driver = TelegramDriver()
    yield driver
    driver.close()


@pytest.fixture
def lived_in(model, telegram):
    """Makes a folder a home that OpenClaw has lived in, and returns its state directory."""

    def make(version, folder, **options):
        unpack(version, folder, model.url, telegram.api.root, **options)
        return folder / ".openclaw"

    return make
