"""The tool's actions, on a running Chromium."""

import asyncio
import contextlib
import re
import sys
from collections.abc import Iterator
from urllib.parse import urlsplit

from playwright.async_api import BrowserContext, Error, FloatRect, Page

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.messages import Image, Text
from agentproc.protocol.tools import ToolResult
from supervisor.config.schema.web_tools import BrowserConfig
from supervisor.features.browser.acts import act, locate
from supervisor.features.browser.navigation import Navigation
from supervisor.features.browser.requests import Browse, BrowserArguments
from supervisor.features.browser.tabs import Tab, Tabs, no_downloads
from supervisor.features.webtools.pictures import picture_block
from supervisor.features.webtools.untrusted import mark_untrusted, shorten

DEFAULT_CHARS = 20_000
MAX_CHARS = 100_000
MAX_PAGE_PIXELS = 4000  # of a full page's height: more would be too small to read
# Beyond `actionTimeoutMs`: the longest `wait`, and scripts, which Playwright does not time.
_EXTRA_SECONDS = 35
# What Chromium lets a web page turn into. Anything else is not looked at.
_PAGE_SCHEMES = ("http", "https", "about", "blob", "data", "chrome-error")
_CONTROL = re.compile(
    r"- '?(link|button|textbox|searchbox|checkbox|radio|combobox|option|slider|spinbutton|switch|tab|menuitem\w*)\b"
    r"|\[cursor=pointer]"
)


class BrowserDriver:
    """Carries out the tool's actions in one profile, with separate tabs for each session. It runs on asyncio."""

    def __init__(self, context: BrowserContext, config: BrowserConfig, failures: dict[str, str]) -> None:
        """`failures` is why the proxy last made no connection to each host."""
        context.set_default_timeout(config.action_timeout_ms)
        self._context = context
        self._config = config
        self._failures = failures
        self._sessions: dict[str, Tabs] = {}

    async def browse(self, request: Browse) -> ToolResult:
        cleanup = self._config.tab_cleanup
        limit = (cleanup.enabled and cleanup.max_tabs_per_session) or sys.maxsize
        tabs, asked = self._sessions.setdefault(request.session_key, Tabs(self._context, limit)), request.arguments
        if asked.fn and not self._config.evaluate_enabled:
            raise CallFailed("scripts are not allowed here (browser.evaluateEnabled)", "denied")
        with _translated_errors():
            async with asyncio.timeout(self._config.action_timeout_ms / 1000 + _EXTRA_SECONDS):
                return await self._dispatch(tabs, asked)

    async def _dispatch(self, tabs: Tabs, asked: BrowserArguments) -> ToolResult:
        if asked.action in ("open", "navigate"):
            return await self._go(tabs, asked)
        if asked.action == "close":
            await tabs.find(asked.target_id).page.close()
        if asked.action in ("close", "tabs", "status", "start"):
            listed = "\n".join([await tab.describe() for tab in tabs.all()])
            return ToolResult.of_text(mark_untrusted(listed) if listed else "The browser is running. No tab is open.")
        tab = tabs.find(asked.target_id)
        if urlsplit(tab.page.url).scheme not in _PAGE_SCHEMES:
            await tab.page.close()
            raise CallFailed("the tab left the web, so it was closed", "denied")
        match asked.action:
            case "snapshot":
                return await _report(tab, await _snapshot(tab.page, asked), asked)
            case "screenshot":
                picture = await _screenshot(tab.page, asked)
                return ToolResult([*(await _report(tab, "", asked)).content, picture])
            case "console":
                return await _report(tab, "\n".join(tab.console) or "The console is empty.", asked)
            case "dialog":
                tab.next_answer = asked.prompt_text if asked.accept else None
            case "act":
                return await self._act(tabs, tab, asked)
        return await _report(tab, "", asked)

    async def _go(self, tabs: Tabs, asked: BrowserArguments) -> ToolResult:
        url = asked.url.strip()
        if url != "about:blank" and not url.lower().startswith(("http://", "https://")):
            raise CallFailed("`url` must begin with http:// or https://", "denied")
        is_new = asked.action == "open" or not (asked.target_id or tabs.all())
        tab = await tabs.open() if is_new else tabs.find(asked.target_id)
        with Navigation(tab.page) as navigation:
            try:
                response = await tab.page.goto(url, wait_until="domcontentloaded")
            except Error as error:
                await (tab.page.close() if is_new else navigation.settle())
                if "net::" in error.message and (reason := self._failures.pop(navigation.host, None)):
                    raise CallFailed(reason) from None
                if "Download is starting" in error.message:
                    tab.news.clear()
                    raise CallFailed(no_downloads(url)) from None
                raise
            await navigation.settle()
        if response and not response.ok:
            tab.news.append(f"The site answered with status {response.status}.")
        elif response and "application/pdf" in response.headers.get("content-type", ""):
            tab.news.append("This is a PDF, whose text a snapshot does not show. `web_fetch` reads it.")
        return await _report(tab, await _snapshot(tab.page, asked), asked)

    async def _act(self, tabs: Tabs, tab: Tab, asked: BrowserArguments) -> ToolResult:
        with Navigation(tab.page) as navigation:
            value = await act(tab.page, asked)
            await navigation.settle()
        if reason := self._failures.pop(navigation.host, None):
            tab.news.append(reason)
        if (open_tabs := tabs.all()) and open_tabs[-1] is not tab:
            tab.news.append(f"The current tab is now {open_tabs[-1].name}.")
        return await _report(tab, value, asked)


@contextlib.contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        yield
    except TimeoutError:
        raise CallFailed("the page does not answer; `close` its tab") from None
    except Error as error:  # A script's error is the page's own text.
        raise CallFailed(f"The action failed.\n{mark_untrusted(shorten(error.message, 1000))}") from None


async def _snapshot(page: Page, asked: BrowserArguments) -> str:
    subject = await locate(page, "", asked.selector) if asked.selector else page
    outline = await subject.aria_snapshot(mode="ai")
    return (
        "\n".join(line.strip() for line in outline.splitlines() if _CONTROL.search(line))
        if asked.interactive
        else outline
    )


async def _screenshot(page: Page, asked: BrowserArguments) -> Image:
    if asked.ref or asked.selector:
        return picture_block(await (await locate(page, asked.ref, asked.selector)).screenshot())
    clip: FloatRect = {"x": 0, "y": 0, "width": MAX_PAGE_PIXELS, "height": MAX_PAGE_PIXELS}
    return picture_block(await page.screenshot(full_page=asked.full_page, clip=clip))


async def _report(tab: Tab, text: str, asked: BrowserArguments) -> ToolResult:
    lines = [await tab.describe(), *tab.news, shorten(text, min(asked.max_chars or DEFAULT_CHARS, MAX_CHARS))]
    tab.news.clear()
    # A page can hold half of a surrogate pair, which cannot be encoded.
    return ToolResult([Text(mark_untrusted("\n".join(lines).strip().encode(errors="replace").decode()))])
