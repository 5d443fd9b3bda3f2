"""Writes out what a config of OpenClaw 2026.9 leaves to defaults that are not ours."""

from typing import Any

from supervisor.config.editing.editor import REMOVE, ConfigDraft
from supervisor.config.paths import Paths


def convert_config(draft: ConfigDraft, paths: Paths) -> None:
    written = draft.written()
    agents = written.get("agents", {})
    _keep_conversations_going(draft, written.get("session", {}))
    _keep_first_workspace(draft, agents, paths)
    _keep_model_limit(draft, ("agents", "defaults"), agents.get("defaults", {}))
    for name, entry in agents.get("entries", {}).items():
        _keep_model_limit(draft, ("agents", "entries", name), entry)


def _keep_conversations_going(draft: ConfigDraft, session: dict[str, Any]) -> None:
    """There they are reset only on request, and here daily. The mode `idle` with no `idleMinutes` never resets."""
    rules = {("session", "reset"): session.get("reset", {})}
    for group in ("resetByType", "resetByChannel"):
        rules |= {("session", group, name): rule for name, rule in session.get(group, {}).items()}  # type: ignore[misc]
    for key, rule in rules.items():
        if rule.get("mode") == "none":
            draft.change(key, {"mode": "idle"})
        elif not rule and key[-1] == "reset":
            draft.change((*key, "mode"), "idle")


def _keep_first_workspace(draft: ConfigDraft, agents: dict[str, Any], paths: Paths) -> None:
    """Among several agents with no default, the first has a folder of its own there, as the others do."""
    entries = agents.get("entries", {})
    if len(entries) < 2 or any(entry.get("default") for entry in entries.values()):
        return
    name, entry = next(iter(entries.items()))
    shared = agents.get("defaults", {}).get("workspace")
    own = paths.expand(shared) / name if shared else paths.state / f"workspace-{name}"
    if "workspace" not in entry and own.is_dir():
        draft.change(("agents", "entries", name, "workspace"), str(own))


def _keep_model_limit(draft: ConfigDraft, key: tuple[str, ...], section: dict[str, Any]) -> None:
    """Here `models` is the allow list."""
    if allowed := section.get("modelPolicy", {}).get("allow"):
        models = section.get("models", {})
        whole_providers = tuple(ref.removesuffix("*") for ref in allowed if ref.endswith("*"))
        kept = {ref: settings for ref, settings in models.items() if ref in allowed or ref.startswith(whole_providers)}
        draft.change((*key, "models"), {ref: {} for ref in allowed} | kept)
    if "modelPolicy" in section:
        draft.change((*key, "modelPolicy"), REMOVE)
