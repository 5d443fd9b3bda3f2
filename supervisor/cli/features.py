"""The list of the gateway's features. This is the only place that knows them all."""

from supervisor.channels.feature import Channels
from supervisor.features.admin.feature import Admin
from supervisor.features.adoption.feature import Adoption
from supervisor.features.approvals.feature import Approvals
from supervisor.features.browser.feature import Browsers
from supervisor.features.embedded.feature import EmbeddedModels
from supervisor.features.mcp.feature import McpServers
from supervisor.features.media.feature import MediaFeature
from supervisor.features.memory.feature import Memory
from supervisor.features.sandbox.feature import Sandboxes
from supervisor.features.schedule.feature import Schedules
from supervisor.features.sessions.feature import Sessions
from supervisor.features.skills.feature import Skills
from supervisor.features.subagents.feature import Subagents
from supervisor.features.systemd.feature import Systemd
from supervisor.features.terminal.feature import Terminal
from supervisor.features.toolbox import Toolbox
from supervisor.features.webtools.feature import WebTools
from supervisor.frontends.metrics.feature import Metrics
from supervisor.frontends.openai_api.routes import OpenAiApi
from supervisor.frontends.slash_commands.feature import SlashCommands
from supervisor.frontends.ui.feature import ControlUi
from supervisor.gateway.broker.feature import Broker
from supervisor.gateway.core.operations import Operations
from supervisor.gateway.feature import Feature, GatewayContext


def build_features(gateway: GatewayContext, operations: Operations) -> list[Feature]:
    """Each feature with those that it uses, in the order in which their hooks are called."""
    approvals = Approvals(gateway)
    broker = Broker(gateway)
    channels = Channels(gateway)
    sandboxes = Sandboxes(gateway)
    terminal = Terminal(gateway)
    web = WebTools(gateway)
    features = [
        sandboxes,  # first, since others' `prepare` looks at `turn.sandbox`
        Skills(gateway, sandboxes),
        broker,  # checks the budget before anything is paid for
        Admin(gateway, operations, approvals),
        Browsers(gateway),
        channels,
        EmbeddedModels(gateway, broker),
        McpServers(gateway),
        Memory(gateway, broker),
        Metrics(gateway, operations, broker),
        Adoption(gateway, channels),
        OpenAiApi(gateway),
        Schedules(gateway, channels, terminal),
        Sessions(gateway),
        SlashCommands(gateway),
        Subagents(gateway, channels, terminal),
        terminal,
        ControlUi(gateway, operations, approvals, broker),
        web,
        approvals,
        MediaFeature(gateway, broker, channels, web),
        Systemd(gateway, operations),  # last, so that it says "ready" last
    ]
    return [Toolbox(gateway, features), *features]
