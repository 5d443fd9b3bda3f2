"""What all the turns of one agent share."""

from dataclasses import dataclass

from agentproc.prompt.system import SystemPrompt
from agentproc.protocol.lifecycle import AgentSpec
from agentproc.protocol.link import Link
from agentproc.protocol.turns import RunStateChanged, RunTurn
from agentproc.tools.toolbox import AgentToolbox


@dataclass
class Agent:
    """The parts of an agent process that outlive a turn."""

    spec: AgentSpec
    link: Link
    prompt: SystemPrompt
    toolbox: AgentToolbox
    state_changes: int = 0

    def on_state_change(self, change: RunStateChanged) -> None:
        self.state_changes = change.count

    def state_changed_since(self, request: RunTurn) -> bool:
        return self.state_changes > request.state_changes
