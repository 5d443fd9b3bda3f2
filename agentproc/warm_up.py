"""Makes the template's memory such that agents go on sharing as much of it as they can.

An agent gets its own copy of each page that it writes to, and Python writes to all that it uses: reference counts, and
caches that fill on first use. So the caches are filled here, and the code that every agent runs is moved together.
"""

import contextlib
import gc
import sys
from collections.abc import Callable
from types import CodeType, FrameType, FunctionType

from agentproc.confinement import enforce
from agentproc.protocol.frames import CallFailed, Request, answer_types, decoder_for
from agentproc.protocol.lifecycle import AgentSpec
from agentproc.rehearsal import rehearse

# If these were freed, each agent would fill the holes, and so copy the pages around them.
_replaced: list[CodeType] = []


def warm_up() -> None:
    decoder_for(AgentSpec)
    for request_type in Request.__subclasses__():
        for crossing in (request_type, *answer_types(request_type)):
            decoder_for(crossing)
    enforce.prepare()
    with contextlib.suppress(OSError, CallFailed, ExceptionGroup):  # With no room to rehearse, agents are only larger.
        rehearse()
        _gather(_code_run_by(rehearse))
        sys._clear_type_cache()
        rehearse()


def _code_run_by(work: Callable[[], None]) -> set[int]:
    seen: set[int] = set()

    def note(frame: FrameType, _event: str, _argument: object) -> None:
        seen.add(id(frame.f_code))

    sys.setprofile(note)
    try:
        work()
    finally:
        sys.setprofile(None)
    return seen


def _gather(code_ids: set[int]) -> None:
    """Copies that are made one after another lie side by side."""
    for function in gc.get_objects():
        if type(function) is FunctionType and id(function.__code__) in code_ids:
            _replaced.append(function.__code__)
            function.__code__ = _copy(function.__code__)


def _copy(code: CodeType) -> CodeType:
    return code.replace(co_consts=tuple(_copy(item) if type(item) is CodeType else item for item in code.co_consts))
