"""The Debian server in QEMU, with the fake model outside it and the gateway's port carried out."""

import json
import socket
import subprocess
import time
from contextlib import suppress

import httpx2

from tests.support import rigs
from tests.support.fake_model import Reply

TIMEOUT = 300  # It is emulated, and may share its processors with the other tests.
MODEL_PORT = 18080
GATEWAY_PORT = 18789


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(check, what):
    deadline = time.monotonic() + TIMEOUT
    while not (value := check()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.5)
    return value


class Server:
    def __init__(self, folder, model):
        self.model = model
        self._folder = folder
        self._port = free_port()
        self._tunnel = None
        self.http = httpx2.Client(base_url=f"http://127.0.0.1:{self._port}", timeout=TIMEOUT, trust_env=False)

    def rig(self, verb, *args, status=0, input=b"", env=None):
        """Returns standard output and standard error together. `status=None` takes any."""
        done = subprocess.run(
            self._command(verb, *args), input=input, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        output = done.stdout.decode(errors="replace").strip()
        assert status in (None, done.returncode), f"{verb} {args} exited with {done.returncode}:\n{output}"
        return output

    def sh(self, script, **options):
        return self.rig("exec", "bash", "-eo", "pipefail", "-c", script, **options)

    def write(self, path, text):
        self.sh(f"mkdir -p $(dirname {path}); cat >{path}", input=text.encode())

    def unit(self, name):
        return self.sh(f"systemctl show --value -p {name} clawherd")

    def status(self):
        return json.loads(self.sh("clawherd status --json"))

    def journal(self, options=""):
        return self.sh(f"journalctl --sync; journalctl -q -b -u clawherd -o cat {options}")

    def connect(self):
        self.disconnect()
        inward = f"{MODEL_PORT}:{self.model.origin.removeprefix('http://')}"
        outward = f"127.0.0.1:{self._port}:127.0.0.1:{GATEWAY_PORT}"
        command = self._command("tunnel", "-R", inward, "-L", outward)
        self._tunnel = subprocess.Popen(command, stdin=subprocess.DEVNULL)
        eventually(lambda: self.sh(f": </dev/tcp/127.0.0.1/{MODEL_PORT} && echo open", status=None) == "open", "ssh")

    def disconnect(self):
        if self._tunnel:
            self._tunnel.terminate()
            self._tunnel.wait()

    def reboot(self):
        self.disconnect()
        self.rig("reboot")
        self.connect()

    def readiness(self):
        """The status of `/readyz`, or None. Waiting on it costs the emulator far less than running commands."""
        with suppress(httpx2.TransportError):
            return self.http.get("/readyz").status_code
        return None

    def post(self, text, agent="main", session="main"):
        body = {"model": f"openclaw/{agent}", "messages": [{"role": "user", "content": text}]}
        return self.http.post("/v1/chat/completions", json=body, headers={"x-openclaw-session-key": session})

    def ask(self, text, **options):
        response = self.post(text, **options)
        assert response.status_code == 200, response.text
        return response.json()["choices"][0]["message"]["content"]

    def run_command(self, command, agent="main"):
        """Have the agent run it, and return what the model is shown."""
        self.model.script(Reply(calls=[("exec", {"command": command, "yieldMs": 120_000})]), "done")
        assert self.ask("run it", agent=agent) == "done"
        return self.model.requests[-1].tool_results[-1]

    def _command(self, verb, *args):
        return [rigs.SCRIPTS / "server.sh", verb, self._folder, *args]
