from datetime import datetime

import pytest
import trio

from supervisor.config.loading.loader import load_settings
from tests.channels.conftest import telegram  # noqa: F401


class Wall:
    """A wall clock that runs with Trio's, and can be set."""

    def __init__(self):
        self._offset = 0

    def __call__(self):
        return round((trio.current_time() + self._offset) * 1000)

    def set(self, time):
        self._offset = datetime.fromisoformat(time).timestamp() - trio.current_time()

    async def until(self, time):
        await trio.sleep(datetime.fromisoformat(time).timestamp() - self() / 1000)


@pytest.fixture
def wall(monkeypatch):
    async def in_place(function, *args, **_):  # The mock clock would jump while a thread works.
        return function(*args)

    monkeypatch.setattr(trio.to_thread, "run_sync", in_place)
    return Wall()


@pytest.fixture
def settings_for(home):
    def load(config=None):
        home.write_config(config or {})
        return load_settings(home.paths, home.env)

    return load
