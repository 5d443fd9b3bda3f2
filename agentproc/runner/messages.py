"""What an agent and a runner say to each other.

A request is one packet of descriptors: a socket for the answers, a file that holds the request, and then its own.
"""

import msgspec


class Start(msgspec.Struct, tag=True):
    """Start a command on two descriptors, its input and its output. The answers are `Started` and `Exited`."""

    arguments: list[str]
    workdir: str
    env: dict[str, str]  # over the runner's own
    is_terminal: bool


class OpenTerminal(msgspec.Struct, tag=True):
    """The answer is `Started`, with both ends of a terminal in the runner's own `/dev/pts`."""


class Started(msgspec.Struct, tag=True):
    """The command is now the owner of its output's descriptor, where `F_GETOWN` gives its pid as the agent sees it."""


class Exited(msgspec.Struct, tag=True):
    returncode: int


class StartFailed(msgspec.Struct, tag=True):
    """In place of `Started`."""

    message: str
    errno: int | None = None
    filename: str | None = None


RunnerRequest = Start | OpenTerminal
Answer = Started | Exited | StartFailed
