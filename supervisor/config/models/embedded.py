"""The models that the gateway can run by itself, and the settings that tune them."""

from pathlib import Path

import msgspec

from agentproc.protocol.models import ModelSpec
from supervisor.config.paths import Paths
from supervisor.config.schema.clawherd import EmbeddedConfig

PROVIDER = "embedded"
# The id of the model that `clawherd.embedded.file` names.
OWN_FILE = "file"
# In the name of the first part of a split GGUF file. llama.cpp finds the others beside it.
FIRST_PART = "-00001-of-"

_GIB = 1 << 30
# A smaller model that was not trained to call tools writes nonsense when the prompt describes them.
MIN_PARAMETERS_FOR_PROMPTED_TOOLS = 900_000_000


class Model(msgspec.Struct, frozen=True):
    id: str
    context_tokens: int
    tools: bool = True
    repository: str = ""
    gguf: str | None = None  # None where the publisher offers only safetensors
    # What the machine must have for the weights, the context and everything else that it runs.
    memory_bytes: int = 0
    tools_in_prompt: bool = False  # its chat template has no place for them

    def file_in(self, store: Path) -> Path:
        return store / f"{self.id}.gguf"


# Best at using tools first. All are under the Apache 2.0 licence and need no account.
LADDER = (
    Model("qwen3.5-4b", 32_768, True, "unsloth/Qwen3.5-4B-GGUF", "Qwen3.5-4B-Q4_K_M.gguf", 7 * _GIB),
    Model("qwen3.5-2b", 16_384, True, "unsloth/Qwen3.5-2B-GGUF", "Qwen3.5-2B-Q4_K_M.gguf", 7 * _GIB // 2),
    Model("qwen3.5-0.8b", 16_384, True, "unsloth/Qwen3.5-0.8B-GGUF", "Qwen3.5-0.8B-Q4_K_M.gguf", 7 * _GIB // 4),
    Model("smollm2-1.7b", 8192, True, "HuggingFaceTB/SmolLM2-1.7B-Instruct", None, 4 * _GIB, tools_in_prompt=True),
    Model("smollm2-135m", 8192, False, "HuggingFaceTB/SmolLM2-135M-Instruct"),
)
MODELS = {model.id: model for model in (*LADDER, Model(OWN_FILE, 8192))}


def tuned(model_id: str, config: EmbeddedConfig) -> Model:
    model = MODELS[model_id]
    tools = config.tools if model_id == OWN_FILE else model.tools
    return msgspec.structs.replace(model, tools=tools, context_tokens=config.context_tokens or model.context_tokens)


def model_spec(model_id: str, config: EmbeddedConfig) -> ModelSpec | None:
    """How agents must treat `embedded/<model_id>`, or None if there is no such model."""
    if model_id not in MODELS:
        return None
    model = tuned(model_id, config)
    return ModelSpec(
        PROVIDER,
        model.id,
        context_window=model.context_tokens,
        # The models that cannot call tools are also the ones that ramble.
        max_tokens=model.context_tokens // 4 if model.tools else 384,
        small=True,
        compat={"supportsTools": model.tools, "toolsInPrompt": model.tools_in_prompt},
    )


def store(paths: Paths) -> Path:
    return paths.own / "models"


def weights_file(model_id: str, config: EmbeddedConfig, paths: Paths) -> Path:
    if model_id == OWN_FILE and config.file:
        return paths.expand(config.file)
    return MODELS[model_id].file_in(store(paths))
