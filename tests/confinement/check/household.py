"""A throw-away home with two agents' data in it, and really confined processes to try things from."""

import contextlib
import json
import os
import socket
import subprocess
import traceback
from pathlib import Path

import msgspec

from agentproc.confinement import explain
from agentproc.confinement.enforce import confine, enter_namespaces
from agentproc.protocol.frames import CallFailed
from supervisor.config.confinement.plan import AgentFolders, Surroundings, plan_confinement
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
        self.surroundings = {}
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
        given = json.loads(json.dumps(self.surroundings, default=str))
        plan = plan_confinement(self.paths, agents, Surroundings(enforcer=self.enforcer, **given)).agents[agent_id]
        agent = Agent(plan, self.workspaces[agent_id])
        self.callback(agent.stop)
        answer = agent.receive()
        if answer != self.enforcer:
            raise Refused(answer)
        return agent

    def listen(self, address, kind=socket.SOCK_STREAM):
        if isinstance(address, Path):
            address.parent.mkdir(parents=True, exist_ok=True)
        listener = self.enter_context(socket.socket(socket.AF_UNIX, kind))
        listener.bind(str(address))
        if kind == socket.SOCK_STREAM:
            listener.listen()
        return str(address)


class Agent:
    """Started as the gateway starts one. It runs the shell commands that it is sent, in its workspace."""

    def __init__(self, plan, workspace):
        self.plan = plan
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._middle = os.fork()
        if self._middle == 0:
            try:
                os.closerange(3, theirs.fileno())
                in_namespaces = enter_namespaces(plan)
                if os.fork() == 0:
                    _serve(plan, in_namespaces, workspace, theirs)
                else:
                    os.wait()
            except BaseException:
                traceback.print_exc()
            finally:
                os._exit(0)
        theirs.close()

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
        self._socket.send(command.encode())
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


def _serve(plan, in_namespaces, workspace, connection):
    os.environ.clear()
    os.environ.update(PATH="/usr/local/bin:/usr/bin:/bin", LC_ALL="C.UTF-8")
    try:
        connection.send(msgspec.json.encode(confine(plan, in_namespaces)))
    except CallFailed as refusal:
        connection.send(msgspec.json.encode(str(refusal)))
        return
    while command := connection.recv(1 << 16):
        done = subprocess.run(["sh", "-c", command], cwd=workspace, input=b"", capture_output=True)
        output = (done.stdout + done.stderr).decode(errors="replace")[-20_000:]
        connection.send(msgspec.json.encode([done.returncode, output, explain.explain_output(output, str(workspace))]))
