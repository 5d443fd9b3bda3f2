"""Chooses the browser that a run may use. Each is a helper: `browser/<agent>`, or `browser/<agent>/<sandbox>`."""

from base64 import b64decode
from functools import cached_property

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.messages import Image, Text
from agentproc.protocol.tools import SaveFile, ToolResult
from supervisor.config.policy.sandbox import resolve_sandbox, scope_slug
from supervisor.config.settings import Settings
from supervisor.features.browser.requests import Browse, BrowserArguments
from supervisor.features.browser.switch import has_browser
from supervisor.gateway.on_demand import Helper, OnDemand
from supervisor.gateway.processes.program import Program
from supervisor.gateway.turns.run import Run


class Browsers(OnDemand):
    @cached_property
    def _made_for(self) -> dict[str, str]:
        """For each browser in a container, a session that uses it."""
        return {}

    async def browse(self, run: Run, asked: BrowserArguments) -> ToolResult:
        name = self._choose(run, asked)
        if asked.action == "stop":
            await self.stop(name)
        if asked.action in ("stop", "status", "tabs") and not self.is_started(name):
            return ToolResult.of_text("The browser is not running. `open` starts it.")
        result = await self.call(name, Browse(run.session_key, asked))
        if isinstance(picture := result.content[-1], Image):
            result.content.append(Text(await self._save(run, picture)))
        return result

    def helper(self, name: str, settings: Settings) -> Helper:
        from supervisor.features.browser.launch import contained_helper, host_helper, require_playwright

        if not has_browser(settings.config):
            raise CallFailed("the browser is switched off", "denied")
        require_playwright()
        _, agent_id, *slug = name.split("/")
        agent = settings.agent(agent_id)
        if not slug:
            return host_helper(settings, agent)
        sandbox = resolve_sandbox(settings, agent, self._made_for[name])
        if not (sandbox.sandboxed and sandbox.browser.enabled):
            raise CallFailed("the sandbox's browser is switched off", "denied")
        return contained_helper(settings, agent, sandbox, slug[0])

    def program(self, name: str, helper: Helper) -> Program:
        from supervisor.features.browser.launch import ContainedHelper, ContainedProgram
        from supervisor.features.sandbox.inventory import labels_for

        if not isinstance(helper, ContainedHelper):
            return super().program(name, helper)
        owner = name.split("/")[1], self._made_for[name]
        return ContainedProgram(helper, labels_for(self.gateway.settings.paths, *owner, helper.blueprint.fingerprint))

    async def _save(self, run: Run, picture: Image) -> str:
        """So that the agent can send it to a chat."""
        sandbox = run.turn.sandbox if run.turn else None
        file = SaveFile("screenshot.jpg", picture.mime_type, b64decode(picture.data), sandbox)
        try:
            return f"Saved as {await self.gateway.agents[run.agent_id].call(file)}"
        except CallFailed as error:
            return str(error)

    def _choose(self, run: Run, asked: BrowserArguments) -> str:
        sandbox = resolve_sandbox(self.gateway.settings, run.agent, run.session_key)
        has_own = sandbox.sandboxed and sandbox.browser.enabled
        if has_own and asked.target != "host":
            # Each agent has its own even in a shared sandbox, since it holds logins.
            slug = scope_slug("session" if sandbox.scope == "session" else "agent", run.agent_id, run.session_key)
            self._made_for[name := f"browser/{run.agent_id}/{slug}"] = run.session_key
            if not (sandbox.browser.auto_start or self.is_started(name) or asked.action in ("start", "stop", "status")):
                raise CallFailed("the browser is not running; use `start` first (sandbox.browser.autoStart)")
            return name
        if asked.target == "sandbox":
            raise CallFailed("this session has no sandbox browser (sandbox.browser.enabled)", "denied")
        if sandbox.sandboxed and not sandbox.browser.allow_host_control:
            remedy = "sandbox.browser.allowHostControl" if has_own else "sandbox.browser.enabled gives it its own"
            raise CallFailed(f"a sandboxed session may not use the host's browser ({remedy})", "denied")
        return f"browser/{run.agent_id}"
