"""What every agent would work out on its first turn, done once in the template.

Inspecting types touches many pages, and each that an agent touches stops being shared.
"""

import codecs

import msgspec

from agentproc.confinement import enforce
from agentproc.protocol.frames import Request, answer_types, decoder_for
from agentproc.protocol.lifecycle import AgentSpec
from agentproc.protocol.tools import AGENT_TOOLS
from agentproc.providers.wires import completions
from agentproc.tools.toolbox import definition
from agentproc.workspace.files import BOOTSTRAP, SEEDED, template


def warm_up() -> None:
    enforce.prepare()
    decoder_for(AgentSpec)
    for request_type in Request.__subclasses__():
        for crossing in (request_type, *answer_types(request_type)):
            decoder_for(crossing)
    for name in AGENT_TOOLS:
        definition(name, False)
    for name in (*SEEDED, BOOTSTRAP):
        template(name)
    msgspec.convert({}, completions.Chunk)
    for encoding in ("utf-8-sig", "utf-16-le"):
        codecs.lookup(encoding)
