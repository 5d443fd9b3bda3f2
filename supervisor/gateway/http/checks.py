"""The addresses and origins under `gateway`: one that cannot be read would match nothing."""

from collections.abc import Iterator
from ipaddress import ip_network

from supervisor.config.problems import Problem
from supervisor.config.settings import Settings


def check(settings: Settings) -> Iterator[Problem]:
    gateway = settings.config.gateway
    for index, proxy in enumerate(gateway.trusted_proxies):
        try:
            ip_network(proxy.strip(), strict=False)
        except ValueError:
            yield Problem(f"gateway.trustedProxies.{index}", "must be an address or a network, as in 10.0.0.0/8")
    for index, origin in enumerate(gateway.control_ui.allowed_origins):
        if origin != "*" and not origin.strip().lower().startswith(("http://", "https://")):
            path = f"gateway.controlUi.allowedOrigins.{index}"
            yield Problem(path, "must be a whole origin, as in https://herd.example.org")
