"""The `cron` tool."""

from supervisor.features.schedule.arguments import CronArguments, Reminder
from supervisor.features.schedule.feature import Schedules
from supervisor.gateway.tool import tool
from supervisor.gateway.turns.tools import ToolUse


@tool("cron", CronArguments, Schedules, small=Reminder)
async def cron(schedules: Schedules, use: ToolUse, given: CronArguments) -> object:
    from supervisor.features.schedule.cron_actions import CronAction

    return await CronAction(schedules.scheduler, schedules.channels, use, given).perform()
