"""The two kinds of config section. Fields are the file's camelCase keys; `None` means that a key is not set."""

from collections.abc import Mapping
from typing import Annotated, ClassVar

import msgspec

# A string, or a reference to one. The loader fetches it, and masks it wherever the config is shown.
SECRET = msgspec.Meta(title="secret")
Secret = Annotated[str, SECRET]

Positive = Annotated[int, msgspec.Meta(gt=0)]
Count = Annotated[int, msgspec.Meta(ge=0)]
PositiveNumber = Annotated[float, msgspec.Meta(gt=0)]


class Section(msgspec.Struct, frozen=True, rename="camel", kw_only=True, omit_defaults=True):
    """A key that is not a field here draws a warning."""

    # OpenClaw's keys that we do not act on, between spaces. Each draws one warning, even in a guarded section.
    IGNORED: ClassVar[str] = ""
    # Old keys, each with the key of this section that it is read as.
    RENAMED: ClassVar[Mapping[str, str]] = {}
    # The same for keys that OpenClaw still asks for. They draw no warning, since it would refuse the other name.
    SYNONYMS: ClassVar[Mapping[str, str]] = {}


class GuardedSection(Section, frozen=True):
    """A slip here could widen access, so a key that is not a field is an error."""
