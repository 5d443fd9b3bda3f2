"""Turns Whisper's published weights into CTranslate2's format. The library's own converter needs PyTorch."""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy
from ctranslate2.specs import WhisperSpec
from safetensors import safe_open
from tokenizers import Tokenizer

_KEPT = ("tokenizer.json", "preprocessor_config.json")
SOURCE_FILES = ("config.json", "generation_config.json", *_KEPT, "model.safetensors")
_TIMESTAMP_SECONDS = 0.02


def convert(source: Path, target: Path) -> None:
    """`target` is an empty folder."""
    config, generation = (json.loads((source / name).read_bytes()) for name in SOURCE_FILES[:2])
    spec = WhisperSpec(
        *(config[f"{part}_{n}"] for part in ("encoder", "decoder") for n in ("layers", "attention_heads"))
    )
    with safe_open(source / "model.safetensors", "numpy") as file:
        _Weights(file).fill(spec)
    ids = Tokenizer.from_file(str(source / "tokenizer.json")).get_vocab()
    tokens = sorted(ids, key=ids.__getitem__)[: config["vocab_size"]]
    timestamps = (f"<|{step * _TIMESTAMP_SECONDS:.2f}|>" for step in range(config["vocab_size"] - len(tokens)))
    spec.register_vocabulary([*tokens, *timestamps])
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values())
    spec.config.alignment_heads = generation.get("alignment_heads", [])
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(target))
    for name in _KEPT:
        shutil.copyfile(source / name, target / name)


class _Weights:
    def __init__(self, file: Any) -> None:
        self._file = file

    def fill(self, spec: Any) -> None:
        self._linear(spec.encoder.conv1, "encoder.conv1")
        self._linear(spec.encoder.conv2, "encoder.conv2")
        spec.decoder.embeddings.weight = spec.decoder.projection.weight = self._get("decoder.embed_tokens.weight")
        for name, part in {"encoder": spec.encoder, "decoder": spec.decoder}.items():
            part.position_encodings.encodings = self._get(f"{name}.embed_positions.weight")
            self._norm(part.layer_norm, f"{name}.layer_norm")
            for index, layer in enumerate(part.layer):
                at = f"{name}.layers.{index}"
                self._attention(layer.self_attention, f"{at}.self_attn", ("qkv", ["out"]))
                if name == "decoder":
                    self._attention(layer.attention, f"{at}.encoder_attn", ("q", "kv", ["out"]))
                self._linear(layer.ffn.linear_0, f"{at}.fc1")
                self._linear(layer.ffn.linear_1, f"{at}.fc2")
                self._norm(layer.ffn.layer_norm, f"{at}.final_layer_norm")

    def _attention(self, spec: Any, name: str, groups: tuple[Any, ...]) -> None:
        """Each group of projections is fused into one layer."""
        for linear, group in zip(spec.linear, groups, strict=True):
            self._linear(linear, *(f"{name}.{each}_proj" for each in group))
        self._norm(spec.layer_norm, f"{name}_layer_norm")

    def _linear(self, spec: Any, *names: str) -> None:
        weights = [self._get(f"{name}.weight") for name in names]
        no_bias = numpy.zeros(len(weights[0]), weights[0].dtype)
        spec.weight = numpy.concatenate(weights)
        spec.bias = numpy.concatenate([no_bias if n.endswith("k_proj") else self._get(f"{n}.bias") for n in names])

    def _norm(self, spec: Any, name: str) -> None:
        spec.gamma, spec.beta = self._get(f"{name}.weight"), self._get(f"{name}.bias")

    def _get(self, name: str) -> Any:
        # Whisper was trained in half precision, so this loses nothing and halves the memory.
        return self._file.get_tensor(f"model.{name}").astype(numpy.float16)
