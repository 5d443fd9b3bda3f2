"""Commands that need all that a turn has (its model, tools and prompt), and so travel as one."""

import msgspec

from agentproc.protocol.turns import MaintenanceTask
from supervisor.frontends.slash_commands._base import CommandCall


def queue_chore(call: CommandCall, chore: MaintenanceTask) -> None:
    call.submission.options = msgspec.structs.replace(call.submission.options, chore=chore)
    call.forward(call.argument, "followup")
