"""Turns a SmolLM-family model from its publisher's safetensors into the GGUF file that llama.cpp loads."""

from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401 (gives numpy the bfloat16 that the weights are in)
import msgspec
import safetensors

from supervisor.base.errors import UserError

SOURCE_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")
_QUANTIZATION = gguf.GGMLQuantizationType.Q8_0
_SMOLLM_SPLITTING = ["Digits", "ByteLevel"]


class _Shape(msgspec.Struct):
    model_type: str
    max_position_embeddings: int
    hidden_size: int
    intermediate_size: int
    num_hidden_layers: int
    num_attention_heads: int
    num_key_value_heads: int
    rope_theta: float
    rms_norm_eps: float
    bos_token_id: int
    eos_token_id: int
    rope_scaling: None = None


class _Step(msgspec.Struct):
    type: str


class _Splitting(msgspec.Struct):
    pretokenizers: list[_Step]


class _Pairs(msgspec.Struct):
    vocab: dict[str, int]
    merges: list[str | tuple[str, str]]


class _AddedToken(msgspec.Struct):
    id: int
    content: str


class _Tokenizer(msgspec.Struct):
    pre_tokenizer: _Splitting
    model: _Pairs
    added_tokens: list[_AddedToken]


class _Chat(msgspec.Struct):
    chat_template: str


def convert(folder: Path, target: Path) -> None:
    """Write `target`, which is incomplete if this fails. Any other family of models is refused."""
    writer = gguf.GGUFWriter(target, "llama")
    try:
        shape = msgspec.json.decode((folder / "config.json").read_bytes(), type=_Shape)
        tokenizer = msgspec.json.decode((folder / "tokenizer.json").read_bytes(), type=_Tokenizer)
        chat = msgspec.json.decode((folder / "tokenizer_config.json").read_bytes(), type=_Chat)
        splitting = [step.type for step in tokenizer.pre_tokenizer.pretokenizers]
        if shape.model_type != "llama" or splitting != _SMOLLM_SPLITTING:
            raise ValueError("it is of another family")
        _add_shape(writer, shape)
        _add_tokenizer(writer, tokenizer, shape)
        writer.add_chat_template(chat.chat_template)
        _add_tensors(writer, folder / "model.safetensors", shape)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    except (ValueError, FileNotFoundError, msgspec.DecodeError, safetensors.SafetensorError) as error:
        raise UserError(
            f"{folder} holds no GGUF file, and no SmolLM model to convert ({error}); name a GGUF file instead"
        ) from None
    finally:
        writer.close()


def _add_shape(writer: gguf.GGUFWriter, shape: _Shape) -> None:
    writer.add_context_length(shape.max_position_embeddings)
    writer.add_embedding_length(shape.hidden_size)
    writer.add_feed_forward_length(shape.intermediate_size)
    writer.add_block_count(shape.num_hidden_layers)
    writer.add_head_count(shape.num_attention_heads)
    writer.add_head_count_kv(shape.num_key_value_heads)
    writer.add_rope_freq_base(shape.rope_theta)
    writer.add_layer_norm_rms_eps(shape.rms_norm_eps)


def _add_tokenizer(writer: gguf.GGUFWriter, tokenizer: _Tokenizer, shape: _Shape) -> None:
    control = {token.content: token.id for token in tokenizer.added_tokens}
    ids = tokenizer.model.vocab | control
    tokens = sorted(ids, key=ids.__getitem__)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in control else gguf.TokenType.NORMAL for token in tokens])
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer.model.merges])
    writer.add_bos_token_id(shape.bos_token_id)
    writer.add_eos_token_id(shape.eos_token_id)
    writer.add_add_bos_token(False)


def _add_tensors(writer: gguf.GGUFWriter, source: Path, shape: _Shape) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, shape.num_hidden_layers)
    rotary_heads = {"q_proj": shape.num_attention_heads, "k_proj": shape.num_key_value_heads}
    with safetensors.safe_open(source, "numpy") as tensors:
        for name in tensors.offset_keys():
            if (gguf_name := names.get_name(name, try_suffixes=(".weight",))) is None:
                raise ValueError(f"llama.cpp has no place for {name}")
            tensor = tensors.get_tensor(name).astype("float32")
            if heads := rotary_heads.get(name.split(".")[-2]):
                tensor = _interleave_rotary_halves(tensor, heads)
            if tensor.ndim == 1:
                writer.add_tensor(gguf_name, tensor)
            else:
                writer.add_tensor(gguf_name, gguf.quantize(tensor, _QUANTIZATION), raw_dtype=_QUANTIZATION)


def _interleave_rotary_halves(tensor: Any, heads: int) -> Any:
    """Transformers pairs each head's first half with its second; llama.cpp pairs neighbours."""
    return tensor.reshape(heads, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
