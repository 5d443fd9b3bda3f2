"""The real all-MiniLM-L6-v2, as a GGUF file. Mark the tests that use it `llama`."""

import json
from pathlib import Path

from tests.support.rigs import exclusively, unavailable

REPOSITORY = "sentence-transformers/all-MiniLM-L6-v2"


def weights():
    """Downloaded and converted once for all runs."""
    import httpx2
    import huggingface_hub

    with exclusively("minilm") as cache:
        if not (cache / "minilm.gguf").exists():
            try:
                names = ("tokenizer.json", "model.safetensors")
                files = [Path(huggingface_hub.hf_hub_download(REPOSITORY, name, local_dir=cache)) for name in names]
            except (OSError, httpx2.HTTPError) as error:
                unavailable(f"{REPOSITORY} could not be downloaded: {error}")
            convert(*files, cache / "draft")
            (cache / "draft").rename(cache / "minilm.gguf")
        return cache / "minilm.gguf"


def convert(tokenizer, tensors, target):
    import gguf
    from safetensors.numpy import load_file

    writer = gguf.GGUFWriter(target, "bert")
    writer.add_context_length(512)
    writer.add_embedding_length(384)
    writer.add_feed_forward_length(1536)
    writer.add_block_count(6)
    writer.add_head_count(12)
    writer.add_layer_norm_eps(1e-12)
    writer.add_causal_attention(False)
    writer.add_pooling_type(gguf.PoolingType.MEAN)
    writer.add_token_type_count(2)
    writer.add_tokenizer_model("bert")
    vocabulary = json.loads(tokenizer.read_text())["model"]["vocab"]
    writer.add_token_list([spelled(token) for token in sorted(vocabulary, key=vocabulary.get)])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, 6)
    for key, tensor in load_file(tensors).items():
        if "pooler" not in key and (name := names.get_name(key, try_suffixes=(".weight", ".bias"))):
            writer.add_tensor(name, tensor)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def spelled(token):
    """llama.cpp marks the pieces that start a word, where BERT marks those that do not."""
    if token.startswith("[") and token.endswith("]"):
        return token
    return token[2:] if token.startswith("##") else f"▁{token}"
