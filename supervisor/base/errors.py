"""Failures that a person can fix. They are shown as one line, never as a traceback."""

from agentproc.protocol.frames import CallFailed, FailureKind


class UserError(CallFailed):
    """Being a `CallFailed`, it reaches the caller as it is when a handler raises it."""

    exit_status = 1

    def __init__(self, message: str, kind: FailureKind = "invalid") -> None:
        super().__init__(message, kind)
