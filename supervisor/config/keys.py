"""Which values of the config and the environment are keys, and not merely settings that stand beside them."""

import os
import re
from collections.abc import Iterator, Mapping

from supervisor.config.schema.root import Config

_NAME = re.compile(
    r"secret|(key|token|password|passwd|passphrase|credential|authorization|cookie|(?<![a-z])(pass|pat|auth))s?(_\d+)?$",
    re.IGNORECASE,
)
_IN_URL = re.compile(r"://[^/@\s:]*:([^/@\s]+)@|[?&]\w*(?:key|token|secret)=([^&\s]+)", re.IGNORECASE)
_SCHEME = re.compile(r"^(bearer|basic|token) ", re.IGNORECASE)


def keys_in_url(text: str) -> Iterator[str]:
    return (password or key for password, key in _IN_URL.findall(text))


def keys_in(name: str, value: str) -> Iterator[str]:
    """`name` is that of a variable, a header or a config key. The path of a key's file is no key."""
    yield from keys_in_url(value)
    if _NAME.search(name) and not (value.startswith(("/", "~/")) and os.path.exists(os.path.expanduser(value))):
        yield _SCHEME.sub("", value.strip())


def undeclared_keys(config: Config, environ: Mapping[str, str]) -> Iterator[str]:
    """Those in the places where the schema takes any text: the environment, and MCP servers' entries."""
    named = list(environ.items())
    for server in config.mcp.servers.values():
        named += ((name, str(value)) for name, value in (*server.env.items(), *server.headers.items()))
        named += (("", text) for text in (server.url or "", *server.args))
    for name, value in named:
        yield from keys_in(name, value)
