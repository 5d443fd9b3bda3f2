"""Lets an owner's agent see the gateway's status and config, and propose changes to the config."""

from supervisor.features.approvals.feature import Approvals
from supervisor.gateway.core.operations import Operations
from supervisor.gateway.feature import Feature, GatewayContext


class Admin(Feature):
    """What the `gateway` tool works with."""

    def __init__(self, gateway: GatewayContext, operations: Operations, approvals: Approvals) -> None:
        super().__init__(gateway)
        self.operations = operations
        self.approvals = approvals
