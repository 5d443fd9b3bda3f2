"""What the command line asks the gateway about folders."""

from agentproc.protocol.frames import Request


class ApplyFolderGrants(Request[None, None]):
    """A grant was taken back. Each agent that has lost a folder is replaced once its turns are done."""
