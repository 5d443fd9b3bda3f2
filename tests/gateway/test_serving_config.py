"""A port or a certificate that cannot be used is refused, and never keeps the gateway from starting."""

import json
import socket

import pytest

from supervisor.gateway.http.tls import _self_sign
from tests.gateway.test_gateway_tool import patch
from tests.gateway.test_reload import free_port
from tests.support.gateway import merged
from tests.ui.visitor import Caller


@pytest.fixture
def taken():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


def test_every_way_to_change_the_config_refuses_them(gateway, home, taken):
    port = free_port()
    gateway.start({"gateway": {"port": port}}, port=None)
    caller, before = Caller(gateway), home.config.read_text()
    (rubbish := home.path / "rubbish.pem").write_text("no key")
    for name in ("one", "two"):
        _self_sign(home.path / f"{name}.pem", home.path / f"{name}.key")
    for change, cause in [
        ({"tls": {"enabled": True, "certPath": "~/one.pem", "keyPath": "~/two.key"}}, "mismatch"),
        ({"port": taken}, "already in use"),
        ({"bind": "custom", "customBindHost": "192.0.2.1"}, "Cannot assign"),
        ({"tls": {"enabled": True, "autoGenerate": False}}, "No such file"),
        ({"tls": {"enabled": True, "certPath": str(rubbish), "keyPath": str(rubbish)}}, "must name a PEM"),
        ({"tls": {"enabled": True, "certPath": f"{rubbish}/cert.pem"}}, "cannot be generated"),
    ]:
        assert cause in patch(gateway, {"gateway": change})
        opened = caller.call("ReadConfig")
        text = json.dumps(merged(json.loads(opened["text"]), {"gateway": change}))
        assert cause in caller.error("EditConfig", **opened | {"text": text}, save=True)["message"]
    assert "already in use" in home.cli("config", "set", "gateway.port", taken, status=78).stderr
    assert home.config.read_text() == before
    home.cli("config", "validate")  # Its own port is not in use.
    home.cli("config", "set", "gateway.tls.enabled", "true", "--dry-run")
    assert not (home.state / "gateway" / "tls").exists()


def test_a_start_falls_back_on_the_last_config_that_served(gateway, home, taken):
    port = free_port()
    gateway.start({"gateway": {"port": port}}, port=None).stop()
    accepted = (home.paths.own / "accepted-config.json").read_text()
    for change, cause in [
        ({"port": taken}, "already in use"),
        ({"port": port, "tls": {"enabled": True, "autoGenerate": False}}, "gateway-cert.pem"),
    ]:
        gateway.configure({"gateway": change})
        assert cause in home.cli("config", "validate", status=78).stderr
        gateway.start(port=None)
        assert gateway.url == f"http://127.0.0.1:{port}"
        assert cause in "".join(gateway.status()["warnings"])
        gateway.stop()
        assert (home.paths.own / "accepted-config.json").read_text() == accepted


def test_a_config_that_never_served_is_not_recorded(gateway, home, taken):
    gateway.configure({"gateway": {"port": taken}})
    home.cli("gateway", status=1)
    assert not (home.paths.own / "accepted-config.json").exists()
