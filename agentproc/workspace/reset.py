"""Setting a workspace aside. Its folder stays, since other agents' confinement hides it by its inode."""

from collections.abc import Iterator
from pathlib import Path

from agentproc.protocol.workspace import ResetWorkspace
from agentproc.shared.folders import move_tree
from agentproc.workspace.attestation import Attestation
from agentproc.workspace.files import names_in


def reset_workspace(request: ResetWorkspace) -> str | None:
    root = Path(request.workspace.path).resolve()
    own = list(_own_entries(root, {root / "lost+found", *map(Path, request.keep)}))
    for path in own:
        target = request.destination / path.relative_to(root)
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        move_tree(path, target)
    Attestation(request.workspace).clear()
    return request.destination if own else None


def _own_entries(folder: Path, keep: set[Path]) -> Iterator[Path]:
    for path in (folder / name for name in names_in(folder)):
        if path in keep:
            continue
        if not path.is_symlink() and any(kept.is_relative_to(path) for kept in keep):
            yield from _own_entries(path, keep)
        else:
            yield path
