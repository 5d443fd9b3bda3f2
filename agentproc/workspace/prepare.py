"""Making a workspace ready. This runs before the agent is confined, so it follows no link inside the workspace."""

import errno
import logging
import os
from pathlib import Path

from agentproc.protocol.frames import CallFailed, FailureKind
from agentproc.protocol.lifecycle import REFUSED
from agentproc.protocol.workspace import WorkspaceSpec
from agentproc.workspace.attestation import Attestation, has_content
from agentproc.workspace.files import ALL_FILES, BOOTSTRAP, REQUIRED, SEEDED, names_in, template
from agentproc.workspace.setup_state import SetupState

log = logging.getLogger(__name__)


def prepare_workspace(spec: WorkspaceSpec, *, restore_all: bool = False) -> list[str]:
    """Attest and seed the workspace, and name the files written. Raises `CallFailed` if the agent must not run.

    After the first conversation only AGENTS.md and TOOLS.md come back, unless `restore_all`.
    """
    root = Path(spec.path)
    attestation = Attestation(spec)
    try:
        if marker := attestation.read():
            attestation.check(marker)
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        written = [] if spec.skip_bootstrap else _seed(spec, attested=bool(marker), restore_all=restore_all)
        if has_content(root):
            _attest(attestation, marker)
    except OSError as error:
        cause = "it is not a folder" if error.errno == errno.EEXIST else error
        # Room comes back without a reload, so that start is tried again.
        kind: FailureKind = "error" if error.errno in (errno.ENOSPC, errno.EDQUOT) else REFUSED
        raise CallFailed(f"cannot prepare the workspace {root}: {cause}", kind) from None
    return written


def _attest(attestation: Attestation, earlier: str | None) -> None:
    try:
        attestation.write(attestation.describe(earlier))
    except OSError as error:
        if not earlier:
            raise
        log.warning("cannot renew the workspace's marker, so the earlier one stands: %s", error.strerror)


def _seed(spec: WorkspaceSpec, *, attested: bool, restore_all: bool) -> list[str]:
    root = Path(spec.path)
    names = names_in(root)
    state = SetupState(root)
    wanted = list(SEEDED if restore_all or not state.completed else REQUIRED)
    if not (attested or state.begun or names & {*ALL_FILES, "memory"}):
        wanted.insert(0, BOOTSTRAP)  # First, so that a start that is cut short cannot pass for a finished ritual.
    wanted = [name for name in wanted if name not in names and (name in REQUIRED or name not in spec.never_seed)]
    try:
        written = [name for name in wanted if _create(root / name, template(name))]
        state.record(ritual_pending=os.path.lexists(root / BOOTSTRAP))
    except OSError as error:
        if not names.intersection(ALL_FILES):
            raise
        log.warning("cannot add missing files to the workspace %s: %s", root, error.strerror)
        return []
    return written


def _create(path: Path, content: bytes) -> bool:
    try:
        file = path.open("xb")
    except FileExistsError:
        return False
    try:
        with file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    except OSError:
        path.unlink()  # Left empty, it would pass for the owner's own and never be written again.
        raise
    return True
