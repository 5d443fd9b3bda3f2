import pytest

from supervisor.base.errors import UserError
from supervisor.config.loading.loader import settings_from
from supervisor.config.policy.sandbox import resolve_sandbox
from supervisor.features.sandbox.creation import host_options
from supervisor.features.sandbox.spec import container_spec


def test_with_no_engine_a_sandboxed_run_fails_with_the_remedy_and_others_go_on(gateway, home, model, tmp_path):
    home.env["DOCKER_HOST"] = f"unix://{tmp_path}/absent.sock"
    gateway.start({"agents": {"defaults": {"sandbox": {"mode": "non-main"}}}})
    assert "install and start Docker" in gateway.error("hello", session="telegram:group:1")
    assert not model.requests
    assert gateway.ask("hello")
    assert "install and start Docker" in home.cli("sandbox", "list", status=1).stderr


def spec_with(home, **docker):
    settings = settings_from({"agents": {"defaults": {"sandbox": {"mode": "all", "docker": docker}}}}, home.paths)
    return container_spec(settings, settings.agent(), resolve_sandbox(settings, settings.agent(), "agent:main:main"))


def test_limits_that_the_test_engine_does_not_enforce_are_still_asked_for(home):
    from docker.types import HostConfig

    spec = spec_with(home, memory="1.5g", memorySwap=-1, cpus=0.5, pidsLimit=99, gpus="device=a,b")
    asked = HostConfig("1.41", **host_options(spec))
    assert [asked[key] for key in ("Memory", "MemorySwap", "NanoCpus", "PidsLimit")] == [3 << 29, -1, 5 * 10**8, 99]
    assert asked["DeviceRequests"][0]["DeviceIDs"] == ["a", "b"]


@pytest.mark.parametrize("size", ["512m", "512MB", "512MiB", " 0.5 G ", 1 << 29])
def test_sizes_and_hosts_are_read_as_docker_run_reads_them(home, size):
    from docker.types import HostConfig

    spec = spec_with(home, memory=size, memorySwap=size, extraHosts=["a=::1", "b:::1", ""])
    asked = HostConfig("1.41", **host_options(spec))
    assert [asked[key] for key in ("Memory", "MemorySwap", "ExtraHosts")] == [1 << 29, 1 << 29, ["a:::1", "b:::1"]]


@pytest.mark.parametrize("docker", [{"gpus": "many"}, {"ulimits": {"nofile": "lots"}}, {"seccompProfile": "/absent"}])
def test_a_wrong_docker_setting_is_named(home, docker):
    with pytest.raises(UserError, match=next(iter(docker))):
        host_options(spec_with(home, **docker))


def test_the_order_of_keys_does_not_replace_a_container(home):
    first = spec_with(home, env={"A": "1", "B": "2"})
    assert first.fingerprint == spec_with(home, env={"B": "2", "A": "1"}).fingerprint
    assert first.fingerprint != spec_with(home, env={"A": "1", "B": "3"}).fingerprint
