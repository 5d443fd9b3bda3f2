"""What all the turns of one agent share."""

from dataclasses import dataclass

from agentproc.prompt.system import SystemPrompt
from agentproc.protocol.lifecycle import AgentSpec
from agentproc.protocol.link import Link
from agentproc.protocol.turns import RunStateChanged, RunTurn
from agentproc.tools.toolbox import Toolbox


@dataclass
class Agent:
    """The parts of an agent process that outlive a turn."""

    spec: AgentSpec
    link: Link
    prompt: SystemPrompt
    toolbox: Toolbox
    nudges: int = 0

    def note(self, nudge: RunStateChanged) -> None:
        self.nudges = nudge.count

    def nudged_since(self, request: RunTurn) -> bool:
        return self.nudges > request.nudges
