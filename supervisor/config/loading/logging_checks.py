"""`logging.redactPatterns`: one that does not compile would mask nothing."""

import re
from collections.abc import Iterable

from supervisor.config.problems import Problem
from supervisor.config.settings import Settings


def compile_pattern(pattern: str) -> re.Pattern[str]:
    """As in OpenClaw: `/source/flags`, or a bare source that ignores case."""
    literal = re.fullmatch(r"/(.+)/([gimsuy]*)", pattern)
    source, flags = literal.groups() if literal else (pattern, "i")
    return re.compile(source, sum(re.RegexFlag[flag.upper()] for flag in set(flags) & set("ims")))


def check(settings: Settings) -> Iterable[Problem]:
    for index, pattern in enumerate(settings.config.logging.redact_patterns):
        try:
            compile_pattern(pattern)
        except re.error as error:
            yield Problem(f"logging.redactPatterns.{index}", f"is not a regular expression: {error}")
