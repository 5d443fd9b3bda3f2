"""Add to the running turn, whatever the queue mode."""

from supervisor.base.errors import UserError
from supervisor.frontends.slash_commands._base import CommandCall


async def run(call: CommandCall) -> None:
    if not call.argument:
        raise UserError("Say what to add: /steer TEXT")
    call.forward(call.argument, "steer")
