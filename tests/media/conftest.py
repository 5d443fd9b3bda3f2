import shutil

import pytest

from supervisor.config.features.speech_models import speech_store
from supervisor.config.paths import Paths
from tests.channels.conftest import telegram  # noqa: F401
from tests.support import rigs
from tests.support.site import Site


@pytest.fixture
def site():
    with Site() as site:
        yield site


@pytest.fixture(scope="session")
def speech_models():
    """Whisper tiny and the default voice, put into the rigs' cache by the product's own code."""
    from agentproc.protocol.frames import CallFailed
    from supervisor.config.features.media import has_speech_extra
    from supervisor.config.features.speech_models import voice_source, whisper_sources
    from supervisor.features.media.requests import DownloadModel

    if not has_speech_extra():
        rigs.unavailable("the speech extra is not installed")
    from supervisor.features.media.download import obtain

    with rigs.exclusively("speech") as folder:
        paths = Paths.find({"HOME": str(folder)})
        sources = (*whisper_sources("tiny", paths), voice_source(None, paths))
        try:
            for source in sources:
                obtain(DownloadModel(source))
        except CallFailed as error:
            rigs.unavailable(str(error))
    return speech_store(paths)


@pytest.fixture
def stocked(gateway, speech_models):
    """The gateway's store holds the models."""
    gateway.home.state.mkdir(exist_ok=True)
    store = speech_store(gateway.home.paths)
    gateway.home.paths.own.mkdir(mode=0o700, exist_ok=True)
    shutil.copytree(speech_models, store)
