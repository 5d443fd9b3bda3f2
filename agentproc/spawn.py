"""From a fork of the template to a confined agent that is ready for messages.

There are two forks. The process between them enters the new namespaces and exits, which makes the agent PID 1 inside
and the supervisor's own child outside: the template can die without it, and no third process is needed.
"""

import gc
import os
import select
import socket
import time
from collections.abc import Callable

import trio
from setproctitle import setproctitle

from agentproc.agent import serve_agent
from agentproc.confinement.enforce import confine, enter_namespaces
from agentproc.protocol.frames import Call, CallFailed, Done, Failed, ProtocolError, pack, unpack
from agentproc.protocol.lifecycle import REFUSED, AgentSpec, ForkAgent, StartAgent
from agentproc.protocol.version import VERSION
from agentproc.shared.blocking import BlockingFrames
from agentproc.shared.worker import die_with_supervisor, exit_with_descendants
from agentproc.workspace.prepare import prepare_workspace


def fork_agent(socket_descriptor: int, log_descriptor: int) -> None:
    _redirect_standard_streams(log_descriptor)
    connection = socket.socket(fileno=socket_descriptor)
    connection.set_inheritable(False)
    frames = BlockingFrames(connection)
    call = _expect(frames, ForkAgent)
    request = unpack(call.body, ForkAgent)
    if request.version != VERSION:
        reason = f"clawherd {VERSION} is installed but the gateway is {request.version}; restart the gateway"
        frames.send(Failed(call.call_id, REFUSED, reason))
        return
    spec: AgentSpec = unpack(request.spec, AgentSpec)
    setproctitle(f"clawherd agent {spec.id}")
    in_namespaces = spec.confinement is not None and enter_namespaces(spec.confinement)
    middle = os.pidfd_open(os.getpid())
    if pid := os.fork():
        frames.send(Done(call.call_id, pack(pid)))
        os._exit(0)
    select.select([middle], [], [])
    os.close(middle)

    if _answer(frames, _expect(frames, StartAgent), lambda: _settle_in(spec, in_namespaces)):
        gc.enable()
        trio.run(serve_agent, spec, connection)
        exit_with_descendants(0)


def _settle_in(spec: AgentSpec, in_namespaces: bool) -> str | None:
    if spec.timezone:
        os.environ["TZ"] = spec.timezone
        time.tzset()
    prepare_workspace(spec.workspace)
    os.makedirs(spec.sessions.directory, mode=0o700, exist_ok=True)
    enforcer = None
    if spec.confinement:
        enforcer = confine(spec.confinement, in_namespaces)
    else:
        os.setsid()
    die_with_supervisor()
    return enforcer


def _redirect_standard_streams(log_descriptor: int) -> None:
    null = os.open(os.devnull, os.O_RDWR)
    for source, target in ((null, 0), (null, 1), (log_descriptor, 2)):
        os.dup2(source, target)
    os.close(null)
    os.close(log_descriptor)


def _expect(frames: BlockingFrames, request_type: type) -> Call:
    call = frames.receive()
    if not isinstance(call, Call) or call.name != request_type.__name__:
        raise ProtocolError(f"expected {request_type.__name__}")
    return call


def _answer(frames: BlockingFrames, call: Call, work: Callable[[], object]) -> bool:
    try:
        frames.send(Done(call.call_id, pack(work())))
    except CallFailed as error:
        frames.send(Failed(call.call_id, error.kind, str(error)))
    except OSError as error:
        frames.send(Failed(call.call_id, "error", str(error)))
    else:
        return True
    return False
