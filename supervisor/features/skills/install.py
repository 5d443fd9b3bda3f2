"""Puts one skill, from a folder or a git repository, into a root."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from agentproc.shared.folders import open_folder
from supervisor.base.errors import UserError
from supervisor.config.features.skill_roots import Root
from supervisor.features.skills.discovery import SKILL_FILE, read_skill
from supervisor.features.skills.front_matter_cache import parse_skills
from supervisor.features.skills.library import NAME
from supervisor.features.skills.mirror import Mirror

_GIT_SECONDS = 300
_REPOSITORY = re.compile(r"git:.+|[a-z+]+://.+|[\w.-]+@[\w.-]+:.+")
_REF = re.compile(r"(.+/[^/@#]+)(?:@([^@:/][^@:]*)|#(.+))")


def install(source: str, root: Root, folder_name: str | None, *, replace: bool) -> tuple[str, str]:
    """Returns the skill's name and its new folder. Nothing of the skill is run."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = os.path.realpath(_fetch(source, scratch))
        name = _checked_name(source, folder)
        if not NAME.fullmatch(folder_name := folder_name or name):
            raise UserError(f"{folder_name!r} cannot name a skill's folder; choose another with --as")
        try:
            Mirror().copy(folder, copy := Path(scratch, ".copy"))
            with open_folder(root.real, create=True) as inside:
                _move_in(copy, f"/proc/self/fd/{inside}", folder_name, replace=replace)
        except OSError as error:
            raise UserError(f"{source} cannot be installed in {root.path}: {error.strerror}") from None
    return name, f"{root.path}/{folder_name}"


def _fetch(source: str, scratch: str) -> str:
    if os.path.isdir(source):
        return source
    if not _REPOSITORY.fullmatch(source):
        raise UserError(f"{source} is neither a folder nor a git URL; clawherd does not install from ClawHub")
    url = source if source.startswith("git://") else source.removeprefix("git:")
    url, ref = (pinned[1], pinned[2] or pinned[3]) if (pinned := _REF.fullmatch(url)) else (url, "HEAD")
    if re.fullmatch(r"[\w-]+/[\w.-]+", url):
        url = f"https://github.com/{url}"
    clone = f"{scratch}/{url.rstrip('/').rpartition('/')[2].removesuffix('.git').lstrip('.') or 'skill'}"
    _git("init", "--quiet", clone)
    _git("-C", clone, "fetch", "--quiet", "--depth=1", "--", os.path.abspath(url) if os.path.isdir(url) else url, ref)
    _git("-C", clone, "checkout", "--quiet", "FETCH_HEAD")
    return clone


def _git(*arguments: str) -> None:
    try:
        subprocess.run(["git", *arguments], capture_output=True, errors="replace", check=True, timeout=_GIT_SECONDS)
    except FileNotFoundError:
        raise UserError("git is not installed; install it, or give a folder") from None
    except subprocess.TimeoutExpired:
        raise UserError(f"git did not finish in {_GIT_SECONDS} s; clone it yourself and give the folder") from None
    except subprocess.CalledProcessError as error:
        raise UserError(f"git failed: {error.stderr.strip().partition(chr(10))[0]}") from None


def _checked_name(source: str, folder: str) -> str:
    if not os.path.lexists(f"{folder}/{SKILL_FILE}"):
        raise UserError(f"{source} has no {SKILL_FILE} at its top; give the folder of one skill")
    find = read_skill(folder, folder)
    (manifest,) = parse_skills([find.head])
    if fault := find.fault or manifest.fault:
        raise UserError(f"the {SKILL_FILE} of {source} cannot be used: {fault}")
    return manifest.name or os.path.basename(folder)


def _move_in(copy: Path, root: str, name: str, *, replace: bool) -> None:
    """Hidden names are not searched, so no turn meets half a skill."""
    if (taken := os.path.lexists(f"{root}/{name}")) and not replace:
        raise UserError(f"{name} is already installed there; add --force to replace it")
    with tempfile.TemporaryDirectory(prefix=".install-", dir=root, ignore_cleanup_errors=True) as draft:
        shutil.copytree(copy, f"{draft}/new", symlinks=True)
        if taken:
            os.rename(f"{root}/{name}", f"{draft}/old")
        os.rename(f"{draft}/new", f"{root}/{name}")
