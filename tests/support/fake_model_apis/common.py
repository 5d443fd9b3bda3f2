"""What the fakes of all protocols share."""

import base64
import json
import re


class Rejected(Exception):
    """The real service would answer 400."""


def require(condition, message):
    if not condition:
        raise Rejected(message)


def only_keys(mapping, allowed, where):
    require(set(mapping) <= set(allowed), f"Unknown parameter in {where}: {sorted(set(mapping) - set(allowed))}")


def check_tool_names(names):
    require(len(set(names)) == len(names), "Tool names must be unique.")
    for name in names:
        require(re.fullmatch(r"[\w-]{1,64}", name, re.ASCII), f"Invalid tool name {name!r}.")


def check_tool_schema(schema):
    require(schema.get("type") == "object" and "properties" in schema, "Invalid schema: not an object.")
    require(not {"oneOf", "anyOf", "allOf", "enum", "not"} & set(schema), "Invalid schema at the top level.")


def sign(request, signatures, content=None):
    """Opaque state that only this model will take back, and only with this content."""
    signature = base64.b64encode(b"signature %06d" % request.number).decode()
    signatures.add((request.model, signature, content))
    return signature


def check_image(mime_type, data):
    require(mime_type in ("image/png", "image/jpeg", "image/gif", "image/webp"), f"Unsupported image: {mime_type}")
    require(base64.b64decode(data, validate=True), "The image is empty.")


def check_image_url(url):
    match = re.fullmatch(r"data:([^;]+);base64,(.*)", url)
    require(match, "Invalid image URL.")
    check_image(*match.groups())


def bearer(headers):
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token if scheme == "Bearer" else None


def text_of(content):
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if "text" in part)
    return content or ""


def arguments_in_halves(arguments):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return [text[: len(text) // 2], text[len(text) // 2 :]]


def sse(data, event=None):
    name = f"event: {event}\n" if event else ""
    return f"{name}data: {json.dumps(data, ensure_ascii=False)}\n\n".encode()
