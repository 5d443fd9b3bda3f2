"""The kinds of `act`: what a person does on a page."""

import asyncio
import re

import msgspec
from playwright.async_api import Locator, Page

from agentproc.protocol.frames import CallFailed
from supervisor.features.browser.requests import BrowserArguments, Field

_KEYSTROKE_MS = 50


async def locate(page: Page, ref: str, selector: str = "") -> Locator:
    if selector and not ref:
        return page.locator(f"css={selector}").first
    if not (match := re.fullmatch(r"\W*(?:ref=)?((?:f\d+)?e\d+)\W*", ref)):
        raise CallFailed("give `ref`, as `snapshot` shows it, such as e12")
    if not await (element := page.locator(f"aria-ref={match[1]}")).count():
        raise CallFailed(f"the page has no {match[1]}; take a new `snapshot`")
    return element


async def act(page: Page, asked: BrowserArguments) -> str:
    """Returns the value of a script, if it ran one."""
    match asked.kind:
        case None:
            raise CallFailed("`act` needs a `kind`")
        case "evaluate":
            subject = await locate(page, asked.ref) if asked.ref else page
            return msgspec.json.encode(await subject.evaluate(asked.fn), enc_hook=str).decode()
        case "wait":
            await _wait(page, asked)
        case "press" if not asked.ref:
            await page.keyboard.press(asked.key)
        case "fill":
            for field in asked.fields or [Field(asked.ref, asked.text)]:
                await _fill(await locate(page, field.ref), field.value)
        case "drag":
            await (await locate(page, asked.start_ref)).drag_to(await locate(page, asked.end_ref))
        case "clickCoords":
            if asked.x is None or asked.y is None:
                raise CallFailed("`clickCoords` needs `x` and `y`")
            await page.mouse.click(asked.x, asked.y, button=asked.button, click_count=1 + asked.double_click)
        case "resize":
            await page.set_viewport_size({"width": asked.width, "height": asked.height})
        case _:
            await _on_element(await locate(page, asked.ref, asked.selector), asked)
    return ""


async def _on_element(element: Locator, asked: BrowserArguments) -> None:
    match asked.kind:
        case "click":
            await element.click(button=asked.button, click_count=1 + asked.double_click)
        case "hover":
            await element.hover()
        case "press":
            await element.press(asked.key)
        case "select":
            await element.select_option(asked.values)
        case "type":
            await (
                element.press_sequentially(asked.text, delay=_KEYSTROKE_MS)
                if asked.slowly
                else element.fill(asked.text)
            )
            if asked.submit:
                await element.press("Enter")


async def _fill(element: Locator, value: str | bool | float) -> None:
    text = f"{value:.15g}" if isinstance(value, float) else str(value)
    if await element.get_attribute("type") in ("checkbox", "radio"):
        await element.set_checked(text.lower() in ("true", "1", "on", "yes", "checked"))
    elif await element.evaluate("element => element.localName") == "select":
        await element.select_option(text)
    else:
        await element.fill(text)


async def _wait(page: Page, asked: BrowserArguments) -> None:
    await asyncio.sleep(asked.time_ms / 1000)
    if asked.text:
        await page.get_by_text(asked.text).first.wait_for()
    if asked.text_gone:
        await page.get_by_text(asked.text_gone).first.wait_for(state="hidden")
    if asked.selector:
        await (await locate(page, "", asked.selector)).wait_for()
    if asked.url:
        await page.wait_for_url(asked.url)
    if asked.fn:
        await page.wait_for_function(asked.fn)
    await page.wait_for_load_state(asked.load_state)
