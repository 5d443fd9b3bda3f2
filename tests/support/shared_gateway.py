"""One gateway for many tests, since a start costs several times as much as a reload.

A test marked `shared_gateway` gets it as `gateway`, with an empty `home`, new agent processes and a `model` of its own.
`start` is then a reload, saving the config is not, and a lone agent has a spare one beside it. A test that minds this,
or that needs a first start, an empty usage ledger or no gateway at all, is marked `own_gateway`.
"""

import shutil

from supervisor.gateway.control.requests import Reload
from tests.support.gateway import Gateway, Home, merged

# With a lone agent, the gateway would close the template and have to start it again for the next test.
_SPARES = [{"id": name, "workspace": f"~/.openclaw/workspace-{name}"} for name in ("spare", "spare-2")]
# A reload that a save set off could fall into the next test.
_UNWATCHED = {"gateway": {"reload": {"mode": "off"}}}
# In the gateway's own folder. Whatever else appears there, the gateway may also hold in memory.
_HARMLESS = {
    *("accepted-config.json", "control.sock", "gateway.lock", "helpers", "logs", "private", "sessions-adopted"),
    *("skill-cards.json", "usage.sqlite", "usage.sqlite-shm", "usage.sqlite-wal"),
}


class SharedGateway(Gateway):
    def __init__(self, path):
        super().__init__(Home(path), model=None)
        self._started_with = None
        self._log_start = 0

    def configure(self, config):
        agents = config.get("agents", {}).get("list", [{"id": "main"}])
        spare = _SPARES[:1] if len(agents) == 1 else []
        super().configure(merged(config, {"agents": {"list": [*agents, *spare]}, **_UNWATCHED}))

    def start(self, config=None):
        """A reload, unless the test has changed the environment."""
        if self.is_running and self.home.env != self._started_with:
            self.stop()
        if self.is_running:
            self.reload(config or {})
            return self
        self._started_with = dict(self.home.env)
        return super().start(config)

    @property
    def log(self):
        """Since this test began."""
        return super().log[self._log_start :]

    def clear(self):
        """Undo a test. Where it has left more than files and agent processes, the next test starts another gateway."""
        try:
            if self._is_reusable():
                self.home.write_config({"agents": {"list": _SPARES}, **_UNWATCHED})
                self.call(Reload())
                self._remove_files()
            else:
                self.end()
                shutil.rmtree(self.home.path)
            self.check_log()
        finally:
            self._log_start += len(self.log)
            self.home, self.expects_tracebacks = Home(self.home.path), False

    def _is_reusable(self):
        if not self.is_running or {path.name for path in self.home.paths.own.iterdir()} - _HARMLESS:
            return False
        status = self.status()
        return not (status["helpers"] or any(agent["running"] or agent["queued"] for agent in status["agents"]))

    def _remove_files(self):
        home, private = self.home, self.home.paths.own / "private"
        kept = {home.state, home.config, home.paths.own, home.state / "agents"}
        for folder in (home.path, home.state, home.state / "agents", private):
            for path in set(folder.iterdir()) - kept:
                if "spare" in path.name:
                    continue
                if path.is_dir() and not path.is_symlink():
                    shutil.rmtree(path)
                else:
                    path.unlink()
