"""An agent's workspace, as the supervisor describes it."""

import msgspec


class WorkspaceSpec(msgspec.Struct, frozen=True):
    path: str
    state_dir: str  # holds the attestation markers
    skip_bootstrap: bool = False
    file_max_chars: int = 20_000
    total_max_chars: int = 60_000
