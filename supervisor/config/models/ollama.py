"""What an Ollama server says of its models, at `/api/tags` and `/api/show`."""

from typing import Any

import msgspec

from supervisor.config.models.catalog import PROVIDERS


class Tag(msgspec.Struct):
    name: str
    remote_host: str = ""


class Tags(msgspec.Struct):
    models: list[Tag]


class ShowResponse(msgspec.Struct):
    capabilities: list[str] = msgspec.field(default_factory=lambda: ["completion", "tools"])
    model_info: dict[str, Any] = {}

    @property
    def window(self) -> int | None:
        lengths = (value for key, value in self.model_info.items() if key.endswith(".context_length"))
        return min((length for length in lengths if isinstance(length, int) and length > 0), default=None)

    @property
    def local_window(self) -> int:
        """Ollama sets memory aside for the whole context that it is asked for."""
        most = PROVIDERS["ollama"].context_window
        return min(self.window or most, most)
