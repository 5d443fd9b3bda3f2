from tests.channels.conftest import telegram
from tests.sandbox.conftest import docker_host, engine

__all__ = ["docker_host", "engine", "telegram"]
