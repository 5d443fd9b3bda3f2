import pytest

from agentproc.protocol.frames import CallFailed
from supervisor.config.schema.web_tools import FetchConfig
from supervisor.features.webtools.fetch import download_file
from supervisor.features.webtools.requests import AddressRules, DownloadFile, Fetch, FetchArguments
from tests.support.site import Page, Site


async def download(url, max_bytes):
    return await download_file(
        DownloadFile(Fetch(FetchArguments(url), FetchConfig(), AddressRules(("localhost",))), max_bytes),
        lambda _attempt: None,
    )


async def test_a_file_comes_whole_or_not_at_all():
    with Site() as site:
        site.pages["/"] = Page(b"\0\1\2", "image/png")
        assert await download(site.url, 3) == b"\0\1\2"
        for url, cause in ((site.url, "over the limit"), (f"{site.url}/absent", "404"), (site.by_address, "private")):
            with pytest.raises(CallFailed, match=cause):
                await download(url, 2)
