"""The providers and models that need no description in the config. A row is used only once the owner names it."""

from typing import Any

import msgspec

from agentproc.protocol.models import Price

COMPLETIONS = "openai-completions"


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


PROVIDERS = {
    "anthropic": ProviderRow(
        "Anthropic", "https://api.anthropic.com", ("ANTHROPIC_API_KEY",), "anthropic-messages", "claude-sonnet-4-6"
    ),
    "openai": ProviderRow(
        "OpenAI",
        "https://api.openai.com/v1",
        ("OPENAI_API_KEY",),
        "openai-responses",
        "gpt-5.5",
        compat={
            "maxTokensField": "max_completion_tokens",
            "supportsDeveloperRole": True,
            "supportsPromptCacheKey": True,
            "supportsStore": True,
        },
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


# A row also covers every model whose reference begins with it; the longest wins.
_MODELS = {
    "anthropic/claude-": ModelRow(200_000, 32_000),
    "anthropic/claude-3": ModelRow(200_000, 4096, reasoning=False),
    "anthropic/claude-fable-5": ModelRow(1_000_000, 128_000, Price(10, 50, 1, 12.5)),
    "anthropic/claude-opus-4": ModelRow(200_000, 32_000, Price(15, 75, 1.5, 18.75)),
    **{f"anthropic/claude-opus-4-{n}": ModelRow(200_000, 64_000, Price(5, 25, 0.5, 6.25)) for n in (5, 6, 7, 8)},
    "anthropic/claude-sonnet-4": ModelRow(200_000, 64_000, Price(3, 15, 0.3, 3.75)),
    "anthropic/claude-haiku-4-5": ModelRow(200_000, 64_000, Price(1, 5, 0.1, 1.25)),
    "openai/gpt-4o": ModelRow(128_000, 16_384, Price(2.5, 10, 1.25), reasoning=False),
    "openai/gpt-4o-mini": ModelRow(128_000, 16_384, Price(0.15, 0.6, 0.075), reasoning=False),
    "openai/gpt-4.1": ModelRow(1_000_000, 32_768, reasoning=False),
    "openai/gpt-5": ModelRow(272_000, 128_000),
    "openai/gpt-5.3-chat": ModelRow(128_000, 16_384, Price(1.75, 14, 0.175), reasoning=False),
    "openai/gpt-5.3-codex": ModelRow(272_000, 128_000, Price(1.75, 14, 0.175)),
    "openai/gpt-5.4": ModelRow(272_000, 128_000, Price(2.5, 15, 0.25)),
    "openai/gpt-5.4-mini": ModelRow(272_000, 128_000, Price(0.75, 4.5, 0.075)),
    "openai/gpt-5.4-nano": ModelRow(272_000, 128_000, Price(0.2, 1.25, 0.02)),
    "openai/gpt-5.4-pro": ModelRow(272_000, 128_000, Price(30, 180)),
    "openai/gpt-5.5": ModelRow(272_000, 128_000, Price(5, 30, 0.5)),
    "openai/gpt-5.5-pro": ModelRow(272_000, 128_000, Price(30, 180)),
    "openai/o3": ModelRow(200_000, 100_000, Price(2, 8, 0.5)),
    "openai/o3-mini": ModelRow(200_000, 100_000, Price(1.1, 4.4, 0.55), images=False),
    "openai/o3-pro": ModelRow(200_000, 100_000, Price(20, 80)),
    "openai/o4-mini": ModelRow(200_000, 100_000, Price(1.1, 4.4, 0.28)),
    "google/gemini-": ModelRow(1_048_576, 65_536),
    "google/gemini-2.0": ModelRow(1_048_576, 8192, reasoning=False),
    "mistral/mistral-large-latest": ModelRow(262_144, 16_384, Price(0.5, 1.5, 0.05), reasoning=False),
    "mistral/mistral-small-latest": ModelRow(128_000, 16_384, Price(0.1, 0.3, 0.01), reasoning=False),
}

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
