"""The arguments and descriptions of the agent's own tools."""

import contextlib
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta

from agentproc.shared.tool_arguments import ADVANCED, UNLISTED, parse_arguments

MAX_COMMAND_CHARS = 100_000

_ALIASES = {
    "file_path": "path",
    "filePath": "path",
    "file": "path",
    "old_string": "oldText",
    "oldString": "oldText",
    "old_text": "oldText",
    "new_string": "newText",
    "newString": "newText",
    "new_text": "newText",
    "cmd": "command",
    "cwd": "workdir",
    "patch": "input",
    "session_id": "sessionId",
}

FilePath = Annotated[str, Meta(min_length=1, max_length=4096)]


class Arguments(msgspec.Struct, rename="camel"):
    """A subclass's docstring is the tool's description."""


class Read(Arguments):
    """Read a text file, view an image or list a folder. Long files come in pages."""

    path: FilePath
    offset: Annotated[int, Meta(ge=0, description="First line, from 1")] = 1
    limit: Annotated[int, Meta(ge=0, description="Most lines", extra=ADVANCED)] = 0


class Write(Arguments):
    """Create or overwrite a file, making its folders."""

    path: FilePath
    content: str


class Replacement(Arguments):
    old_text: Annotated[str, Meta(min_length=1)]
    new_text: str


class Edit(Arguments):
    """Replace text in a file. Each oldText must occur exactly once in the file as it is now, and none may overlap."""

    path: FilePath
    edits: Annotated[list[Replacement], Meta(min_length=1, max_length=1000)]


class ApplyPatch(Arguments):
    """Change several files at once, all or nothing. Format:
    *** Begin Patch
    *** Add File: path
    +line
    *** Update File: path
    *** Move to: path (optional)
    @@ a line above the change (optional)
     context
    -old
    +new
    *** Delete File: path
    *** End Patch"""

    input: str


class Exec(Arguments):
    """Run a shell command in the workspace. Returns its output, cut in the middle if long."""

    command: Annotated[str, Meta(min_length=1, max_length=MAX_COMMAND_CHARS)]
    workdir: Annotated[str, Meta(max_length=4096, extra=ADVANCED)] = ""
    env: Annotated[dict[str, str | int | float], Meta(extra=ADVANCED)] = {}
    timeout: (
        Annotated[float, Meta(ge=0, description="Seconds until it is killed; 0 is never", extra=ADVANCED)] | None
    ) = None
    yield_ms: (
        Annotated[float, Meta(ge=0, description="Wait this long, then leave it to `process`", extra=ADVANCED)] | None
    ) = None
    background: Annotated[bool, Meta(description="Leave it to `process` at once, with stdin open", extra=ADVANCED)] = (
        False
    )
    pty: Annotated[bool, Meta(description="Give it a terminal", extra=ADVANCED)] = False
    elevated: Annotated[bool, Meta(description="Run outside the sandbox, if permitted", extra=ADVANCED)] | None = None
    host: Annotated[Literal["auto", "sandbox", "gateway", "node"], Meta(extra=UNLISTED)] | None = None


class Process(Arguments):
    """Manage commands that exec left running. poll gives new output, log pages through all of it.
    write, send-keys, submit (Enter) and paste give input."""

    action: Literal["list", "poll", "log", "write", "send-keys", "submit", "paste", "kill", "clear", "remove"]
    session_id: str = ""
    timeout: Annotated[float, Meta(ge=0, description="poll: ms to wait for the exit, up to 30000", extra=ADVANCED)] = 0
    offset: Annotated[int, Meta(ge=0, description="log: lines to skip", extra=ADVANCED)] | None = None
    limit: Annotated[int, Meta(ge=0, description="log: most lines", extra=ADVANCED)] = 0
    data: Annotated[str, Meta(description="write: text for stdin", extra=ADVANCED)] = ""
    eof: Annotated[bool, Meta(description="write: then close stdin", extra=ADVANCED)] = False
    keys: Annotated[list[str], Meta(description="send-keys: such as Enter, Up, C-c", extra=ADVANCED)] = []
    text: Annotated[str, Meta(description="paste: the text", extra=ADVANCED)] = ""
    hex: Annotated[list[str], Meta(extra=UNLISTED)] = []
    literal: Annotated[str, Meta(extra=UNLISTED)] = ""
    bracketed: Annotated[bool, Meta(extra=UNLISTED)] = True


ArgumentsT = TypeVar("ArgumentsT", bound=Arguments)


def parse(kind: type[ArgumentsT], given: dict[str, Any]) -> ArgumentsT:
    """Check a model's arguments, accepting the names that it learned from other tools."""
    fields = canonical(given)
    if kind is Edit:
        fields["edits"] = _gather_edits(fields)
    return parse_arguments(kind, fields)


def canonical(given: dict[str, Any]) -> dict[str, Any]:
    present = {name: value for name, value in given.items() if value is not None}
    return {_ALIASES[name]: value for name, value in present.items() if name in _ALIASES} | present


def _gather_edits(fields: dict[str, Any]) -> object:
    edits = fields.get("edits", [])
    if isinstance(edits, str):
        with contextlib.suppress(msgspec.DecodeError):
            edits = msgspec.json.decode(edits)
    if isinstance(edits, dict):
        edits = [edits]
    if not isinstance(edits, list):
        return edits
    single = [fields] if fields.get("oldText") else []
    return [canonical(edit) if isinstance(edit, dict) else edit for edit in edits + single]
