"""Starts Chromium. Playwright drives it over a pair of pipes, so there is no debugging port for anyone to find."""

import logging
import os
import socket
from pathlib import Path
from typing import Any

from playwright.async_api import BrowserContext, Error, ProxySettings, async_playwright

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.lifecycle import REFUSED
from supervisor.features.browser.requests import InContainer, OnHost, StartBrowser

log = logging.getLogger(__name__)

_FLAGS = (
    # Nothing may pass the proxy by: not loopback, a look-up, QUIC or WebRTC.
    "--proxy-bypass-list=<-loopback>",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--disable-quic",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-gpu",
    "--disable-auto-reload",  # of an error page, behind the model's back
)


async def launch(request: StartBrowser, proxy: ProxySettings) -> BrowserContext:
    chromium = (await async_playwright().start()).chromium
    options: dict[str, Any] = {"args": [*request.config.extra_args, *_FLAGS], "proxy": proxy, "accept_downloads": False}
    place = request.place
    try:
        if isinstance(place, InContainer):
            relay, environment = Path(__file__).with_name("relay.sh"), {"PATH": os.defpath, "LINK": place.link}
            return await chromium.launch_persistent_context(
                "", executable_path=relay, env={**environment}, timeout=place.start_ms, **options
            )
        options["executable_path"] = _program(place)
        # Left by a Chromium that was killed. It names a pid, which a new namespace gives out again.
        Path(place.profile, "SingletonLock").unlink(missing_ok=True)
        if os.geteuid() and not request.config.no_sandbox:
            try:
                return await chromium.launch_persistent_context(place.profile, chromium_sandbox=True, **options)
            except Error:
                log.warning("Chromium's own sandbox does not start on this host, so it runs without")
        return await chromium.launch_persistent_context(place.profile, **options)
    except Error as error:
        log.warning("%s", error.message)
        remedy = "; its image needs Chromium and socat" if isinstance(place, InContainer) else ""
        raise CallFailed(f"Chromium did not start{remedy}; `clawherd logs` has its reasons", REFUSED) from None


def _program(place: OnHost) -> str:
    """Our Landlock refuses Unix sockets. The whole Chromium cannot start without one; its headless shell can."""
    try:
        socket.socket(socket.AF_UNIX).close()
    except PermissionError:
        if shell := next((program for program in place.programs if "headless" in os.path.basename(program)), None):
            return shell
        raise CallFailed(
            "under Landlock only Chromium's headless shell can run: `apt install chromium-headless-shell`, "
            "or `playwright install --with-deps --only-shell chromium`",
            REFUSED,
        ) from None
    return place.programs[0]
