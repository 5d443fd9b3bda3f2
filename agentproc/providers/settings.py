"""What a run and the model's `params` ask for, in terms that the protocols share."""

from collections.abc import Sequence
from typing import Any

from agentproc.protocol.models import ModelSpec, Sampling, ThinkingLevel
from agentproc.providers.wire import Json, present

_EFFORTS = ("minimal", "low", "medium", "high", "xhigh", "max")
_THINKING_TOKENS = {"minimal": 1024, "low": 2048, "medium": 8192, "high": 16384, "xhigh": 24576, "max": 24576}


def param(model: ModelSpec, *spellings: str) -> Any:
    return next((model.params[name] for name in spellings if name in model.params), None)


def passed_params(model: ModelSpec, names: Sequence[str]) -> Json:
    return {name: model.params[name] for name in names if name in model.params}


def effective_sampling(run: Sampling, model: ModelSpec) -> Sampling:
    def setting(own: Any, *spellings: str) -> Any:
        return param(model, *spellings) if own is None else own

    asked = setting(run.max_tokens, "maxTokens", "max_tokens", "max_completion_tokens")
    stop = setting(run.stop or None, "stop") or ()
    return Sampling(
        thinking=run.thinking if model.reasoning else "off",
        max_tokens=min(filter(None, (asked, model.max_tokens)), default=None),
        temperature=setting(run.temperature, "temperature"),
        top_p=setting(run.top_p, "topP", "top_p"),
        frequency_penalty=setting(run.frequency_penalty, "frequencyPenalty", "frequency_penalty"),
        presence_penalty=setting(run.presence_penalty, "presencePenalty", "presence_penalty"),
        seed=setting(run.seed, "seed"),
        stop=(stop,) if isinstance(stop, str) else tuple(stop),
    )


def common_sampling(sampling: Sampling) -> Json:
    """Under OpenAI's names, which Ollama uses too."""
    return present(
        temperature=sampling.temperature,
        top_p=sampling.top_p,
        frequency_penalty=sampling.frequency_penalty,
        presence_penalty=sampling.presence_penalty,
        seed=sampling.seed,
        stop=sampling.stop or None,
    )


def effort(level: ThinkingLevel, model: ModelSpec, usual: Sequence[str] = ("low", "medium", "high")) -> str | None:
    """The model's nearest effort to a thinking level. For `off` that is `none` if it has one, else no setting."""
    if mapped := model.compat.get("reasoningEffortMap", {}).get(level):
        return str(mapped)
    supported = model.compat.get("supportedReasoningEfforts", usual)
    if level == "off":
        return "none" if "none" in supported else None
    wanted = _EFFORTS.index("medium" if level == "adaptive" else level)
    known = [name for name in _EFFORTS if name in supported]
    return min(reversed(known), key=lambda name: abs(_EFFORTS.index(name) - wanted), default=None)


def thinking_tokens(level: ThinkingLevel) -> int:
    return _THINKING_TOKENS.get(level, _THINKING_TOKENS["medium"])


def cache_marker(model: ModelSpec) -> Json | None:
    """Anthropic's `cache_control`."""
    retention = model.params.get("cacheRetention")
    return None if retention == "none" else present(type="ephemeral", ttl="1h" if retention == "long" else None)


def prompt_cache_fields(model: ModelSpec, session_id: str) -> Json:
    """OpenAI's, which send a session's requests to the machine that has its prefix."""
    retention = model.params.get("cacheRetention")
    if retention == "none" or not session_id or not model.compat.get("supportsPromptCacheKey"):
        return {}
    return present(prompt_cache_key=session_id[:64], prompt_cache_retention="24h" if retention == "long" else None)
