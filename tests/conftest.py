import signal
import time

import pytest
from hypothesis import HealthCheck, settings

from tests.support.fake_model import FakeModel
from tests.support.gateway import Gateway, Home

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

# A shell starts a background job with SIGINT ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home")


@pytest.fixture
def model():
    with FakeModel() as fake:
        yield fake
    assert not fake.rejections


@pytest.fixture
def gateway(home, model):
    running = Gateway(home, model)
    yield running
    running.close()


@pytest.fixture
def local_zone():
    """Sets this process's time zone, as an agent does at its start."""
    with pytest.MonkeyPatch.context() as patch:
        yield lambda name: (patch.setenv("TZ", name), time.tzset())
    time.tzset()
