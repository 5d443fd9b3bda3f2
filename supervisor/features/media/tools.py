"""The `image`, `pdf` and `tts` tools."""

from supervisor.config.features.media import vision_models
from supervisor.config.settings import AgentSettings, Settings
from supervisor.features.media.arguments import ImageArguments, PdfArguments, TtsArguments
from supervisor.features.media.endpoints import can_speak
from supervisor.features.media.feature import MediaFeature
from supervisor.gateway.tool import tool
from supervisor.gateway.turns.tools import ToolUse


def _can_see(settings: Settings, agent: AgentSettings) -> bool:
    return bool(vision_models(settings, agent, agent.models))


def _can_send_voice(settings: Settings, agent: AgentSettings) -> bool:
    return bool(settings.config.channels.networks) and can_speak(settings, agent)


@tool("image", ImageArguments, MediaFeature, available=_can_see)
async def image(media: MediaFeature, use: ToolUse, given: ImageArguments) -> str:
    from supervisor.features.media.vision import describe_images

    return await describe_images(media, use, given)


@tool("pdf", PdfArguments, MediaFeature)
async def pdf(media: MediaFeature, use: ToolUse, given: PdfArguments) -> str:
    from supervisor.features.media.vision import read_pdfs

    return await read_pdfs(media, use, given)


@tool("tts", TtsArguments, MediaFeature, available=_can_send_voice)
async def tts(media: MediaFeature, use: ToolUse, given: TtsArguments) -> str:
    from supervisor.features.media.tts import send_voice_note

    return await send_voice_note(media, use, given.text)
