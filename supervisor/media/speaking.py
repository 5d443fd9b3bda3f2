"""One call of `tts`."""

import trio
from msgspec.structs import replace

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.turns import Notice
from supervisor.broker.feature import Broker
from supervisor.channels.events import File
from supervisor.channels.tool_use import ChatAction
from supervisor.media.catalog import voice_source
from supervisor.media.endpoints import speaking_endpoint
from supervisor.media.feature import Media
from supervisor.media.helpers import SPEAKER, model_path
from supervisor.media.requests import Speak
from supervisor.media.settings import LOCAL, speaker
from supervisor.tools._base import ToolUse

_PROVIDER_MS = 60_000
_LOCAL_MS = 300_000


async def send_voice_note(use: ToolUse, text: str) -> str:
    limit = use.gateway.settings.config.messages.tts.max_text_length
    if not 0 < len(text := text.strip()) <= limit:
        raise CallFailed(f"`text` must have 1 to {limit} characters (messages.tts.maxTextLength).")
    chat = ChatAction(replace(use, arguments={}), None)
    chat.allowed_destination()  # before any work is done, or paid for
    note = File("voice.ogg", "audio/ogg", await _synthesize(use, text), as_voice=True)
    return f"{await chat.send_file(note, text)} They have the voice note. If that is all, answer NO_REPLY."


async def _synthesize(use: ToolUse, text: str) -> bytes:
    settings, media = use.gateway.settings, use.gateway.feature(Media)
    name, voice = speaker(settings.config)
    seconds = (settings.config.messages.tts.timeout_ms or (_LOCAL_MS if name == LOCAL else _PROVIDER_MS)) / 1000
    if name == LOCAL:
        source = voice_source(voice.speaker_voice, settings.paths)
        path = await model_path(media, [source], lambda line: use.run.emit(Notice(line)))
        with trio.move_on_after(seconds):
            return await media.call(f"{SPEAKER} {path}", Speak(path, text, voice.speed or 1))
    else:
        from supervisor.media import providers

        endpoint = speaking_endpoint(settings, use.run.agent)
        with trio.move_on_after(seconds):
            return await providers.speak(use.gateway.feature(Broker).client, endpoint, voice, text)
    raise CallFailed(f"the speech took more than {seconds:g} s (messages.tts.timeoutMs)")
