"""The file of a local embedding model."""

from pathlib import Path

from supervisor.base.errors import UserError
from supervisor.config.models.embedded import store
from supervisor.config.paths import Paths

_HUB = "hf:"


def model_file(model_path: str, paths: Paths) -> Path:
    if model_path.startswith(_HUB):
        return store(paths) / "embeddings" / model_path.rpartition("/")[2]
    return paths.expand(model_path)


def missing(model_path: str, paths: Paths) -> str | None:
    if (file := model_file(model_path, paths)).is_file():
        return None
    hub = model_path.startswith(_HUB)
    remedy = "`clawherd memory index` downloads it" if hub else "correct memorySearch.local.modelPath"
    return f"the embedding model is not at {file}; {remedy}"


def download(model_path: str, paths: Paths) -> None:
    """Fetch an `hf:owner/repository/file.gguf` that is not there yet."""
    if not model_path.startswith(_HUB) or not missing(model_path, paths):
        return
    from supervisor.features.embedded.weights import require_extra

    require_extra()
    import httpx2
    import huggingface_hub as hub

    target = model_file(model_path, paths)
    try:
        owner, repository, name = model_path.removeprefix(_HUB).split("/", 2)
        Path(hub.hf_hub_download(f"{owner}/{repository}", name, local_dir=target.parent)).rename(target)
    except (httpx2.HTTPError, OSError, RuntimeError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise UserError(f"{model_path} cannot be downloaded ({cause}); see memorySearch.local.modelPath") from None
