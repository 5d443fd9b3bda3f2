"""The web helpers' process. One fetches and parses, with no secret. Another searches, with the provider's key."""

import logging
import os
from functools import partial

import trio

from agentproc.protocol.link import Link
from agentproc.protocol.worker import worker_handlers
from supervisor.processes.child import connect
from supervisor.webtools.fetch import fetch
from supervisor.webtools.parsing import parse
from supervisor.webtools.requests import Fetch, ReadPdf, Search, StartWeb


def main() -> None:
    handlers = worker_handlers()

    async def start(request: StartWeb) -> None:
        if request.provider:
            from supervisor.webtools.search import search

            handlers.add(Search, partial(search, request.provider))

    handlers.add(StartWeb, start)
    handlers.add(Fetch, fetch)
    handlers.add(ReadPdf, _read_pdf)
    connection = connect("web")
    logging.getLogger().setLevel(logging.WARNING)  # The HTTP client would log what people look for.
    trio.run(Link(connection, handlers).serve)
    os._exit(0)  # A parser may still be running.


async def _read_pdf(request: ReadPdf) -> str:
    from supervisor.webtools.pdf import pdf_text

    return await parse(partial(pdf_text, request.data, request.pages, request.max_chars))


if __name__ == "__main__":
    main()
