"""How an agent masks keys that it is never given: it shows the supervisor a text, and is told where they are."""

import re

import msgspec

from agentproc.protocol.frames import Request

MASK = "[secret]"
# In a tool's result each key has a label, by which a later edit can keep it.
LABELLED_MASK = re.compile(r"\[secret:[0-9a-f]{8}\]")


def labelled_mask(digest: bytes) -> str:
    return f"[secret:{digest[:4].hex()}]"


class FoundSecret(msgspec.Struct, array_like=True):
    start: int
    end: int
    mask: str


class FindSecrets(Request[None, list[FoundSecret]]):
    """Only whole keys are found, so no key can be guessed piece by piece."""

    text: str
