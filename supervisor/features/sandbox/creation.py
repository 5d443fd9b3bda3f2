"""From `sandbox.docker.*` to a new container."""

import logging
import os
import re
from pathlib import Path
from typing import Any

from supervisor.base.errors import UserError
from supervisor.config.policy.binds import parse_bind
from supervisor.config.policy.sandbox import DockerSettings
from supervisor.config.schema.sandbox import Ulimit
from supervisor.features.sandbox.engine import Engine, Missing
from supervisor.features.sandbox.spec import ContainerSpec

log = logging.getLogger("sandbox")


def create_container(engine: Engine, spec: ContainerSpec, name: str, labels: dict[str, str]) -> str:
    """Blocks, and returns the id of a container that has not been started."""
    docker = spec.docker
    user = docker.user or engine.user_for(os.stat(spec.view.workspace))
    options = host_options(spec)
    try:
        with engine.api() as api:
            made = api.create_container(
                docker.image,
                ["sleep", "infinity"],
                name=name,
                user=user,
                working_dir=docker.workdir,
                environment={"HOME": docker.workdir} | docker.env,
                labels=labels,
                host_config=api.create_host_config(**options),
                use_config_proxy=False,
            )
    except Missing:
        default = docker.image == DockerSettings().image
        remedy = "clawherd sandbox build" if default else f"docker pull {docker.image}"
        raise UserError(f"the sandbox image {docker.image} is missing; run `{remedy}`", "unavailable") from None
    for warning in made["Warnings"] or ():
        log.warning("%s: %s", spec.name, warning)
    return str(made["Id"])


def host_options(spec: ContainerSpec) -> dict[str, Any]:
    docker = spec.docker
    return {
        "init": True,  # to reap what commands leave behind
        "binds": _binds(spec),
        "read_only": docker.read_only_root,
        "tmpfs": dict(entry.partition(":")[::2] for entry in docker.tmpfs),
        "network_mode": docker.network.strip() or "none",
        "cap_drop": list(docker.cap_drop),
        "security_opt": _security(docker),
        "dns": [address for address in docker.dns or () if address.strip()],
        "extra_hosts": [entry.replace("=", ":", 1) for entry in docker.extra_hosts or () if entry.strip()],
        "pids_limit": docker.pids_limit,
        "mem_limit": _size(docker.memory),
        "memswap_limit": _size(docker.memory_swap),
        "nano_cpus": round(docker.cpus * 1e9) if docker.cpus else None,
        "device_requests": [_gpus(docker.gpus)] if docker.gpus else None,
        "ulimits": [_ulimit(name, value) for name, value in (docker.ulimits or {}).items() if value != Ulimit()],
    }


def _size(value: str | int | None) -> str | int | None:
    """`docker run` also takes `512MiB` and `1 g`, which the package does not."""
    return (re.sub(r"\s|(?<=[kmg])i", "", value.lower()) if isinstance(value, str) else value) or None


def _binds(spec: ContainerSpec) -> list[str]:
    """Our own mounts are labelled for SELinux. The owner's are only where a bind asks for it."""
    asked = {parse_bind(bind).guest: bind.split(":", 2)[2:] for bind in spec.docker.binds or ()}
    binds = []
    for mount in spec.view.mounts:
        flags = [flag.strip() for flag in "".join(asked.get(mount.guest, "z")).split(",")]
        mode = ",".join(["rw" if mount.writable else "ro", *(flag for flag in flags if flag in ("z", "Z"))])
        binds.append(f"{mount.host}:{mount.guest}:{mode}")
    return binds


def _security(docker: DockerSettings) -> list[str]:
    options = ["no-new-privileges"]
    if docker.apparmor_profile:
        options.append(f"apparmor={docker.apparmor_profile}")
    if docker.seccomp_profile:
        try:  # The engine takes the profile itself, not its path.
            options.append(f"seccomp={Path(docker.seccomp_profile).expanduser().read_text('utf-8-sig')}")
        except (OSError, ValueError) as error:
            raise UserError(f"sandbox.docker.seccompProfile cannot be read: {error}") from None
    return options


def _gpus(value: str) -> dict[str, Any]:
    request: dict[str, Any] = {"Capabilities": [["gpu"]]}
    value = value.strip(" \"'").removeprefix("count=")
    if value.startswith("device="):
        return request | {"DeviceIDs": value.removeprefix("device=").split(",")}
    if value == "all" or value.isdecimal():
        return request | {"Count": -1 if value == "all" else int(value)}
    raise UserError(f'sandbox.docker.gpus is {value!r}; use "all", a number or "device=ID,ID"')


def _ulimit(name: str, value: str | int | Ulimit) -> dict[str, Any]:
    given = [value.soft, value.hard] if isinstance(value, Ulimit) else str(value).split(":", 1)
    try:
        limits = [int(limit) for limit in given if limit is not None]
    except ValueError:
        raise UserError(f'sandbox.docker.ulimits.{name} is {value!r}; use a number or "soft:hard"') from None
    return {"Name": name, "Soft": limits[0], "Hard": limits[-1]}
