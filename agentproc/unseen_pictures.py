"""Tells a sender that their picture did not reach the model, which might otherwise answer as if it had."""

from collections.abc import Sequence

from agentproc.protocol.messages import AssistantMessage, Image, Message, Text, ToolResultMessage, UserMessage
from agentproc.protocol.turns import SILENT_REPLY, Attachment

NOT_OPENED = "[That picture could not be opened, so you have not seen it]"


def claims_to_be_picture(attachment: Attachment) -> bool:
    """SVG is text, which `read` shows."""
    return attachment.mime_type.lower().startswith("image/") and "svg" not in attachment.mime_type.lower()


def unseen_notice(exchange: Sequence[Message], model_ref: str, *, shows_images: bool) -> str | None:
    """None if every picture was seen, by the model or through the `image` tool, or the model chose to stay silent."""
    last = exchange[-1] if exchange else None
    if isinstance(last, AssistantMessage) and last.text.strip() == SILENT_REPLY:
        return None
    inputs = (each.content for each in exchange if isinstance(each, UserMessage) and not isinstance(each.content, str))
    blocks = [block for content in inputs for block in content]
    if any(isinstance(block, Text) and NOT_OPENED in block.text for block in blocks):
        return "I could not open a picture that you sent. Try sending it as a JPEG or PNG."
    results = (each for each in exchange if isinstance(each, ToolResultMessage))
    was_described = any(result.tool_name == "image" and not result.is_error for result in results)
    if shows_images or was_described or not any(isinstance(block, Image) for block in blocks):
        return None
    return f"I did not see your picture: {model_ref} did not take it. Say what it shows, or use a model that sees."
