"""The folders that one run works in. The supervisor chooses them, and the agent holds the run to them."""

import msgspec


class Space(msgspec.Struct, frozen=True, omit_defaults=True):
    """All paths are absolute, on the host."""

    # Whose conversation it is: the key of a person or a group. Transcripts belong to that one even where `root` is
    # common to several.
    holder: str
    # What relative paths, the notes and attachments mean: the agent's workspace, or a folder of the holder's own.
    root: str
    # `~` for commands. None is an owner's run, which has the agent's own, and all else that the agent was given.
    home: str | None = None
    is_writable: bool = True
    # The household's shared folder, if this run may use it.
    shared: str | None = None

    @property
    def is_owners(self) -> bool:
        return self.home is None
