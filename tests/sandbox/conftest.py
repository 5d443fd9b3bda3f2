import secrets

import docker
import pytest

from tests.support.gateway import merged
from tests.support.rigs import shared_rig


@pytest.fixture(scope="session")
def docker_host():
    with shared_rig("docker") as exported:
        yield exported["DOCKER_HOST"]


class Engine:
    """The shared engine, as far as one test's containers go."""

    def __init__(self, address):
        self.client = docker.DockerClient(address)
        self.prefix = f"openclaw-sbx-{secrets.token_hex(3)}-"

    def containers(self):
        return self.client.containers.list(all=True, filters={"name": self.prefix}, ignore_removed=True)

    def ids(self):
        return [container.id for container in self.containers()]

    def only(self):
        (container,) = self.containers()
        return container

    def over(self, config):
        """`config`, with this test's image and names."""
        ours = {"image": "rig-base", "containerPrefix": self.prefix}
        return merged({"agents": {"defaults": {"sandbox": {"docker": ours}}}}, config)

    def config(self, **sandbox):
        return self.over({"agents": {"defaults": {"sandbox": {"mode": "all", **sandbox}}}})


@pytest.fixture
def engine(docker_host, home, monkeypatch):
    home.env["DOCKER_HOST"] = docker_host
    monkeypatch.setenv("DOCKER_HOST", docker_host)
    yield (engine := Engine(docker_host))
    for container in engine.containers():
        container.remove(force=True)
    engine.client.close()
