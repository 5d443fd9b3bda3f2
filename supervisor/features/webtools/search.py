"""`web_search`, in its helper: each provider's request, and how its answer is read."""

import time
from collections.abc import Callable
from functools import partial
from urllib.parse import parse_qs, urlsplit

import httpx2
import msgspec
import trio
from selectolax.lexbor import LexborHTMLParser

from agentproc.protocol.frames import CallFailed
from supervisor.features.webtools.download import USER_AGENT, reaching, read_start, tls
from supervisor.features.webtools.parsing import parse
from supervisor.features.webtools.requests import Search, SearchArguments, SearchProvider
from supervisor.features.webtools.untrusted import mark_untrusted

_MAX_BYTES = 2_000_000
_FIELD_CHARS = 600
# Brave's smallest plan takes one request a second, and models search in bursts.
_RETRY_SECONDS = 1.1
_REMEDIES = {
    ("brave", 401): "check its API key",
    ("brave", 422): "check its API key, and the country and language",
    ("searxng", 403): "add json to search.formats in its settings.yml",
    ("duckduckgo", 202): "it takes this machine for a robot; try later, or set up Brave or SearXNG",
}

_Query = tuple[str, dict[str, str | None]]


class _Hit(msgspec.Struct):
    url: str | None = None
    title: str | None = None
    description: str | None = None  # Brave's name
    content: str | None = None  # SearXNG's


class _Hits(msgspec.Struct):
    results: list[_Hit] = []


class _BraveAnswer(msgspec.Struct):
    web: _Hits | None = None


async def search(provider: SearchProvider, request: Search) -> str:
    ask, read = _PROVIDERS[provider.name]
    with reaching(provider.name, request.seconds):
        body = await _get(provider, *ask(provider, request))
    try:
        hits = [hit for hit in await parse(partial(read, body)) if hit.url][: request.count]
    except (msgspec.DecodeError, ValueError):
        raise CallFailed(f"{provider.name} did not answer with search results; check its base URL") from None
    entries = (
        f"{number}. {_line(hit.title)}\n{(hit.url or '')[:2000]}\n{_line(hit.description or hit.content)}".strip()
        for number, hit in enumerate(hits, 1)
    )
    return mark_untrusted("\n\n".join(entries)) if hits else "The search found nothing."


async def _get(provider: SearchProvider, path: str, query: dict[str, str | None]) -> bytes:
    """The owner chose the host, so it may be private. No redirect is followed, so the key goes nowhere else."""
    key = provider.config.api_key
    headers = {"Accept": "application/json", "X-Subscription-Token": key} if key else {}
    url = (provider.config.base_url or "").rstrip("/").removesuffix(path) + path
    params = {name: value for name, value in query.items() if value}
    async with httpx2.AsyncClient(verify=tls(), headers={"User-Agent": USER_AGENT} | headers, timeout=None) as client:
        for pause in (0, _RETRY_SECONDS, 2 * _RETRY_SECONDS):
            await trio.sleep(pause)
            async with client.stream("GET", url, params=params) as response:
                if (status := response.status_code) == httpx2.codes.OK:
                    return (await read_start(response, _MAX_BYTES))[0]
            if status != httpx2.codes.TOO_MANY_REQUESTS:
                break
    remedy = _REMEDIES.get((provider.name, status), "try again later")
    raise CallFailed(f"{provider.name} answered with status {status}: {remedy}")


def _ask_brave(provider: SearchProvider, request: Search) -> _Query:
    asked = request.arguments
    return "/res/v1/web/search", {
        "q": asked.query,
        "count": str(request.count),
        "country": asked.country.upper(),
        "search_lang": asked.language.lower(),
        "freshness": _dates(asked, "to") or (asked.freshness and f"p{asked.freshness[0]}"),
    }


def _ask_searxng(provider: SearchProvider, request: Search) -> _Query:
    asked = request.arguments
    if _dates(asked, ""):
        raise CallFailed("SearXNG cannot search between dates; use `freshness`")
    return "/search", {
        "q": asked.query,
        "format": "json",
        "categories": provider.config.categories,
        "language": asked.language or provider.config.language,
        "time_range": asked.freshness,
    }


def _ask_duckduckgo(provider: SearchProvider, request: Search) -> _Query:
    asked = request.arguments
    return "/html", {
        "q": asked.query,
        "kl": asked.region or provider.config.region,
        "kp": {"strict": "1", "moderate": "-1", "off": "-2"}[provider.config.safe_search],
        "df": _dates(asked, "..") or (asked.freshness and asked.freshness[0]),
    }


def _dates(asked: SearchArguments, joiner: str) -> str | None:
    if not (asked.date_after or asked.date_before):
        return None
    return f"{asked.date_after or '1970-01-01'}{joiner}{asked.date_before or time.strftime('%Y-%m-%d')}"


def _read_brave(body: bytes) -> list[_Hit]:
    hits = (msgspec.json.decode(body, type=_BraveAnswer).web or _Hits()).results
    return [_Hit(hit.url, _without_markup(hit.title), _without_markup(hit.description)) for hit in hits]


def _read_searxng(body: bytes) -> list[_Hit]:
    return msgspec.json.decode(body, type=_Hits).results


def _read_duckduckgo(body: bytes) -> list[_Hit]:
    page, hits = LexborHTMLParser(body), []
    if page.css_first("#challenge-form"):
        raise CallFailed(f"duckduckgo did not search: {_REMEDIES['duckduckgo', 202]}")
    for result in page.css(".result:not(.result--ad)"):
        if (link := result.css_first("a.result__a")) and (url := link.attrs.get("href")):
            snippet = result.css_first(".result__snippet")
            target = parse_qs(urlsplit(url).query).get("uddg", [url])[0]  # behind its click counter
            hits.append(_Hit(target, link.text(), snippet.text() if snippet else None))
    return hits


def _without_markup(html: str | None) -> str:
    return LexborHTMLParser(html or "").text()


def _line(text: str | None) -> str:
    return " ".join((text or "").split())[:_FIELD_CHARS]


_PROVIDERS: dict[str, tuple[Callable[[SearchProvider, Search], _Query], Callable[[bytes], list[_Hit]]]] = {
    "brave": (_ask_brave, _read_brave),
    "searxng": (_ask_searxng, _read_searxng),
    "duckduckgo": (_ask_duckduckgo, _read_duckduckgo),
}
