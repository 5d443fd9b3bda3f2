"""The media helpers, and the other features that the work on sound, pictures and PDFs needs."""

from supervisor.channels.feature import Channels
from supervisor.config.settings import Settings
from supervisor.features.webtools.feature import WebTools
from supervisor.gateway.broker.feature import Broker
from supervisor.gateway.feature import GatewayContext
from supervisor.gateway.on_demand import Helper, OnDemand
from supervisor.gateway.processes.program import Program


class MediaService(OnDemand):
    def __init__(self, gateway: GatewayContext, broker: Broker, channels: Channels, web: WebTools) -> None:
        super().__init__(gateway)
        self.broker = broker
        self.channels = channels
        self.web = web

    def helper(self, name: str, settings: Settings) -> Helper:
        from supervisor.features.media.helpers import describe

        return describe(name, settings)

    def program(self, name: str, helper: Helper) -> Program:
        from supervisor.features.media.helpers import program

        return program(name, helper, self.gateway.settings)
