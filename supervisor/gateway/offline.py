"""Work on an agent's files with no gateway: the agents' own code does it, in a process that is given no key."""

import subprocess
import sys
from collections.abc import Sequence

from agentproc.protocol.frames import (
    Call,
    CallFailed,
    Done,
    Failed,
    FrameReader,
    Request,
    ResultT,
    answer_types,
    encode_frame,
    pack,
    unpack,
)


def call_offline(request: Request[None, ResultT]) -> ResultT:
    """Block until `request` is answered, or raise `CallFailed`. `agentproc.offline` lists the requests."""
    return call_all_offline([request])[0]


def call_all_offline(requests: Sequence[Request[None, ResultT]]) -> list[ResultT]:
    """All in one process. Each is carried out, and then the first that failed raises."""
    calls = b"".join(encode_frame(Call(n, type(each).__name__, pack(each))) for n, each in enumerate(requests, 1))
    command = [sys.executable, "-I", "-X", "utf8", "-m", "agentproc.offline"]
    process = subprocess.run(command, input=calls, stdout=subprocess.PIPE, env={}, cwd="/", check=False)
    answers, results = FrameReader().feed(process.stdout), []
    for request in requests:
        match next(answers, None):
            case Done(body=body):
                results.append(unpack(body, answer_types(type(request))[1]))
            case Failed(kind=kind, message=message):
                raise CallFailed(message, kind)
            case _:
                name = type(request).__name__
                raise CallFailed(f"the process for {name} ended with status {process.returncode} and no answer")
    return results
