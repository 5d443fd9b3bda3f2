"""The containers that belong to a state directory. Their labels say whose they are, a file's time when last used."""

import contextlib
import math
from pathlib import Path

import msgspec

from supervisor.config.paths import Paths
from supervisor.config.policy.sandbox import PruneSettings, SpaceFolders
from supervisor.features.sandbox.engine import Engine

SANDBOX_LABEL = "openclaw.sandbox"
BROWSER_LABEL = "openclaw.sandboxBrowser"
STATE_LABEL = "clawherd.state"
AGENT_LABEL = "clawherd.agent"
SESSION_LABEL = "openclaw.sessionKey"
FINGERPRINT_LABEL = "clawherd.fingerprint"
SPACE_LABEL = "clawherd.tenant"


class Container(msgspec.Struct, frozen=True):
    id: str
    name: str
    image: str
    running: bool
    # Of the run that made it.
    agent_id: str
    session_key: str
    fingerprint: str
    created: float
    last_used: float
    is_browser: bool = False  # which ends with its helper, and is never pruned
    folders: SpaceFolders = SpaceFolders()

    def expires(self, prune: PruneSettings) -> float:
        idle = self.last_used + (prune.idle_hours or math.inf) * 3600
        return min(idle, self.created + (prune.max_age_days or math.inf) * 86_400)


def labels_for(paths: Paths, agent_id: str, session_key: str, fingerprint: str) -> dict[str, str]:
    owner = {STATE_LABEL: str(paths.state), AGENT_LABEL: agent_id, SESSION_LABEL: session_key}
    return {SANDBOX_LABEL: "1", FINGERPRINT_LABEL: fingerprint} | owner


def use_folder(paths: Paths) -> Path:
    return paths.own / "sandbox" / "used"


def record_use(paths: Paths, name: str) -> None:
    with contextlib.suppress(OSError):  # On a full disk the container is only pruned early.
        try:
            (use_folder(paths) / name).touch()
        except FileNotFoundError:
            use_folder(paths).mkdir(parents=True, exist_ok=True)
            (use_folder(paths) / name).touch()


def list_containers(engine: Engine, paths: Paths) -> list[Container]:
    with engine.api() as api:
        rows = api.containers(all=True, filters={"label": f"{STATE_LABEL}={paths.state}"})
    found = []
    for row in rows:
        name, labels = row["Names"][0].lstrip("/"), row["Labels"]
        last_used = row["Created"]
        with contextlib.suppress(OSError):
            last_used = (use_folder(paths) / name).stat().st_mtime
        owner = labels[AGENT_LABEL], labels[SESSION_LABEL], labels[FINGERPRINT_LABEL]
        facts = row["Id"], name, row["Image"], row["State"] == "running"
        folders = msgspec.json.decode(labels.get(SPACE_LABEL, "{}"), type=SpaceFolders)
        found.append(Container(*facts, *owner, row["Created"], last_used, BROWSER_LABEL in labels, folders))
    return sorted(found, key=lambda container: container.name)


def remove_container(engine: Engine, paths: Paths, container: Container) -> None:
    """Its folder on the host stays."""
    engine.remove(container.id)
    (use_folder(paths) / container.name).unlink(missing_ok=True)
