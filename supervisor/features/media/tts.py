"""Voice notes: one call of `tts`, or an answer that is read aloud."""

import logging

import trio
from msgspec.structs import replace

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.turns import Notice
from supervisor.base.chat_events import File
from supervisor.base.visible_text import Directives, visible
from supervisor.channels.mailbox.records import OutboundMessage
from supervisor.channels.reply import ChatReply
from supervisor.config.features.media import LOCAL, speaker
from supervisor.config.features.speech_models import voice_source
from supervisor.features.media.endpoints import speaking_endpoint
from supervisor.features.media.helpers import ENCODER, SPEAKER, model_path, require_speech_extra
from supervisor.features.media.requests import EncodeVoiceNote, Speak
from supervisor.features.media.service import MediaService
from supervisor.features.messaging.actions import ChatAction
from supervisor.gateway.turns.run import Run
from supervisor.gateway.turns.tools import ToolUse

log = logging.getLogger("media")

_SHORTEST_CHARS = 10
_PROVIDER_MS = 60_000
# For speech that is made little faster than it is spoken.
_SLOW_MS = 300_000


async def send_voice_note(media: MediaService, use: ToolUse, text: str) -> str:
    limit = use.gateway.settings.config.messages.tts.max_text_length
    if not 0 < len(text := text.strip()) <= limit:
        raise CallFailed(f"`text` must have 1 to {limit} characters (messages.tts.maxTextLength).")
    chat = ChatAction(media.channels.service, replace(use, arguments={}), None)
    chat.allowed_destination()  # before any work is done, or paid for
    note = await _voice_note(media, use.run, text)
    return f"{await chat.send_file(note, text)} They have the voice note. If that is all, answer NO_REPLY."


async def read_aloud(media: MediaService, run: Run) -> None:
    """`messages.tts.auto`. The chat has the answer's text first, so a failure loses nothing and is only logged."""
    reply, result = run.lead.reply, run.outcome.result
    if not (result and isinstance(reply, ChatReply) and (chat := reply.inbound.destination) and run.origin.chat):
        return
    # A background run decides for itself what its chat hears, and one that has used a tool to speak has been heard.
    if run.options.background or run.options.maintenance or reply.speaks_by_tool or reply.inbound.progress.told:
        return
    from supervisor.channels.text.markdown import parse_markdown

    answer = visible(result.closing, attached := Directives())
    if attached.media or not _SHORTEST_CHARS <= len(answer) <= run.gateway.settings.config.messages.tts.max_text_length:
        return
    try:
        note = await _voice_note(media, run, parse_markdown(answer).text)
        await media.channels.service.send(OutboundMessage(chat, file_name=note.name), note)
    except CallFailed as error:
        log.warning("the answer in %s was not spoken: %s", run.session_key, error)


async def _voice_note(media: MediaService, run: Run, text: str) -> File:
    return File("voice.ogg", "audio/ogg", await _synthesize(media, run, text), as_voice=True)


async def _synthesize(media: MediaService, run: Run, text: str) -> bytes:
    settings = run.gateway.settings
    name, voice = speaker(settings.config)
    endpoint = None if name == LOCAL else speaking_endpoint(settings, run.agent)
    usual_ms = _PROVIDER_MS if endpoint and not endpoint.is_realtime else _SLOW_MS
    seconds = (settings.config.messages.tts.timeout_ms or usual_ms) / 1000
    if endpoint is None:
        require_speech_extra()
        source = voice_source(voice.speaker_voice, settings.paths)
        path = await model_path(media, [source], lambda line: run.emit(Notice(line)))
        with trio.move_on_after(seconds):
            return await media.call(f"{SPEAKER} {path}", Speak(path, text, voice.speed or 1))
    elif endpoint.is_realtime:
        from supervisor.features.media import realtime

        with trio.move_on_after(seconds):
            samples = await realtime.speak(endpoint, voice, text)
            return await media.call(ENCODER, EncodeVoiceNote(samples, realtime.SAMPLE_RATE))
    else:
        from supervisor.features.media import providers

        with trio.move_on_after(seconds):
            return await providers.speak(media.broker.client, endpoint, voice, text)
    raise CallFailed(f"the speech took more than {seconds:g} s (messages.tts.timeoutMs)")
