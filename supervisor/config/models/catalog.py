"""The providers and models that need no description in the config. A row is used only once the owner names it."""

from typing import Any

import msgspec

from agentproc.protocol.models import Price
from agentproc.shared.model_apis import AZURE_RESPONSES, COMPLETIONS


class ProviderRow(msgspec.Struct, frozen=True):
    name: str
    base_url: str
    key_variables: tuple[str, ...] = ()
    api: str = COMPLETIONS
    default_model: str | None = None
    needs_key: bool = True
    context_window: int = 128_000
    compat: dict[str, Any] = {}


def _local(name: str, base_url: str, variable: str, api: str = COMPLETIONS) -> ProviderRow:
    return ProviderRow(name, base_url, (variable,), api, needs_key=False, context_window=32_768)


_OPENAI_COMPAT = {
    "maxTokensField": "max_completion_tokens",
    "supportsDeveloperRole": True,
    "supportsPromptCacheKey": True,
    "supportsStore": True,
}

PROVIDERS = {
    "anthropic": ProviderRow(
        "Anthropic", "https://api.anthropic.com", ("ANTHROPIC_API_KEY",), "anthropic-messages", "claude-sonnet-4-6"
    ),
    "openai": ProviderRow(
        "OpenAI", "https://api.openai.com/v1", ("OPENAI_API_KEY",), "openai-responses", "gpt-5.5", compat=_OPENAI_COMPAT
    ),
    # Each customer has an address of their own. The second name is OpenClaw's.
    **dict.fromkeys(
        ("azure", "azure-openai-responses"),
        ProviderRow("Azure OpenAI", "", ("AZURE_OPENAI_API_KEY",), AZURE_RESPONSES, compat=_OPENAI_COMPAT),
    ),
    "google": ProviderRow(
        "Google",
        "https://generativelanguage.googleapis.com/v1beta",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        "google-generative-ai",
        "gemini-3.1-pro-preview",
    ),
    "openrouter": ProviderRow(
        "OpenRouter",
        "https://openrouter.ai/api/v1",
        ("OPENROUTER_API_KEY",),
        default_model="openrouter/auto",
        compat={"thinkingFormat": "openrouter"},
    ),
    "mistral": ProviderRow(
        "Mistral",
        "https://api.mistral.ai/v1",
        ("MISTRAL_API_KEY",),
        default_model="mistral-large-latest",
        compat={
            "requiresMistralToolIds": True,
            "requiresAssistantAfterToolResult": True,
            "supportsUsageInStreaming": False,
        },
    ),
    "deepseek": ProviderRow(
        "DeepSeek",
        "https://api.deepseek.com",
        ("DEEPSEEK_API_KEY",),
        compat={"thinkingFormat": "deepseek"},
    ),
    "zai": ProviderRow(
        "Z.AI", "https://api.z.ai/api/paas/v4", ("ZAI_API_KEY", "Z_AI_API_KEY"), compat={"thinkingFormat": "zai"}
    ),
    "together": ProviderRow(
        "Together", "https://api.together.xyz/v1", ("TOGETHER_API_KEY",), compat={"thinkingFormat": "together"}
    ),
    "groq": ProviderRow("Groq", "https://api.groq.com/openai/v1", ("GROQ_API_KEY",)),
    "xai": ProviderRow("xAI", "https://api.x.ai/v1", ("XAI_API_KEY",)),
    "cerebras": ProviderRow("Cerebras", "https://api.cerebras.ai/v1", ("CEREBRAS_API_KEY",)),
    "fireworks": ProviderRow("Fireworks", "https://api.fireworks.ai/inference/v1", ("FIREWORKS_API_KEY",)),
    "moonshot": ProviderRow("Moonshot", "https://api.moonshot.ai/v1", ("MOONSHOT_API_KEY", "KIMI_API_KEY")),
    "minimax": ProviderRow("MiniMax", "https://api.minimax.io/anthropic", ("MINIMAX_API_KEY",), "anthropic-messages"),
    "nvidia": ProviderRow("NVIDIA", "https://integrate.api.nvidia.com/v1", ("NVIDIA_API_KEY",)),
    "novita": ProviderRow("Novita", "https://api.novita.ai/openai/v1", ("NOVITA_API_KEY",)),
    "cohere": ProviderRow("Cohere", "https://api.cohere.ai/compatibility/v1", ("COHERE_API_KEY",)),
    "venice": ProviderRow("Venice", "https://api.venice.ai/api/v1", ("VENICE_API_KEY",)),
    "deepinfra": ProviderRow("DeepInfra", "https://api.deepinfra.com/v1/openai", ("DEEPINFRA_API_KEY",)),
    "arcee": ProviderRow("Arcee", "https://api.arcee.ai/api/v1", ("ARCEEAI_API_KEY",)),
    "chutes": ProviderRow("Chutes", "https://llm.chutes.ai/v1", ("CHUTES_API_KEY",)),
    "kilocode": ProviderRow("Kilo", "https://api.kilo.ai/api/gateway", ("KILOCODE_API_KEY",)),
    "xiaomi": ProviderRow("Xiaomi", "https://api.xiaomimimo.com/v1", ("XIAOMI_API_KEY",)),
    "huggingface": ProviderRow(
        "Hugging Face", "https://router.huggingface.co/v1", ("HUGGINGFACE_HUB_TOKEN", "HF_TOKEN")
    ),
    "ollama-cloud": ProviderRow("Ollama Cloud", "https://ollama.com", ("OLLAMA_API_KEY",), "ollama"),
    "ollama": _local("Ollama", "http://127.0.0.1:11434", "OLLAMA_API_KEY", "ollama"),
    "lmstudio": _local("LM Studio", "http://127.0.0.1:1234/v1", "LM_API_TOKEN"),
    "vllm": _local("vLLM", "http://127.0.0.1:8000/v1", "VLLM_API_KEY"),
    "sglang": _local("SGLang", "http://127.0.0.1:30000/v1", "SGLANG_API_KEY"),
    "llamacpp": _local("llama.cpp", "http://127.0.0.1:8080/v1", "LLAMA_API_KEY"),
    "litellm": _local("LiteLLM", "http://127.0.0.1:4000/v1", "LITELLM_API_KEY"),
}


class ModelRow(msgspec.Struct, frozen=True):
    context_window: int
    max_tokens: int | None = None
    price: Price = Price()
    reasoning: bool = True
    images: bool = True


def _family(prefix: str, window: int, max_tokens: int, prices: dict[str, Price], **more: bool) -> dict[str, ModelRow]:
    return {prefix + name: ModelRow(window, max_tokens, price, **more) for name, price in prices.items()}


# A row also covers every model whose reference begins with it, as a dated one does; the longest wins.
# The prices agree with LiteLLM 1.115, for the models that it lists.
_MODELS = {
    "anthropic/claude-": ModelRow(200_000, 32_000),
    "anthropic/claude-3": ModelRow(200_000, 4096, reasoning=False),
    "anthropic/claude-opus-4": ModelRow(200_000, 32_000, Price(15, 75, 1.5, 18.75)),
    **_family("anthropic/claude-", 200_000, 64_000, {
        "haiku-4-5": Price(1, 5, 0.1, 1.25),
        "haiku-5-5": Price(0.1, 0.5, 0.01, 0.125),
        "sonnet-4": Price(3, 15, 0.3, 3.75),
        "sonnet-5": Price(2, 10, 0.2, 2.5),
        "sonnet-5-5": Price(2, 10, 0.1, 2.5),
        **dict.fromkeys(("opus-4-5", "opus-4-6", "opus-4-7", "opus-4-8", "opus-5"), Price(5, 25, 0.5, 6.25)),
        "opus-5-5": Price(4, 20, 0.2, 5),
    }),
    **_family("anthropic/claude-", 1_000_000, 128_000, {
        "fable-5": Price(10, 50, 1, 12.5),
        "fable-5-1": Price(10, 50, 0.25, 12.5),
        "fable-5-2": Price(8, 40, 0.2, 10),
    }),
    **_family("openai/gpt-", 128_000, 16_384, {
        "4o": Price(2.5, 10, 1.25),
        "4o-mini": Price(0.15, 0.6, 0.075),
        **dict.fromkeys(("5-chat", "5.1-chat"), Price(1.25, 10, 0.125)),
        **dict.fromkeys(("5.2-chat", "5.3-chat"), Price(1.75, 14, 0.175)),
    }, reasoning=False),
    **_family("openai/gpt-", 1_000_000, 32_768, {
        "4.1": Price(2, 8, 0.5),
        "4.1-mini": Price(0.4, 1.6, 0.1),
        "4.1-nano": Price(0.1, 0.4, 0.025),
    }, reasoning=False),
    **_family("openai/gpt-", 272_000, 128_000, {
        **dict.fromkeys(("5.", "6"), Price()),
        **dict.fromkeys(("5", "5.1"), Price(1.25, 10, 0.125)),
        **dict.fromkeys(("5-mini", "5.1-codex-mini"), Price(0.25, 2, 0.025)),
        "5-nano": Price(0.05, 0.4, 0.005),
        "5-pro": Price(15, 120),
        **dict.fromkeys(("5.2", "5.3-codex"), Price(1.75, 14, 0.175)),
        "5.2-pro": Price(21, 168),
        "5.4": Price(2.5, 15, 0.25),
        "5.4-mini": Price(0.75, 4.5, 0.075),
        "5.4-nano": Price(0.2, 1.25, 0.02),
        **dict.fromkeys(("5.4-pro", "5.5-pro"), Price(30, 180)),
        "5.5": Price(5, 30, 0.5),
        "5.6": Price(5, 30, 0.5, 6.25),
        "5.6-terra": Price(2, 12, 0.2, 2.5),
        "5.6-luna": Price(0.2, 1.2, 0.02, 0.25),
        "6-astra": Price(10, 50, 1, 12.5),
        "6-sol": Price(2, 10, 0.2, 2.5),
        "6-luna": Price(0.1, 0.5, 0.01, 0.125),
    }),
    **_family("openai/", 200_000, 100_000, {
        "o3": Price(2, 8, 0.5),
        "o3-pro": Price(20, 80),
        "o4-mini": Price(1.1, 4.4, 0.275),
    }),
    "openai/o3-mini": ModelRow(200_000, 100_000, Price(1.1, 4.4, 0.55), images=False),
    "google/gemini-2.0": ModelRow(1_048_576, 8192, reasoning=False),
    **_family("google/gemini-", 1_048_576, 65_536, {
        "": Price(),
        "2.5-pro": Price(1.25, 10, 0.125),
        **dict.fromkeys(("2.5-flash", "3.5-flash-lite"), Price(0.3, 2.5, 0.03)),
        "2.5-flash-lite": Price(0.1, 0.4, 0.01),
        "3-flash": Price(0.5, 3, 0.05),
        "3.1-pro": Price(2, 12, 0.2),
        "3.1-flash-lite": Price(0.25, 1.5, 0.025),
        "3.5-flash": Price(1.5, 9, 0.15),
        **dict.fromkeys(("3.6-flash", "3.7-flash", "3.8-flash"), Price(0.75, 3.75, 0.075)),
    }),
    "mistral/mistral-large-latest": ModelRow(262_144, 16_384, Price(0.7, 2.1, 0.07), reasoning=False),
    "mistral/mistral-small-latest": ModelRow(128_000, 16_384, Price(0.15, 0.6, 0.015), reasoning=False),
}  # fmt: skip

# What a hosted model of unknown price is counted at, against a budget in dollars: that of a large one.
ASSUMED_PRICE = Price(5, 25, 0.5, 6.25)

# Each holds only while its model is a key of `agents.defaults.models` and has no alias of its own.
ALIASES = {
    "anthropic/claude-opus-4-6": "opus",
    "anthropic/claude-sonnet-4-6": "sonnet",
    "openai/gpt-5.5": "gpt",
    "openai/gpt-5.4-mini": "gpt-mini",
    "openai/gpt-5.4-nano": "gpt-nano",
    "google/gemini-3.1-pro-preview": "gemini",
    "google/gemini-3-flash-preview": "gemini-flash",
    "google/gemini-3.1-flash-lite": "gemini-flash-lite",
}


def known_model(ref: str) -> ModelRow | None:
    prefixes = [prefix for prefix in _MODELS if ref.startswith(prefix)]
    return _MODELS[max(prefixes, key=len)] if prefixes else None
