"""What the commands that edit the config share."""

import sys
from typing import Any

from supervisor.base.output import printable
from supervisor.config.editing.editor import ConfigDraft, KeyPath
from supervisor.config.loading.unknown_keys import IGNORED_SUFFIX
from supervisor.config.problems import ConfigError, Problem
from supervisor.gateway.http.listening import serving_problems


def change(draft: ConfigDraft, path: KeyPath, value: Any) -> list[Problem]:
    """Refuses only faults that the change brings, so that a bad config can be fixed one key at a time.

    Returns what is worth saying: new warnings, and the errors that are left.
    """
    try_serving = not path or path[0] in ("gateway", "env")  # `env` can set the port
    before = _problems(draft, try_serving)
    draft.change(path, value)
    after = _problems(draft, try_serving)
    new = [problem for key, problem in after.items() if key not in before]
    typed = ".".join(map(str, path))
    # A fault elsewhere may have been hidden by the one just fixed.
    is_fixing = any(problem.severity == "error" and key not in after for key, problem in before.items())
    for problem in new:
        here = not path or f"{problem.path}.".startswith(f"{typed}.") or typed.startswith(f"{problem.path}.")
        if (problem.severity == "error" and (here or not is_fixing)) or (here and IGNORED_SUFFIX in problem.message):
            message = problem.message.replace(IGNORED_SUFFIX, "")
            raise ConfigError([Problem(problem.path, f"{message} (the config was not changed)")])
    return [problem for problem in after.values() if problem in new or problem.severity == "error"]


def finish(draft: ConfigDraft, problems: list[Problem], outcome: str, *, dry_run: bool) -> None:
    if not dry_run:
        draft.save()
    for problem in problems:
        print(printable(f"{problem.severity}: {problem}"), file=sys.stderr)
    print(f"Would {outcome}." if dry_run else f"{outcome[0].upper()}{outcome[1:]}.")


def _problems(draft: ConfigDraft, try_serving: bool) -> dict[tuple[str, str], Problem]:
    try:
        settings = draft.settings()
        problems = (*settings.warnings, *(serving_problems(settings) if try_serving else ()))
    except ConfigError as error:
        problems = error.problems + error.warnings
    return {(problem.path, problem.message): problem for problem in problems}
