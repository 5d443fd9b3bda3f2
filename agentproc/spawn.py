"""From a fork of the template to a confined agent that is ready for messages.

There are two forks. The process between them enters the new namespaces and exits, which makes the agent PID 1 inside
and the supervisor's own child outside: the template can die without it, and no third process is needed.
"""

import contextlib
import gc
import os
import select
import socket
import time

import trio
from setproctitle import setproctitle

from agentproc.agent import serve_agent
from agentproc.confinement.enforce import confine, enter_namespaces
from agentproc.protocol.blocking_link import BlockingLink
from agentproc.protocol.calls import answer_blocking, done_frame, failed_frame
from agentproc.protocol.frames import CallFailed, Done, unpack
from agentproc.protocol.lifecycle import REFUSED, AgentSpec, ForkAgent, StartAgent
from agentproc.protocol.version import VERSION
from agentproc.shared.folders import remove_tree
from agentproc.shared.home_links import link_home, survey_home
from agentproc.shared.worker import die_with_supervisor, exit_with_descendants
from agentproc.workspace.prepare import prepare_workspace


def fork_agent(socket_descriptor: int, log_descriptor: int) -> None:
    _redirect_standard_streams(log_descriptor)
    connection = socket.socket(fileno=socket_descriptor)
    connection.set_inheritable(False)
    link = BlockingLink(connection)
    call = link.expect(ForkAgent)
    request = unpack(call.body, ForkAgent)
    if request.version != VERSION:
        reason = f"clawherd {VERSION} is installed but the gateway is {request.version}; restart the gateway"
        link.send(failed_frame(call, CallFailed(reason, REFUSED)))
        return
    spec: AgentSpec = unpack(request.spec, AgentSpec)
    setproctitle(f"clawherd agent {spec.id}")
    in_namespaces = spec.confinement is not None and enter_namespaces(spec.confinement)
    middle = os.pidfd_open(os.getpid())
    if pid := os.fork():
        link.send(done_frame(call, pid))
        os._exit(0)
    select.select([middle], [], [])  # Once it has exited, the supervisor is our parent.
    os.close(middle)

    answer = answer_blocking(link.expect(StartAgent), {StartAgent: lambda _: _set_up(spec, in_namespaces)})
    link.send(answer)
    if isinstance(answer, Done):
        gc.enable()
        trio.run(serve_agent, spec, connection)
        exit_with_descendants(0)


def _set_up(spec: AgentSpec, in_namespaces: bool) -> str | None:
    """Prepare the agent's folders and confine this process. Returns the name of the enforcer."""
    if spec.timezone:
        os.environ["TZ"] = spec.timezone
        time.tzset()
    prepare_workspace(spec.workspace)
    os.makedirs(spec.sessions.directory, mode=0o700, exist_ok=True)
    enforcer = None
    if spec.confinement:
        owners_home = survey_home(spec.confinement)
        enforcer = confine(spec.confinement, in_namespaces, has_runners=True)
        link_home(spec.confinement, owners_home)
    else:
        os.setsid()
    die_with_supervisor()
    if spec.commands and spec.commands.spaces:
        _empty_temporary_folders(spec.commands.spaces)
    return enforcer


def _empty_temporary_folders(spaces: str) -> None:
    """As `confine` does with the owners', so that a restart frees a disk that anybody's command has filled."""
    with contextlib.suppress(OSError):
        for holder in os.listdir(spaces):
            with contextlib.suppress(OSError):
                remove_tree(f"{spaces}/{holder}/tmp")


def _redirect_standard_streams(log_descriptor: int) -> None:
    null = os.open(os.devnull, os.O_RDWR)
    for source, target in ((null, 0), (null, 1), (log_descriptor, 2)):
        os.dup2(source, target)
    os.close(null)
    os.close(log_descriptor)
