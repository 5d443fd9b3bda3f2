"""Add to the running turn, whatever the queue mode."""

from supervisor.commands._base import CommandCall
from supervisor.errors import UserError


async def run(call: CommandCall) -> None:
    if not call.argument:
        raise UserError("Say what to add: /steer TEXT")
    call.forward(call.argument, "steer")
