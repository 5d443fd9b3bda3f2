"""The content of the events that we send."""

import html
from typing import Any

from supervisor.base.chat_events import File, Posting
from supervisor.channels.text.marks import Markup
from supervisor.channels.text.rich import Rich, Span

Content = dict[str, Any]

_TAGS = {"bold": "strong", "italic": "em", "strike": "del", "quote": "blockquote"}
_FILE_TYPES = {"image": "m.image", "audio": "m.audio", "video": "m.video"}
# With this, a name or `@room` in the text notifies nobody.
_NO_MENTIONS: Content = {"m.mentions": {}}


class _Html(Markup):
    def escape(self, text: str) -> str:
        # HTML would fold the indentation of a nested list.
        return html.escape(text, quote=False).replace("\n", "<br>").replace("  ", "&nbsp; ")

    def code(self, span: Span, text: str) -> str:
        language = f' class="language-{html.escape(span.value)}"' if span.value else ""
        code = f"<code{language}>{html.escape(text, quote=False)}</code>"
        return f"<pre>{code}</pre>" if span.kind == "pre" else code

    def wrap(self, span: Span, inner: str) -> str:
        if span.kind == "link":
            return f'<a href="{html.escape(span.value)}">{inner}</a>'
        return f"<{_TAGS[span.kind]}>{inner}</{_TAGS[span.kind]}>"


def text_content(text: Rich) -> Content:
    formatted = {"format": "org.matrix.custom.html", "formatted_body": _Html().write(text)} if text.spans else {}
    return {"msgtype": "m.text", "body": text.plain().text} | formatted | _NO_MENTIONS


def edit_content(event_id: str, text: Rich) -> Content:
    relation = {"rel_type": "m.replace", "event_id": event_id}
    return text_content(Rich(f"* {text.text}")) | {"m.new_content": text_content(text), "m.relates_to": relation}


def file_content(file: File, address: str, keys: Content | None) -> Content:
    """`keys` are those of an upload that is encrypted."""
    kind = _FILE_TYPES.get(file.mime_type.partition("/")[0], "m.file")
    place = {"file": keys | {"url": address}} if keys else {"url": address}
    voice: Content = {"org.matrix.msc3245.voice": {}} if file.as_voice and kind == "m.audio" else {}
    info = {"mimetype": file.mime_type, "size": len(file.data)}
    return {"msgtype": kind, "body": file.name, "filename": file.name, "info": info} | place | voice | _NO_MENTIONS


def placed(content: Content, posting: Posting) -> Content:
    """In its thread, and under the message that it answers."""
    thread, quoted = posting.to.thread_id, posting.reply_to
    relation: Content = {"rel_type": "m.thread", "event_id": thread, "is_falling_back": not quoted} if thread else {}
    if answered := quoted.id if quoted else thread:
        relation["m.in_reply_to"] = {"event_id": answered}
    quiet = {"msgtype": "m.notice"} if posting.silent and content["msgtype"] == "m.text" else {}
    return content | quiet | ({"m.relates_to": relation} if relation else {})
