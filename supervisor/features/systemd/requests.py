"""What the Debian package's launcher asks of the service."""

from agentproc.protocol.frames import Request


class SetVariables(Request[None, None]):
    """The service's environment file as it is now. Only root can read it, and the next reload should see it."""

    variables: dict[str, str]
