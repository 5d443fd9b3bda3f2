"""Work on an agent's files with no gateway: the agents' own code does it, in a process that is given no key."""

import subprocess
import sys
from collections.abc import Sequence

from agentproc.protocol.calls import OutgoingCall
from agentproc.protocol.frames import (
    CallFailed,
    Done,
    Failed,
    FrameReader,
    Request,
    ResultT,
    encode_frame,
)


def call_offline(request: Request[None, ResultT]) -> ResultT:
    """Block until `request` is answered, or raise `CallFailed`. `agentproc.offline` lists the requests."""
    return call_all_offline([request])[0]


def call_all_offline(requests: Sequence[Request[None, ResultT]]) -> list[ResultT]:
    """All in one process. Each is carried out, and then the first that failed raises."""
    calls = [OutgoingCall(call_id, request) for call_id, request in enumerate(requests, 1)]
    frames = b"".join(encode_frame(call.frame()) for call in calls)
    command = [sys.executable, "-I", "-X", "utf8", "-m", "agentproc.offline"]
    process = subprocess.run(command, input=frames, stdout=subprocess.PIPE, env={}, cwd="/", check=False)
    answers, results = FrameReader().feed(process.stdout), []
    for request, call in zip(requests, calls, strict=True):
        answer = next(answers, None)
        if not isinstance(answer, Done | Failed):
            name = type(request).__name__
            raise CallFailed(f"the process for {name} ended with status {process.returncode} and no answer")
        call.receive(answer)
        results.append(call.result())
    return results
