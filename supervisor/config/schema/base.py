"""The two kinds of config section. Fields are the file's camelCase keys; `None` means that a key is not set."""

import msgspec


class Section(msgspec.Struct, frozen=True, rename="camel", kw_only=True, omit_defaults=True):
    """A key that is not a field here draws a warning."""


class GuardedSection(Section, frozen=True):
    """A slip here could widen access, so a key that is not a field is an error."""
