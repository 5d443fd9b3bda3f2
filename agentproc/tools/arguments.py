"""Each tool's arguments. The schema that a model sees and the check of what it sends both come from these structs."""

import contextlib
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, inspect

from agentproc.protocol.frames import CallFailed

MAX_COMMAND_CHARS = 100_000

# Kept from a small model, which is confused by choices.
_ADVANCED = {"advanced": True}
# Accepted, but not worth the room in every request.
_UNLISTED = {"unlisted": True}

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
_SCALARS = {
    inspect.StrType: "string",
    inspect.IntType: "integer",
    inspect.FloatType: "number",
    inspect.BoolType: "boolean",
}

FilePath = Annotated[str, Meta(min_length=1, max_length=4096)]


class Arguments(msgspec.Struct, rename="camel"):
    """A subclass's docstring is the tool's description."""


class Read(Arguments):
    """Read a text file, view an image or list a folder. Long files come in pages."""

    path: FilePath
    offset: Annotated[int, Meta(ge=0, description="First line, from 1")] = 1
    limit: Annotated[int, Meta(ge=0, description="Most lines", extra=_ADVANCED)] = 0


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
    workdir: Annotated[str, Meta(max_length=4096, extra=_ADVANCED)] = ""
    env: Annotated[dict[str, str | int | float], Meta(extra=_ADVANCED)] = {}
    timeout: (
        Annotated[float, Meta(ge=0, description="Seconds until it is killed; 0 is never", extra=_ADVANCED)] | None
    ) = None
    yield_ms: (
        Annotated[float, Meta(ge=0, description="Wait this long, then leave it to `process`", extra=_ADVANCED)] | None
    ) = None
    background: Annotated[bool, Meta(description="Leave it to `process` at once, with stdin open", extra=_ADVANCED)] = (
        False
    )
    pty: Annotated[bool, Meta(description="Give it a terminal", extra=_ADVANCED)] = False
    elevated: Annotated[bool, Meta(description="Run outside the sandbox, if permitted", extra=_ADVANCED)] | None = None
    host: Annotated[Literal["auto", "sandbox", "gateway", "node"], Meta(extra=_UNLISTED)] | None = None


class Process(Arguments):
    """Manage commands that exec left running. poll gives new output, log pages through all of it; write, send-keys, submit (Enter) and paste give input."""  # noqa: E501

    action: Literal["list", "poll", "log", "write", "send-keys", "submit", "paste", "kill", "clear", "remove"]
    session_id: str = ""
    timeout: Annotated[float, Meta(ge=0, description="poll: ms to wait for the exit, up to 30000", extra=_ADVANCED)] = 0
    offset: Annotated[int, Meta(ge=0, description="log: lines to skip", extra=_ADVANCED)] | None = None
    limit: Annotated[int, Meta(ge=0, description="log: most lines", extra=_ADVANCED)] = 0
    data: Annotated[str, Meta(description="write: text for stdin", extra=_ADVANCED)] = ""
    eof: Annotated[bool, Meta(description="write: then close stdin", extra=_ADVANCED)] = False
    keys: Annotated[list[str], Meta(description="send-keys: such as Enter, Up, C-c", extra=_ADVANCED)] = []
    text: Annotated[str, Meta(description="paste: the text", extra=_ADVANCED)] = ""
    hex: Annotated[list[str], Meta(extra=_UNLISTED)] = []
    literal: Annotated[str, Meta(extra=_UNLISTED)] = ""
    bracketed: Annotated[bool, Meta(extra=_UNLISTED)] = True


ArgumentsT = TypeVar("ArgumentsT", bound=Arguments)


def parse(kind: type[ArgumentsT], given: dict[str, Any]) -> ArgumentsT:
    """Check a model's arguments, forgiving other tools' names for them, nulls, and numbers sent as text."""
    fields = canonical(given)
    if kind is Edit:
        fields["edits"] = _gather_edits(fields)
    try:
        return msgspec.convert(fields, kind, strict=False)
    except msgspec.ValidationError as error:
        raise CallFailed(f"Bad arguments: {str(error).replace('`$.', '`')}") from None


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


def schema(kind: type[Arguments], *, small: bool) -> dict[str, Any]:
    """JSON Schema in the subset that every provider takes: no references, unions or bounds."""
    return _schema(inspect.type_info(kind), (_UNLISTED, _ADVANCED) if small else (_UNLISTED,)) or {}


def _schema(node: inspect.Type, left_out: tuple[object, ...]) -> dict[str, Any] | None:
    match node:
        case inspect.Metadata() if node.extra in left_out:
            return None
        case inspect.Metadata():
            return (_schema(node.type, left_out) or {}) | (node.extra_json_schema or {})
        case inspect.UnionType():
            return _schema(node.types[0], left_out)
        case inspect.StructType():
            properties = {field.encode_name: _schema(field.type, left_out) for field in node.fields}
            return {
                "type": "object",
                "properties": {name: value for name, value in properties.items() if value},
                "required": [field.encode_name for field in node.fields if field.required],
            }
        case inspect.ListType():
            return {"type": "array", "items": _schema(node.item_type, left_out)}
        case inspect.DictType():
            return {"type": "object", "additionalProperties": _schema(node.value_type, left_out)}
        case inspect.LiteralType():
            return {"type": "string", "enum": list(node.values)}
    return {"type": _SCALARS[type(node)]}
