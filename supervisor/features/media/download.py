"""Puts a speech model into the store, in a helper of its own: those that read strangers' files cannot write there."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

import httpx2
import huggingface_hub as hub
from safetensors import SafetensorError

from agentproc.protocol.frames import CallFailed
from supervisor.config.features.speech_models import ModelSource
from supervisor.features.media.requests import DownloadModel

_VOICES = "rhasspy/piper-voices"
_ANSWER_SECONDS = 10


def obtain(request: DownloadModel) -> None:
    source = request.source
    folder = Path(source.path).parent if source.kind == "piper" else Path(source.path)
    if folder.exists():
        return
    scratch = folder.parent / f".partial-{folder.name}"
    shutil.rmtree(scratch, ignore_errors=True)  # left by a process that was killed
    try:
        (staged := scratch / "model").mkdir(parents=True)
        _fill(staged, source, scratch / "download")
        for path in staged.iterdir():
            with path.open("rb") as file:
                os.fsync(file.fileno())
        staged.rename(folder)
    except hub.errors.HfHubHTTPError as error:
        raise CallFailed(f"Hugging Face answered {error.response.status_code} for {source.origin}") from None
    except (httpx2.TransportError, hub.errors.OfflineModeIsEnabled):
        raise CallFailed(f"{hub.constants.ENDPOINT} cannot be reached") from None
    except (OSError, RuntimeError, ValueError, KeyError, SafetensorError) as error:
        raise CallFailed(f"{source.origin} cannot be used: {str(error).partition(os.linesep)[0]}") from None
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _fill(staged: Path, source: ModelSource, downloads: Path) -> None:
    if source.kind == "piper":
        names = (f"{source.origin}.json", source.origin)
        _download(_VOICES, names, downloads)
        for name in names:
            (downloads / name).rename(staged / Path(name).name)
        return
    from supervisor.features.media.conversion import SOURCE_FILES, convert

    if os.path.isabs(source.origin):
        convert(Path(source.origin), staged)
    else:
        _download(source.origin, SOURCE_FILES, downloads)
        convert(downloads, staged)


def _download(repository: str, names: Sequence[str], folder: Path) -> None:
    # Asked apart from the download, which would go on retrying for long.
    hub.get_hf_file_metadata(hub.hf_hub_url(repository, names[-1]), timeout=_ANSWER_SECONDS)
    for name in names:
        hub.hf_hub_download(repository, name, local_dir=folder)
