"""`models` and `auth`."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import msgspec

from agentproc.shared.model_apis import APIS
from supervisor.config.schema.base import Count, Positive, PositiveNumber, Secret, Section

Dollars = Annotated[float, msgspec.Meta(ge=0)]
# OpenClaw has these too. A config may name them, but such a model cannot be called.
_OTHER_APIS = (
    "openai-chatgpt-responses",
    "openai-codex-responses",
    "google-vertex",
    "github-copilot",
    "bedrock-converse-stream",
)
if TYPE_CHECKING:
    Api = str
else:
    Api = Literal[(*APIS, *_OTHER_APIS)]


class ModelCost(Section, frozen=True):
    IGNORED = "tieredPricing"

    input: Dollars = 0
    output: Dollars = 0
    cache_read: Dollars = 0
    cache_write: Dollars = 0


class ModelConfig(Section, frozen=True):
    IGNORED = "thinkingLevelMap agentRuntime mediaInput metadataSource"

    id: str
    name: str | None = None
    api: Api | None = None
    base_url: str | None = None
    headers: dict[str, Secret] = {}
    reasoning: bool | None = None
    input: tuple[Literal["text", "image", "video", "audio"], ...] | None = None
    cost: ModelCost | None = None
    context_window: PositiveNumber | None = None
    context_tokens: Positive | None = None
    max_tokens: PositiveNumber | None = None
    params: dict[str, Any] = {}
    compat: dict[str, Any] = {}


class LocalService(Section, frozen=True):
    command: str
    args: tuple[str, ...] = ()
    cwd: str | None = None
    env: dict[str, Secret] = {}
    health_url: str | None = None
    ready_timeout_ms: Positive = 120_000
    idle_stop_ms: Count = 0


class RequestAuth(Section, frozen=True):
    mode: Literal["provider-default", "authorization-bearer", "header"] = "provider-default"
    token: Secret | None = None
    header_name: str | None = None
    value: Secret | None = None
    prefix: str = ""


class ProviderRequest(Section, frozen=True):
    headers: dict[str, Secret] = {}
    auth: RequestAuth = RequestAuth()
    allow_private_network: bool | None = None
    # Not implemented: a provider that sets one is not called.
    proxy: Any = None
    tls: Any = None


class ProviderConfig(Section, frozen=True):
    IGNORED = "region agentRuntime injectNumCtxForOpenAICompat"

    base_url: str | None = None
    api: Api | None = None
    api_key: Secret | None = None
    auth: Literal["api-key", "aws-sdk", "oauth", "token"] | None = None
    auth_header: bool | None = None
    headers: dict[str, Secret] = {}
    request: ProviderRequest = ProviderRequest()
    context_window: PositiveNumber | None = None
    context_tokens: Positive | None = None
    max_tokens: PositiveNumber | None = None
    timeout_seconds: Positive | None = None
    params: dict[str, Any] = {}
    local_service: LocalService | None = None
    models: tuple[ModelConfig, ...] = ()


class ModelsConfig(Section, frozen=True):
    IGNORED = "pricing catalogRefresh"

    mode: Literal["merge", "replace"] = "merge"
    providers: dict[str, ProviderConfig] = {}


class AuthProfile(Section, frozen=True):
    provider: str
    mode: Literal["api_key", "aws-sdk", "oauth", "token"] = "api_key"
    email: str | None = None
    display_name: str | None = None


class AuthConfig(Section, frozen=True):
    IGNORED = "cooldowns"

    profiles: dict[str, AuthProfile] = {}
    order: dict[str, tuple[str, ...]] = {}
