"""The real OpenClaw, in a scratch home. Whoever runs it first calls `enter_private_network`."""

import subprocess
from contextlib import contextmanager

import httpx2

from tests.benchmarks import contenders
from tests.support.gateway import TOKEN, Gateway, base_config, eventually, merged

PORT = 18790


class OpenClaw(Gateway):
    """From a folder in which `npm install openclaw@VERSION node@24` was run. It is asked as our gateway is."""

    def __init__(self, folder, home, model):
        super().__init__(home, model)
        self.release = contenders.OpenClaw(folder)
        self.http.base_url = f"http://127.0.0.1:{PORT}"
        self.http.timeout = 300
        # With its cache on, 2026.6.11 can refuse a chat's second message as "conflicted".
        self.env = home.env | {"OPENCLAW_SESSION_CACHE_TTL_MS": "0"}

    def configure(self, config):
        quiet = {
            "gateway": {"mode": "local", "port": PORT, "auth": {"mode": "token", "token": TOKEN}},
            "update": {"checkOnStart": False},
            "discovery": {"mdns": {"mode": "off"}},
            "models": {"catalogRefresh" if self.release.is_newer else "pricing": {"enabled": False}},
            "agents": {"defaults": {"heartbeat": {"every": "0m"}}},
        }
        self.home.write_config(merged(merged(base_config(self.model), quiet), config))

    def cli(self, *words, input=""):
        command = [*self.release.program, *words]
        done = subprocess.run(command, env=self.env, input=input, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    @contextmanager
    def running(self):
        with self._output.open("ab") as output:
            self.process = subprocess.Popen(
                self.release.serve_command(), env=self.env, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
        try:
            eventually(self._is_ready, "OpenClaw")
            yield self
        finally:
            self.stop()

    def _is_ready(self):
        assert self.process.poll() is None, f"OpenClaw exited with {self.process.returncode}:\n{self.log}"
        try:
            return self.http.get("/readyz").status_code == 200
        except httpx2.TransportError:
            return False
