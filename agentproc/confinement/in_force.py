"""The confinement of this process. It is a fact about the whole process, so it is kept here and not passed around."""

from typing import NamedTuple

from agentproc.protocol.confinement import Enforcer
from agentproc.shared.layout import Layout


class Confinement(NamedTuple):
    layout: Layout
    enforcer: Enforcer
    proc: int | None  # from `open_writable_proc`, where runners need one


current: Confinement | None = None
