"""What models can do and cost, by their server's own listing and by a public catalogue.

The package carries a copy of the catalogue, and `clawherd models refresh` stores newer ones. Each file is JSON Lines:
a `CatalogHeader`, then `[reference, common name, facts]` for each model. A look-up parses only its own line.
"""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

import msgspec

from agentproc.protocol.models import Price
from supervisor.config.paths import Paths

BUILT_IN = Path(__file__).with_name("data") / "catalog.jsonl"
_VERSION = 1
_DATE = r"[-@](\d{8}|\d{4}-\d\d-\d\d)$"

Tokens = Annotated[int, msgspec.Meta(gt=0, lt=1 << 31)]


class ModelFacts(msgspec.Struct, frozen=True, omit_defaults=True):
    """None is unknown."""

    window: Tokens | None = None
    max_tokens: Tokens | None = None
    images: bool | None = None
    reasoning: bool | None = None
    price: Price | None = None

    def __or__(self, other: "ModelFacts") -> "ModelFacts":
        """These facts, with their gaps filled from the other's."""
        pairs: Iterator[Any] = zip(msgspec.structs.astuple(self), msgspec.structs.astuple(other), strict=True)
        return ModelFacts(*(theirs if ours is None else ours for ours, theirs in pairs))


class CatalogHeader(msgspec.Struct, frozen=True):
    source: str
    date: str
    version: int = _VERSION


# For models that are newer than the catalogue, or that it has dropped. The first that matches a common name holds.
_FAMILIES = {
    r"claude-3": ModelFacts(200_000, 4096, images=True, reasoning=False),
    r"claude-": ModelFacts(200_000, 32_000, images=True, reasoning=True),
    r"gpt-.*chat": ModelFacts(128_000, 16_384, images=True, reasoning=False),
    r"gpt-[5-9]": ModelFacts(272_000, 128_000, images=True, reasoning=True),
    r"gemini-2-0": ModelFacts(1_048_576, 8192, images=True, reasoning=False),
    r"gemini-": ModelFacts(1_048_576, 65_536, images=True, reasoning=True),
    r"grok-[4-9]": ModelFacts(256_000, images=True, reasoning=True),
}
# OpenRouter's router picks a model that can take the request.
_AUTO = ModelFacts(2_000_000, images=True, reasoning=True)


def model_facts(provider: str, model: str, base_url: str, paths: Paths | None, *, is_hosted: bool) -> ModelFacts:
    """Without `paths`, only the built-in catalogue is read.

    A hosted model that nothing lists can do what the model of that name does elsewhere, but at an unknown price.
    """
    ref, name = f"{provider.removesuffix('-openai-responses')}/{model}".lower(), common_name(model)
    catalogs = _catalogs(paths)
    facts = listed_facts(provider, model, base_url, paths) or ModelFacts()
    for written in dict.fromkeys((ref, re.sub(_DATE, "", ref))):
        for file in catalogs:
            facts |= _find(file, _stamp(file), b"\n[%b," % msgspec.json.encode(written)) or ModelFacts()
    if provider == "openrouter" and (name == "auto" or model.endswith(":free")):
        facts |= _AUTO if name == "auto" else ModelFacts(price=Price())
    if is_hosted and None in (facts.window, facts.images, facts.reasoning):
        for file in catalogs:
            namesake = _find(file, _stamp(file), b'",%b,{' % msgspec.json.encode(name)) or ModelFacts()
            facts |= msgspec.structs.replace(namesake, price=None)
        facts |= next((family for pattern, family in _FAMILIES.items() if re.match(pattern, name)), ModelFacts())
    return facts


def listed_facts(provider: str, model: str, base_url: str, paths: Paths | None) -> ModelFacts | None:
    """What the server at this address said of the model, when it was last asked."""
    if not paths:
        return None
    file = listing_file(paths, provider)
    header = header_of(file)
    if not header or header.source != listing_source(base_url):
        return None
    needle = b"\n[%b," % msgspec.json.encode(f"{provider}/{model}".lower())
    return _find(file, _stamp(file), needle)


def common_name(model: str) -> str:
    """One spelling for `anthropic/claude-haiku-4.5:nitro` and `claude-haiku-4-5-20251001`, and the like."""
    name = re.sub(r"[:-]cloud$|:[a-z]+$", "", model.lower().rpartition("/")[2])
    return re.sub(r"[.:_]|(?<=\d)p(?=\d)", "-", re.sub(_DATE, "", name))  # Fireworks writes 2.5 as 2p5.


def catalog_file(paths: Paths) -> Path:
    return paths.own / "models" / "catalog.jsonl"


def listing_file(paths: Paths, provider: str) -> Path:
    return paths.own / "models" / f"listing-{quote(provider, safe='')}.jsonl"


def listing_source(base_url: str) -> str:
    """The address without the parts that may hold a secret."""
    return re.sub(r"(?<=//)[^/]*@|\?.*", "", base_url)


def encode(header: CatalogHeader, models: Mapping[str, ModelFacts]) -> bytes:
    """Of the models that share a common name, the first stands for all."""
    rows = ((ref.lower(), common_name(ref), facts) for ref, facts in models.items())
    return msgspec.json.Encoder().encode_lines([header, *rows])


def store(file: Path, header: CatalogHeader, models: Mapping[str, ModelFacts]) -> None:
    from agentproc.shared.disk import replace_file

    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    replace_file(file, encode(header, models))


def per_million(fresh: Any, output: Any, cache_read: Any, cache_write: Any) -> Price:
    """From dollars a token. Cached tokens with no price of their own cost as others do. Raises `ValueError`."""
    rates = (fresh or 0, output or 0, fresh if cache_read is None else cache_read, cache_write or fresh)
    fresh, output, cache_read, cache_write = (round(float(rate or 0) * 1e6, 6) for rate in rates)
    if not all(0 <= rate < 1e4 for rate in (fresh, output, cache_read, cache_write)):
        raise ValueError("that is no price")
    return Price(fresh, output, cache_read, cache_write)


def header_of(file: Path) -> CatalogHeader | None:
    """None for a file that is missing, damaged or of another version. All of them can be fetched again."""
    return _read_header(file, stamp) if (stamp := _stamp(file)) else None


def _catalogs(paths: Paths | None) -> list[Path]:
    """The newest first, which after an upgrade may be the built-in one."""
    if not (paths and (stored := header_of(file := catalog_file(paths)))):
        return [BUILT_IN]
    built_in = header_of(BUILT_IN)
    return [BUILT_IN, file] if built_in and built_in.date > stored.date else [file, BUILT_IN]


def _stamp(file: Path) -> tuple[int, int] | None:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns


@lru_cache(maxsize=64)
def _read_header(file: Path, _stamp: object) -> CatalogHeader | None:
    try:
        with file.open("rb") as lines:
            header = msgspec.json.decode(lines.readline(4096), type=CatalogHeader)
    except (OSError, ValueError):
        return None
    return header if header.version == _VERSION else None


@lru_cache(maxsize=512)
def _find(file: Path, _stamp: object, needle: bytes) -> ModelFacts | None:
    try:
        data = file.read_bytes()
        inside = data.index(needle) + 1
        line = data[data.rindex(b"\n", 0, inside) : data.index(b"\n", inside)]
        return msgspec.json.decode(line, type=tuple[str, str, ModelFacts])[2]
    except (OSError, ValueError):
        return None
