"""Following where an action sends a tab."""

import asyncio
import contextlib
from urllib.parse import urlsplit

from playwright.async_api import Error, Frame, Page, Request

_SETTLE_SECONDS = 3


class Navigation:
    """Listens to the page inside a `with`."""

    def __init__(self, page: Page) -> None:
        self.host = ""  # the last that the tab was sent to, by a redirect too
        self._page = page
        self._arrived = asyncio.Event()
        self._arrived.set()

    def __enter__(self) -> "Navigation":
        self._page.on("request", self._depart)
        self._page.on("framenavigated", self._arrive)
        return self

    def __exit__(self, *_: object) -> None:
        self._page.remove_listener("request", self._depart)
        self._page.remove_listener("framenavigated", self._arrive)

    async def settle(self) -> None:
        """Wait a little for the new page, or for Chromium's error page, which would otherwise cut into the next action.

        Some pages never finish loading, and are useful all the same.
        """
        with contextlib.suppress(Error, TimeoutError):
            async with asyncio.timeout(_SETTLE_SECONDS):
                await self._arrived.wait()
            await self._page.wait_for_load_state(timeout=_SETTLE_SECONDS * 1000)

    def _depart(self, request: Request) -> None:
        with contextlib.suppress(Error):  # A new window's first request has no frame yet.
            if request.is_navigation_request() and request.frame is self._page.main_frame:
                self.host = urlsplit(request.url).hostname or ""
                self._arrived.clear()

    def _arrive(self, frame: Frame) -> None:
        if frame is self._page.main_frame:
            self._arrived.set()
