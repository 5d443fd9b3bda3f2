"""A channel costs nothing until it is configured, and its library is then loaded only in its own process."""

import re

import psutil

LIBRARIES = {"aiohttp", "discord", "emoji", "neonize", "nio", "slack_sdk", "telegram"}
NETWORKS = "supervisor.channels.networks."


def loaded(log):
    return set(re.findall(r"^import '(.+?)'", log, re.MULTILINE))


def networks(modules):
    return {name.removeprefix(NETWORKS).partition(".")[0] for name in modules if name.startswith(NETWORKS)}


def test_only_what_is_configured_is_loaded(gateway, home):
    # Workers start with a clean environment, so this reports on the gateway alone.
    home.env["PYTHONVERBOSE"] = "1"
    gateway.start()
    gateway.ask("hello")
    assert "trio" in (modules := loaded(gateway.log))
    assert not modules & (LIBRARIES | {"supervisor.config.accounts.settings", "supervisor.channels.mailbox"})
    assert not networks(modules)
    processes = len(psutil.Process(gateway.process.pid).children())

    gateway.reload({"channels": {"signal": {"account": "+15550100", "enabled": False}}})
    gateway.ask("hello")
    assert not (modules := loaded(gateway.log)) & LIBRARIES
    assert networks(modules) == {"signal"}
    assert len(psutil.Process(gateway.process.pid).children()) == processes
