"""A throw-away home with two agents' data in it, and really confined processes to try things from."""

import contextlib
import copy
import json
import os
import socket
import traceback
from pathlib import Path

import msgspec
import trio

from agentproc.confinement import explain
from agentproc.confinement.enforce import confine, enter_namespaces
from agentproc.protocol.frames import CallFailed
from agentproc.protocol.lifecycle import AgentSpec
from agentproc.protocol.sessions import SessionsSpec
from agentproc.protocol.spaces import Space
from agentproc.protocol.tools import ToolsSpec
from agentproc.protocol.workspace import WorkspaceSpec
from agentproc.runner.client import Runners
from agentproc.runner.messages import Start
from agentproc.runner.plan import plan_runner
from agentproc.shared.home_links import link_home, survey_home
from agentproc.shared.prctl import adopt_orphans
from agentproc.shared.worker import exit_with_descendants
from supervisor.config.confinement.plan import AgentFolders, HostFacts, plan_confinement
from supervisor.config.paths import Paths

MARKER = "marker-5f1c9e"


def put(path, text=MARKER):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def save_by_rename(path, text=MARKER):
    put(path.with_name("being-saved"), text).replace(path)


class Refused(Exception):
    pass


class Household(contextlib.ExitStack):
    def __init__(self, root, enforcer):
        super().__init__()
        self.root, self.enforcer = Path(root), enforcer
        self.home = self.root / "home"
        self.state = self.home / ".openclaw"
        self.config = self.state / "openclaw.json"
        self.workspaces = {"main": self.state / "workspace", "family": self.state / "workspace-family"}
        self.folders = {"main": {}, "family": {}}
        self.host_facts = {}
        self.home.mkdir()

    @property
    def paths(self):
        return Paths(self.home, self.state, self.config)

    def start(self, agent_id="main"):
        if not self.config.exists():
            put(self.config)
        self.state.mkdir(parents=True, exist_ok=True)
        agents = [
            AgentFolders(name, str(workspace), **json.loads(json.dumps(self.folders[name], default=str)))
            for name, workspace in self.workspaces.items()
        ]
        given = json.loads(json.dumps(self.host_facts, default=str))
        plans = plan_confinement(self.paths, agents, HostFacts(enforcer=self.enforcer, **given))
        parts = WorkspaceSpec(str(self.workspaces[agent_id]), ""), SessionsSpec(""), ToolsSpec()
        agent = Agent(AgentSpec(agent_id, *parts, None, plans.agents[agent_id], plans.commands[agent_id]))
        self.callback(agent.stop)
        answer = agent.receive()
        if answer != self.enforcer:
            raise Refused(answer)
        return agent

    def space(self, holder):
        folder = self.paths.spaces("main") / holder
        return Space(holder, str(folder / "files"), str(folder / "home"))

    def listen(self, address, kind=socket.SOCK_STREAM):
        if isinstance(address, Path):
            address.parent.mkdir(parents=True, exist_ok=True)
        listener = self.enter_context(socket.socket(socket.AF_UNIX, kind))
        listener.bind(str(address))
        if kind == socket.SOCK_STREAM:
            listener.listen()
        return str(address)


class Agent:
    """Started as the gateway starts one. It runs the shell commands that it is sent, as an owner's."""

    def __init__(self, spec):
        self.plan = plan = spec.confinement
        self._space = Space("owner", spec.workspace.path)
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._middle = os.fork()
        if self._middle == 0:
            try:
                os.closerange(3, theirs.fileno())
                in_namespaces = enter_namespaces(plan)
                if os.fork() == 0:
                    adopt_orphans()
                    _serve(spec, in_namespaces, theirs)
                    exit_with_descendants(0)
                else:
                    os.wait()
            except BaseException:
                traceback.print_exc()
            finally:
                os._exit(0)
        theirs.close()

    def within(self, space):
        """The same agent, running commands in another space."""
        other = copy.copy(self)
        other._space = space
        return other

    def stop(self):
        if self._middle:
            self._socket.shutdown(socket.SHUT_RDWR)
            self._socket.close()
            os.waitpid(self._middle, 0)
            self._middle = None

    def receive(self):
        return msgspec.json.decode(self._socket.recv(1 << 17))

    def run(self, command):
        """Its status, its output, and the explanation that the model would be given."""
        self._socket.send(msgspec.json.encode([self._space, command]))
        return self.receive()

    def can(self, command):
        status, output, _ = self.run(command)
        assert status == 0, f"{command} failed: {output}"
        return output

    def cannot(self, command):
        status, output, explanation = self.run(command)
        assert status not in (0, 127), f"{command} gave {status}: {output}"
        assert MARKER not in output
        return explanation

    def cannot_change(self, path):
        before = path.read_bytes() if path.exists() else None
        self.cannot(f"mkdir -p '{path.parent}'; echo x >> '{path}'")
        self.run(f"rm -f '{path}'; mv '{path}' '{path}.moved'; truncate -s 0 '{path}'; ln '{path}' own && echo x > own")
        by_name, by_opening = f"os.truncate('{path}', 0)", f"os.open('{path}', os.O_RDONLY | os.O_TRUNC)"
        self.run(python(f"import os\ntry: {by_name}\nfinally: {by_opening}"))
        assert (path.read_bytes() if path.exists() else None) == before, f"{path} was changed"

    def cannot_touch(self, *paths):
        for path in paths:
            assert MARKER in path.read_text()
            self.cannot(f"cat '{path}'")
            self.cannot_change(path)

    def connects(self, address):
        status, output, _ = self.run(python(f"import socket; socket.socket(socket.AF_UNIX).connect({address!a})"))
        assert status == 0 or "Errno" in output, output
        return status == 0


def python(code):
    return f"python3 -S - <<'END'\n{code}\nEND"


def _serve(spec, in_namespaces, connection):
    os.environ.clear()
    os.environ.update(PATH="/usr/local/bin:/usr/bin:/bin", LC_ALL="C.UTF-8")
    try:
        owners_home = survey_home(spec.confinement)
        enforcer = confine(spec.confinement, in_namespaces, has_runners=True)
        link_home(spec.confinement, owners_home)
        connection.send(msgspec.json.encode(enforcer))
    except CallFailed as refusal:
        connection.send(msgspec.json.encode(str(refusal)))
        return
    runners = Runners(spec.confinement.home, link=None, nursery=None)  # No plan here has a network of its own.
    while request := connection.recv(1 << 16):
        space, command = msgspec.json.decode(request, type=tuple[Space, str])
        status, output = trio.run(_run, runners, plan_runner(spec, space, None), space, command)
        connection.send(msgspec.json.encode([status, output, explain.explain_output(output, space.root)]))


async def _run(runners, plan, space, command):
    reader, writer = os.pipe()
    with open(reader, "rb") as output:
        with open(os.devnull) as empty, open(writer, "wb"):
            child = await runners.start(
                plan, Start(["sh", "-c", command], space.root, {}, False), empty.fileno(), writer
            )
        with contextlib.closing(child):
            text = output.read().decode(errors="replace")[-20_000:]
            return await child.wait(), text
