"""Whether an allow list covers every program that a command line starts."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence

import msgspec

from supervisor.config.paths import Paths
from supervisor.config.schema.tools import ExecConfig
from supervisor.features.approvals import safe_bins, shell
from supervisor.features.approvals.store import EXACT_COMMAND, AllowlistEntry

# Any other variable could make a listed program load or start something else.
_HARMLESS_VARIABLE = re.compile(r"TERM|TZ|LANG|LC_[A-Z]+|COLORTERM|NO_COLOR|FORCE_COLOR")
# Interpreters, each with the options that take a program's text.
_INLINE_CODE = {
    r"(python|pypy)[\d.]*": r"-[A-Za-z]*c.*",
    r"(ba|da|z|k|a|fi)?sh": r"-[A-Za-z]*c[A-Za-z]*|--command.*",
    r"node(js)?|bun|deno": r"-[ep].*|--(eval|print).*|eval",
    r"(perl|ruby|lua|luajit)[\d.]*|osascript": r"-\w*[eE].*",
    r"php[\d.]*": r"-[rBRE].*",
    r"[gmn]?awk|sed": r".*",
    r"find": r"-(exec|execdir|ok|okdir)",
}
_LAUNCHERS = r"env|flock|nice|ionice|nohup|stdbuf|timeout|time|xargs|setsid|sudo|doas|su|busybox|toybox|watch|ssh|npx"
_GLOB_PARTS = {"**": ".*", "*": "[^/]*", "?": "[^/]"}


class Verdict(msgspec.Struct, frozen=True):
    miss: str | None  # why the list does not cover the line
    command: str = ""  # the line with each program pinned to the file that was checked, where that can be done
    exact_pattern: str = ""  # of an entry that would cover this line alone, where there can be one


class Allowlist:
    """Judges command lines against a list of entries. It looks programs up on disk, and runs nothing."""

    def __init__(self, entries: Sequence[AllowlistEntry], config: ExecConfig, paths: Paths) -> None:
        self._entries = entries
        self._config = config
        self._paths = paths
        inherited = [folder for folder in os.get_exec_path() if os.path.isabs(folder)]
        self._search_path = os.pathsep.join([*self._expanded(config.path_prepend), *inherited])

    def judge(self, line: str, workdir: str, env: Mapping[str, str]) -> Verdict:
        if name := next((name for name in env if not _HARMLESS_VARIABLE.fullmatch(name)), None):
            return Verdict(f"it sets the variable {name}")
        try:
            commands = shell.parse(line)
        except shell.UnsupportedSyntax as error:
            return Verdict(str(error))
        verdicts = [self._judge_command(command, workdir) for command in commands]
        miss = next((verdict.miss for verdict in verdicts if verdict.miss), None)
        if not all(verdict.command for verdict in verdicts):
            return Verdict(miss)
        pinned = " ".join(verdict.command for verdict in verdicts)
        if not miss:
            return Verdict(None, pinned)
        exact = _exact_pattern(pinned, workdir, env)
        if any(entry.pattern == exact for entry in self._entries):
            return Verdict(None, pinned)
        return Verdict(miss, pinned, exact)

    def _judge_command(self, command: shell.ShellCommand, workdir: str) -> Verdict:
        typed = command.words[0].value
        where = os.path.abspath(os.path.join(workdir, typed)) if "/" in typed else typed
        program = shutil.which(where, path=self._search_path)
        if program is None or command.words[0].pattern:
            return Verdict(f"{typed} is not a program that can be listed")
        names = {os.path.basename(program), os.path.basename(os.path.realpath(program))}
        interprets = [options for name, options in _INLINE_CODE.items() if _any_match(name, names)]
        strict = bool(self._config.strict_inline_eval)
        launches = _any_match(_LAUNCHERS, names)
        if strict and (launches or any(_any_match(options, command.arguments) for options in interprets)):
            return Verdict(f"{typed} is given code to run, and tools.exec.strictInlineEval is on")
        for entry in self._entries:
            if (pinned := self._listed_as(entry.pattern, typed, program)) and _arguments_fit(entry, command.arguments):
                # A wildcard could expand to arguments other than those that were checked.
                expand = not entry.arg_pattern and not (strict and interprets)
                return Verdict(None, command.written(pinned, expand=expand))
        if self._is_safe_bin(program, command):
            return Verdict(None, command.written(program, expand=False))
        return Verdict(f"{program} is not on the allow list", command.written(program, expand=True))

    def _listed_as(self, pattern: str, typed: str, program: str) -> str | None:
        """The path under which a pattern covers a program. Running that very path leaves no link to be swapped."""
        if (pattern := pattern.strip()) == "*":
            return program
        if "/" not in pattern:
            return program if "/" not in typed and _glob_matches(pattern, typed) else None
        pattern = str(self._paths.expand(pattern)) if pattern.startswith("~") else pattern
        real = os.path.realpath(program)
        if os.path.isabs(pattern) and pattern.endswith(f"/{typed}") and os.path.realpath(pattern) == real:
            return pattern  # as `/bin/ls` is `/usr/bin/ls`
        return next((path for path in (program, real) if _glob_matches(pattern, path)), None)

    def _is_safe_bin(self, program: str, command: shell.ShellCommand) -> bool:
        folder, name = os.path.split(program)
        trusted = (*safe_bins.TRUSTED_FOLDERS, *self._expanded(self._config.safe_bin_trusted_dirs))
        return folder in trusted and safe_bins.is_safe_use(self._config, name, command.arguments)

    def _expanded(self, folders: Iterable[str] | None) -> list[str]:
        return [str(self._paths.expand(folder)) for folder in folders or ()]


def _any_match(pattern: str, texts: Iterable[str]) -> bool:
    return any(re.fullmatch(pattern, text, re.DOTALL) for text in texts)


def _glob_matches(pattern: str, text: str) -> bool:
    expression = "".join(_GLOB_PARTS.get(part) or re.escape(part) for part in re.split(r"(\*\*|[*?])", pattern))
    return re.fullmatch(expression, text) is not None


def _arguments_fit(entry: AllowlistEntry, arguments: list[str]) -> bool:
    if not entry.arg_pattern:
        return True
    text = _delimited(arguments) if "\0" in entry.arg_pattern else " ".join(arguments)
    try:
        # Unlike JavaScript's, Python's `$` also matches before a last line break.
        return not text.endswith("\n") and re.search(entry.arg_pattern, text) is not None
    except re.error:
        return False


def _delimited(arguments: list[str]) -> str:
    """OpenClaw's form for matching arguments exactly, which a NUL in the pattern asks for."""
    return "".join(f"{argument}\0" for argument in arguments) or "\0\0"


def _exact_pattern(pinned_line: str, workdir: str, env: Mapping[str, str]) -> str:
    """Of the whole line: an entry for each of its commands would let `curl … | sh` allow anything `| sh`."""
    facts = ascii((pinned_line, os.path.realpath(workdir), sorted(env.items())))
    return EXACT_COMMAND + hashlib.sha256(facts.encode()).hexdigest()
