"""Work on an agent's files with no gateway: the agents' own code does it, in a process that is given no key."""

import subprocess
import sys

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


def run_errand(request: Request[None, ResultT]) -> ResultT:
    """Block until `request` is answered, or raise `CallFailed`. `agentproc.errands` lists the requests."""
    call = encode_frame(Call(1, type(request).__name__, pack(request)))
    command = [sys.executable, "-I", "-X", "utf8", "-m", "agentproc.errands"]
    process = subprocess.run(command, input=call, stdout=subprocess.PIPE, env={}, cwd="/", check=False)
    match next(FrameReader().feed(process.stdout), None):
        case Done(body=body):
            result: ResultT = unpack(body, answer_types(type(request))[1])
            return result
        case Failed(kind=kind, message=message):
            raise CallFailed(message, kind)
    raise CallFailed(f"the process for {type(request).__name__} ended with status {process.returncode} and no answer")
