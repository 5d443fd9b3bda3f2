"""Where other programs keep keys, and sockets that would run a command unconfined."""

import glob
import os
from collections.abc import Sequence

_IN_HOME = (
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".kube",
    ".docker",
    ".netrc",
    ".git-credentials",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".password-store",
    ".Xauthority",
    ".bash_history",
    ".zsh_history",
    ".mozilla",
    ".openclaw",
    ".clawdbot",
    ".claude",
    ".claude.json",
    ".codex",
    ".gemini",
    ".cache/huggingface/token",
    ".cargo/credentials.toml",
    ".config/chromium",
    ".config/environment.d",
    ".config/gcloud",
    ".config/gh",
    ".config/git/credentials",
    ".config/google-chrome",
    ".config/openclaw",
    ".config/rclone",
    ".config/sops",
    ".config/systemd",
    ".local/share/containers",
    ".local/share/docker",
    ".local/share/keyrings",
)

# Other profiles, the state that `migrate` copied from, and backups.
_PATTERNS_IN_HOME = (".openclaw?*", "*-openclaw-backup.tar.gz", "*-clawherd-backup.tar.gz")

_ON_HOST = ("/var/lib/incus", "/var/lib/lxd", "/var/snap/lxd/common")

# File modes keep every other user out of these.
_FOR_ROOT = (
    "/etc/shadow",
    "/etc/shadow-",
    "/etc/gshadow",
    "/etc/gshadow-",
    "/etc/ssh/ssh_host_ecdsa_key",
    "/etc/ssh/ssh_host_ed25519_key",
    "/etc/ssh/ssh_host_rsa_key",
    "/etc/ssl/private",
    "/etc/letsencrypt",
    "/etc/wireguard",
    "/etc/NetworkManager/system-connections",
    "/etc/credstore",
    "/etc/credstore.encrypted",
    "/etc/clawherd",
    "/etc/default/clawherd",
    "/var/backups",
    "/var/lib/containerd",
    "/var/lib/docker",
    "/var/lib/systemd/credential.secret",
    "/var/lib/tailscale",
)


def known_secrets(homes: Sequence[str]) -> tuple[str, ...]:
    paths = [*_ON_HOST, *(_FOR_ROOT if os.geteuid() == 0 else ())]
    for home in homes:
        found = (name for pattern in _PATTERNS_IN_HOME for name in glob.glob(pattern, root_dir=home))
        paths += (os.path.join(home, name) for name in (*_IN_HOME, *sorted(found)))
    return tuple(paths)
