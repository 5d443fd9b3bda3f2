"""Reads LiteLLM's public catalogue of models. To renew the package's own copy, which is under LiteLLM's licence:

python -m supervisor.config.models.litellm model_prices_and_context_window.json
"""

import re
import sys
from datetime import date
from pathlib import Path
from typing import Any

import msgspec

from agentproc.protocol.models import Price
from supervisor.base.errors import UserError
from supervisor.config.models import facts
from supervisor.config.models.facts import CatalogHeader, ModelFacts

URL = "https://raw.githubusercontent.com/BerriAI/litellm/main/model_prices_and_context_window.json"

# LiteLLM's name for each provider, and ours. Makers come first, so that they speak for a model that others host too.
_PROVIDERS = {
    **{name: name for name in ("anthropic", "openai", "xai", "deepseek", "moonshot", "minimax", "zai", "mistral")},
    "gemini": "google",
    "cohere_chat": "cohere",
    "xiaomi_mimo": "xiaomi",
    "together_ai": "together",
    "fireworks_ai": "fireworks",
    **{name: name for name in ("openrouter", "groq", "cerebras", "deepinfra", "novita", "azure")},
    "nvidia_nim": "nvidia",
}
_COSTS = ("input_cost_per_token", "output_cost_per_token", "cache_read_input_token_cost")
_CACHE_WRITE = "cache_creation_input_token_cost"


def convert(published: bytes) -> dict[str, ModelFacts]:
    """The chat models of our providers, by reference. Raises `UserError` if the file is no such catalogue."""
    try:
        entries = msgspec.json.decode(published, type=dict[str, Any])
    except (ValueError, RecursionError) as error:
        raise UserError(f"that is not LiteLLM's catalogue of models: {error}") from None
    chats = {key: e for key, e in entries.items() if isinstance(e, dict) and e.get("mode") in ("chat", "responses")}
    models = {}
    for theirs, ours in _PROVIDERS.items():
        for key in sorted(key for key, entry in chats.items() if entry.get("litellm_provider") == theirs):
            model = key.removeprefix(f"{theirs}/")
            is_regional = ours == "azure" and "/" in model
            if not (is_regional or model.startswith("ft:")) and (found := _facts(chats[key])):
                models[f"{ours}/{model}"] = found
    if not models:
        raise UserError("that is not LiteLLM's catalogue of models: it lists none")
    return models


def _facts(entry: dict[str, Any]) -> ModelFacts | None:
    """None for an entry that has a value of the wrong type. An ability that is not named may be there all the same."""
    try:
        fields = {
            "window": entry.get("max_input_tokens"),
            "max_tokens": entry.get("max_output_tokens") or None,
            "images": entry.get("supports_vision"),
            "reasoning": entry.get("supports_reasoning"),
            "price": _price(entry),
        }
        return msgspec.convert(fields, ModelFacts, strict=False)
    except (ValueError, TypeError, LookupError, AttributeError):
        return None


def _price(entry: dict[str, Any]) -> Price | None:
    """The catalogue has zeros where nobody knew, so they are not taken for free."""
    tiers = {int(tier["range"][0]): tier for tier in entry.get("tiered_pricing") or ()}
    usual = tiers.pop(0, entry)
    for name, cost in entry.items():
        if long := re.fullmatch(r"(.+)_above_(\d+)k_tokens", name):
            tiers.setdefault(int(long[2]) * 1000, {})[long[1]] = cost
    above = tuple((tokens, _rates(usual | tiers[tokens])) for tokens in sorted(tiers))
    price = _rates(usual)
    return msgspec.structs.replace(price, above=above) if price.input or price.output else None


def _rates(costs: dict[str, Any]) -> Price:
    return facts.per_million(*(costs.get(name) for name in (*_COSTS, _CACHE_WRITE)))


if __name__ == "__main__":
    facts.BUILT_IN.write_bytes(
        facts.encode(CatalogHeader(URL, str(date.today())), convert(Path(sys.argv[1]).read_bytes()))
    )
